// Small comforts: copying, calendars, steps that load in place, and dropping an export.

const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

async function loadInPlace(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  const response = await fetch(`${link.href}&part=1`).catch(() => null);
  if (response?.ok) (link.closest(".pager") ?? link).replaceWith(...(await parsed(response)).body.childNodes);
  else link.removeAttribute("data-load"); // as an ordinary link, it leads to what went wrong
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (event.target.matches("[data-load]")) {
    event.preventDefault();
    loadInPlace(event.target);
  } else if (button) {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1200);
  }
});

for (const work of document.querySelectorAll(".work")) {
  work.addEventListener("toggle", () => work.open && work.querySelector(":scope > [data-load]")?.click());
}

// A second press, before the next page is there, must not decide twice.
let isDeciding = false;
addEventListener("pageshow", () => (isDeciding = false));
document.addEventListener("submit", (event) => {
  if (event.target.getAttribute("action") !== "/decide") return;
  if (isDeciding) event.preventDefault();
  isDeciding = true;
});

// That page may come between the two clicks of a double one, with another card's button under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[action='/decide'] button")) event.preventDefault();
});

// The address may have changed since the page was served, so the moment is put into it as it is now.
function travel(event, moment) {
  if (["/decide", "/drop"].includes(location.pathname)) return;
  event.preventDefault();
  const next = new URL(location);
  next.hash = "";
  next.searchParams.delete("offset");
  moment ? next.searchParams.set("as_of", moment) : next.searchParams.delete("as_of");
  location.assign(next);
}
document.querySelector("#travel").addEventListener("submit", (event) => travel(event, event.target.as_of.value.trim()));
document.querySelector(".banner a")?.addEventListener("click", (event) => travel(event, ""));

for (const field of document.querySelectorAll(".time input")) {
  const calendar = Object.assign(document.createElement("input"), { type: "date", className: "calendar", tabIndex: -1 });
  calendar.ariaHidden = "true"; // the field itself takes any date from a keyboard
  calendar.addEventListener("input", () => (field.value = calendar.value));
  field.after(calendar);
}

const drop = document.querySelector(".drop");
if (drop) {
  const send = () => {
    drop.querySelector("button").textContent = "Copying…";
    drop.requestSubmit();
  };
  drop.export.addEventListener("change", () => drop.export.files.length && send());
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      drop.querySelector(".quiet").textContent = "A folder cannot be dropped. Zip it, or run: lorelog import PATH";
    } else if (event.dataTransfer.files.length) {
      drop.export.files = event.dataTransfer.files;
      send();
    }
  });
}

async function reloadAfterImport() {
  const page = await fetch("/sources").then(parsed, () => null);
  if (page?.querySelector("[data-changing]")) setTimeout(reloadAfterImport, 1000);
  else if (page && !drop.export.files.length) location.reload();
}
if (document.querySelector("[data-changing]")) setTimeout(reloadAfterImport, 1000);
