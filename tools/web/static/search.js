// Results as you type. The address follows each key at once, so Back always returns to what was typed.

const form = document.querySelector("#search");
const results = document.querySelector("#results");
const GONE = "lorelog does not answer. Run `lorelog web` again, and open the link that it prints.";
let timer, running, shown;

const asked = () => String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));

async function load(query) {
  const response = await fetch(`/search?part=1&${query}`).catch(() => null);
  if (response?.ok) {
    results.replaceChildren(...new DOMParser().parseFromString(await response.text(), "text/html").body.childNodes);
  } else {
    results.textContent = GONE;
  }
  document.querySelector("#announcement").textContent = results.querySelector("[data-summary]")?.textContent ?? "";
  document.title = `${form.q.value || "Search"} · lorelog`;
}

// One request at a time: the server would finish one that is given up, and keep the last one waiting.
export function settled() {
  clearTimeout(timer);
  running ??= (async () => {
    await null;
    while (shown !== asked()) await load((shown = asked()));
    running = undefined;
  })();
  return running;
}

if (form) {
  let path = location.pathname;
  shown = asked();
  form.addEventListener("input", () => {
    if (path !== "/search") history.pushState(null, "", (path = "/search"));
    history.replaceState(null, "", `/search?${asked()}`);
    clearTimeout(timer);
    timer = setTimeout(settled, 120);
  });
  // The overview became a search without a load, so going back or forth between them needs one.
  addEventListener("popstate", () => path !== location.pathname && location.reload());
}
