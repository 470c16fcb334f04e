// Where a page opens. After Back or a reload, the browser restores the scroll, and nothing here overrules it.

export const isFresh = performance.getEntriesByType("navigation")[0]?.type === "navigate";
document.documentElement.classList.add("scripted");

const floor = () => document.querySelector(".toast")?.getBoundingClientRect().top ?? innerHeight;

export const belowSight = (element) => element.getBoundingClientRect().bottom - floor();

export function isInSight(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && Math.min(bottom, floor()) - Math.max(top, 0) >= Math.min(height - 1, 80);
}

export function show(element) {
  element.scrollIntoView({ block: element.offsetHeight > innerHeight * 0.6 ? "start" : "center" });
}

function arrive() {
  const named = document.getElementById(location.hash.slice(1).replaceAll("%3A", ":"));
  const target = named ?? document.querySelector("#hit, [data-arrival]");
  if (target?.matches("#passage, #hit, #end, .proposal")) show(target);
  const first = document.querySelector(".proposal");
  const chosen = target?.closest("[data-step]") ?? (first && isInSight(first.querySelector(".claim")) ? first : null);
  (chosen ?? document.querySelector(".query:placeholder-shown"))?.focus({ preventScroll: true });
}

function comeBack() {
  if (document.activeElement.closest(".proposal")) document.activeElement.blur();
  const opened = [...document.querySelectorAll("a[data-step]")].find((link) => link.href === history.state?.opened);
  opened?.focus({ preventScroll: true });
}

isFresh ? arrive() : comeBack();

const outline = document.querySelector(".outline");
const request = outline?.querySelector("[aria-current]") ?? outline?.querySelector(".here");
if (request) outline.scrollTop = request.offsetTop - outline.clientHeight / 3;

// The key, and the notice of a decision, are for this one load.
const address = new URL(location);
if (address.searchParams.has("token") || address.searchParams.has("did")) {
  address.searchParams.delete("token");
  address.searchParams.delete("did");
  address.hash = "";
  history.replaceState(history.state, "", address);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-step]");
  if (link) history.replaceState({ opened: link.href }, "");
});
