// Keys are known by their place, so that they work in a Russian layout too.
import { belowSight, isInSight, show } from "./place.js";
import { settled } from "./search.js";

const query = document.querySelector(".query");

function choose(stop) {
  stop?.focus({ preventScroll: true });
  if (stop?.matches("article")) show(stop);
  else stop?.closest("li, .card")?.scrollIntoView({ block: "nearest" });
}

// From the chosen one if that is on the screen, and otherwise from what is.
function step(by) {
  const stops = [...document.querySelectorAll("[data-step]")].filter((stop) => stop.checkVisibility());
  const here = document.activeElement.closest("[data-step]");
  if (!here || !isInSight(here)) choose(stops.find(isInSight) ?? stops[0]);
  else if (here === stops[0] && by < 0) query?.focus();
  else choose(stops[stops.indexOf(here) + by]);
}

// A key decides only what the user can read. Otherwise it brings the card, or more of it, into sight.
function decide(proposal, code) {
  const [claim, editor] = proposal.querySelectorAll(".claim, .edit");
  if (!isInSight(claim)) show(proposal);
  else if (code === "KeyA" && belowSight(claim) > 0) scrollBy(0, Math.min(belowSight(claim) + 100, innerHeight * 0.7));
  else if (code === "KeyE") Object.assign(editor, { open: true }).querySelector("textarea").focus();
  else if (!editor.open) proposal.querySelector(`[data-key=${code}]`).click();
}

function inField({ target, code, shiftKey, isComposing }) {
  const proposal = target.closest(".proposal");
  if (isComposing) return false;
  if (proposal && code === "Escape") {
    proposal.querySelector(".edit").open = false;
    proposal.focus();
  } else if (proposal && code === "Enter" && !shiftKey && isInSight(target) && !proposal.matches(".note")) {
    target.form.querySelector("button").click();
  } else if (target === query && code === "ArrowDown") {
    settled().then(() => choose(document.querySelector("#results [data-step]")));
  } else return false;
  return true;
}

function onPage({ target, code, key, repeat }) {
  const proposal = target.closest(".proposal");
  const undo = document.querySelector(".toast [data-key]");
  const arrow = target.matches("a[data-step]") && { ArrowDown: 1, ArrowUp: -1 }[code];
  if (arrow || code === "KeyJ" || code === "KeyK") step(arrow || (code === "KeyJ" ? 1 : -1));
  else if (repeat) return false;
  else if (code === "Slash" || key === "/") query ? query.focus() : document.querySelector("nav a[href^='/search']").click();
  else if (code === "Escape" && query) query.focus();
  else if (code === "KeyU" && undo) undo.click();
  else if (["KeyA", "KeyE", "KeyR"].includes(code) && proposal) decide(proposal, code);
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select") ? inField(event) : onPage(event)) event.preventDefault();
});
