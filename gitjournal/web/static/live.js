// Keeps the page up to date with the journal, and loads other versions of it in place.

import { restoreDrafts } from "./drafts.js";
import { request } from "./journal.js";
import { dismiss, notifyFailure, showNotice, showRefusals } from "./notices.js";
import { patch, patchAttributes } from "./patch.js";
import { focusMark, holding, pointed, restoreFocus } from "./place.js";

const PULSE_MS = 700;
const PATIENCE_MS = 10_000;

// Counts user actions, so that a response to an earlier request is discarded.
let turn = 0;
let running = 0;
let framePulse;
// The newest copy of the page, while an update is held back because the pointer is over it.
let postponed;
// Whether someone has used the page since the last pulse. The remote is polled less often for an idle page.
let isAttended = true;
for (const type of ["pointermove", "pointerdown", "keydown", "wheel", "visibilitychange"]) {
  document.addEventListener(type, () => (isAttended = true), { passive: true });
}

export const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

/** Loads a version of this page that keeps its rows. Only a search starts its lists anew. */
export async function load(address, purpose, signal) {
  const headers = { "X-Console": purpose, "X-Rows": purpose === "search" ? "" : document.body.dataset.rows };
  return parse(await request(address, { headers, signal }));
}

/** Runs what the user asked for, with no refresh meanwhile. `task` can ask whether it is still the latest. */
export async function asUser(task) {
  const own = ++turn;
  running++;
  try {
    await task(() => own === turn);
  } finally {
    running--;
  }
}

export function show(page, { under, anchor = under, keepsDrafts = true } = {}) {
  for (const notice of page.querySelectorAll("#notices > *")) showNotice(notice);
  const focus = focusMark();
  postponed = under?.closest("[data-key]") ? { page: page.cloneNode(true), item: under.closest("[data-key]") } : undefined;
  holding(anchor, () => {
    document.title = page.title;
    patchAttributes(document.documentElement, page.documentElement);
    patch(document.body, page.body, { pointed: under, keepsDrafts });
    restoreDrafts();
  });
  restoreFocus(focus);
  showRefusals();
  if (document.querySelector("#sync.bad")) document.querySelector(".notice.synced")?.remove();
}

/** Shows an automatic refresh. */
function showNews(page) {
  const under = pointed();
  const typing = document.activeElement.closest("main form[data-draft] :is(input, textarea)");
  show(page, { under, anchor: under ?? typing });
}

/** A search error replaces the results and keeps the form. */
export function showResults(page) {
  const [old, refusal] = [document.getElementById("results"), page.querySelector("#results.problem")];
  if (!old || !refusal || !document.querySelector("form[data-live]")) return false;
  patch(old, refusal, {});
  document.body.dataset.pulse = page.body.dataset.pulse;
  return true;
}

export function setAddress(address) {
  history.replaceState(null, "", address);
  document.body.dataset.address = address;
}

async function follow() {
  const [own, { pulse, pulseAddress, syncAddress, address }] = [turn, document.body.dataset];
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const headers = { "X-Console": isAttended ? "attended" : "refresh" };
  isAttended = false;
  const response = await request(pulseAddress, { headers, signal });
  if (!response.ok) throw new Error(response.statusText);
  const now = await response.text();
  if (now === (pulse ?? framePulse)) return;
  // A form response has no URL to reload, so only the menu and the token (new after a restart) are updated.
  const page = await load(pulse ? address : syncAddress, "refresh", signal);
  if (own !== turn || running || !page.querySelector("main")) return;
  if (pulse) return showResults(page) || showNews(page);
  framePulse = now;
  const current = document.querySelector(".pages [aria-current]")?.getAttribute("href");
  for (const link of page.querySelectorAll(".pages a")) {
    if (link.getAttribute("href") === current) link.setAttribute("aria-current", "page");
  }
  for (const part of ["#sync", "#refusals", ".pages", "footer [name=token]"]) {
    if (page.querySelector(part)) patch(document.querySelector(part), page.querySelector(part), {});
  }
  showRefusals();
}

async function beat() {
  if (!document.hidden && !running) {
    try {
      await follow();
      dismiss("stopped");
      dismiss("other-journal");
      document.getElementById("sync")?.classList.remove("stale");
    } catch (error) {
      notifyFailure(error);
      document.getElementById("sync")?.classList.add("stale");
    }
  }
  if (postponed && !running && !postponed.item.contains(pointed())) showNews(postponed.page);
  setTimeout(beat, PULSE_MS);
}
setTimeout(beat, PULSE_MS);

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-stay]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  asUser(async (isLatest) => {
    const page = await load(link.href, "link");
    if (!isLatest()) return;
    show(page);
    setAddress(page.body.dataset.address);
  }).catch(notifyFailure);
});
