"use strict";

const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

const arrival = document.querySelector("#hit, #end");
arrival?.scrollIntoView({ block: arrival.offsetHeight > innerHeight ? "start" : "center" });
document.querySelector("#hit, .proposal")?.focus({ preventScroll: true });

function searchAsYouType(form) {
  let timer, request;
  async function update() {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    request?.abort();
    request = new AbortController();
    try {
      const response = await fetch(`/search?part=1&${query}`, { signal: request.signal });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const problem = page.querySelector("#problem");
      document.querySelector("#results").replaceChildren(...(problem ? [problem] : page.body.childNodes));
      history.replaceState(null, "", `/search?${query}`);
    } catch (error) {
      if (error.name !== "AbortError") {
        document.querySelector("#results").textContent = "lorelog does not answer. Run `lorelog web` again.";
      }
    }
  }
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(update, 120);
  });
}
document.querySelectorAll("#search").forEach(searchAsYouType);

// The address may have changed since the page was served, so the moment is put into it as it is now.
document.querySelector("#travel").addEventListener("submit", (event) => {
  event.preventDefault();
  const next = new URL(location.pathname === "/decide" ? "/review" : location, location);
  const moment = event.target.as_of.value;
  next.searchParams.delete("offset");
  moment ? next.searchParams.set("as_of", moment) : next.searchParams.delete("as_of");
  location.assign(next);
});

document.addEventListener("click", async (event) => {
  const { copy, edit } = event.target.closest("button")?.dataset ?? {};
  if (copy) {
    await navigator.clipboard.writeText(copy);
    event.target.classList.add("copied");
    setTimeout(() => event.target.classList.remove("copied"), 1200);
  } else if (edit !== undefined) {
    const proposal = event.target.closest(".proposal");
    proposal.querySelector(".claim").hidden = true;
    Object.assign(proposal.querySelector("textarea"), { hidden: false, disabled: false }).focus();
  }
});

function step(by) {
  const stops = [...document.querySelectorAll("[data-step]")];
  stops[stops.indexOf(document.activeElement.closest("[data-step]")) + by]?.focus();
}

function goToSearch() {
  const query = document.querySelector(".query");
  query ? query.focus() : document.querySelector("nav a[href^='/search']").click();
}

// Keys are known by their place, so that they work in a Russian layout too.
document.addEventListener("keydown", (event) => {
  const { target, code } = event;
  const proposal = target.closest(".proposal");
  if (target.matches("input, textarea, select")) {
    if (proposal && code === "Enter" && !event.shiftKey) proposal.querySelector("[data-key=KeyA]").click();
    else if (target.matches(".query") && code === "ArrowDown") step(1);
    else return;
  } else if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  else if (code === "KeyJ" || code === "KeyK") step(code === "KeyJ" ? 1 : -1);
  else if (code === "Slash") goToSearch();
  else if (["KeyA", "KeyE", "KeyR"].includes(code) && proposal) proposal.querySelector(`[data-key=${code}]`).click();
  else return;
  event.preventDefault();
});
