// Conveniences only: every page and form works without this file.

import "./writing.js";
import "./board.js";
import { restoreDrafts, showOtherDrafts } from "./drafts.js";
import "./forms.js";
import { asUser, load, setAddress, show, showResults } from "./live.js";
import { closeMenus } from "./menus.js";
import { notifyFailure } from "./notices.js";
import { restoreFocusAfterBack } from "./place.js";

const TYPING_MS = 90;
const HALF_TYPED_MS = 700;

restoreDrafts();
showOtherDrafts();
restoreFocusAfterBack();

async function search(form, signal) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const address = form.getAttribute("action") + (query.size ? `?${query}` : "");
  const page = await load(address, "search", signal);
  if (page.querySelector("#results .empty")) {
    // A half-typed word often matches nothing, so do not report that yet.
    await new Promise((done) => setTimeout(done, HALF_TYPED_MS));
  }
  signal.throwIfAborted();
  if (!showResults(page)) show(page);
  setAddress(address);
}

let timer, searching;
for (const type of ["input", "compositionend", "submit"]) {
  document.addEventListener(type, (event) => {
    const form = event.target.closest("form[data-live]");
    if (!form) return;
    // Loading a new page would take the focus from the box.
    if (type === "submit") event.preventDefault();
    clearTimeout(timer);
    searching?.abort();
    if (event.isComposing) return;
    const { signal } = (searching = new AbortController());
    const start = () => asUser(() => search(form, signal)).catch((error) => signal.aborted || notifyFailure(error));
    timer = setTimeout(start, TYPING_MS);
  });
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-copy]");
  if (!link) return;
  event.preventDefault();
  await navigator.clipboard.writeText(link.href);
  const label = link.querySelector("span");
  if (label.hasAttribute("data-own")) return;
  const before = label.textContent;
  label.toggleAttribute("data-own");
  label.textContent = link.dataset.copy;
  setTimeout(() => {
    label.toggleAttribute("data-own");
    label.textContent = before;
  }, 1500);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const box = document.querySelector("input[type=search]");
  const steps = [...document.querySelectorAll("[data-step]")];
  const at = steps.indexOf(event.target);
  let next;
  if (event.key === "Escape") closeMenus();
  else if (event.target === box && event.key === "ArrowDown") next = steps[0];
  else if (event.target.matches("input, textarea, select")) return;
  else if (event.key === "/" && !box) location.assign(`${document.querySelector(".pages a").href}#q`);
  else if (event.key === "/") next = box;
  else if (event.key === "j" || (event.key === "ArrowDown" && at >= 0)) next = steps[at + 1];
  else if (event.key === "k" || (event.key === "ArrowUp" && at >= 0)) next = steps[at - 1] ?? box;
  if (next) {
    event.preventDefault();
    next.focus();
  }
});
