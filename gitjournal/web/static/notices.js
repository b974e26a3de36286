// The notices at the bottom of the window.

import { OtherJournal, restart } from "./journal.js";

const MAX_UNDOS = 3;
const PASSING_MS = 6000;

const shelf = document.getElementById("notices");
const room = new CSSStyleSheet();
document.adoptedStyleSheets.push(room);
// The notices of this page's changes, even those that are closed, since the remote may yet refuse the change.
const successes = new Set();

export function showNotice(notice) {
  shelf.append(notice);
  if (notice.dataset.commits) successes.add(notice);
  for (const old of [...shelf.querySelectorAll(".done")].slice(0, -MAX_UNDOS)) old.remove();
  if (notice.matches(".done:not(.warn, :has(form))")) setTimeout(() => notice.remove(), PASSING_MS);
  return notice;
}

/** Shows one of the page's templates, replacing an earlier notice on the same subject. */
export function notify(template, about = template) {
  dismiss(about);
  const notice = document.getElementById(`${template}-notice`).content.firstElementChild.cloneNode(true);
  notice.dataset.about = about;
  notice.querySelector(".restart")?.append(restart);
  return showNotice(notice);
}

/** Shows why a request failed. An identical notice is kept, since its command may be selected. */
export function notifyFailure(error) {
  const [about, outdated] = error instanceof OtherJournal ? ["other-journal", "stopped"] : ["stopped", "other-journal"];
  dismiss(outdated);
  if (!shelf.querySelector(`[data-about=${about}]`)) notify(about);
}

/** Replaces the notice of each change that the remote has refused, for as long as it is refused. */
export function showRefusals() {
  const templates = [...document.querySelectorAll("#refusals template")];
  const refusalOf = ({ dataset }) =>
    templates.find((template) => dataset.commits.split(" ").some((commit) => template.dataset.commits.includes(commit)));
  for (const notice of shelf.querySelectorAll(".bad[data-commits]")) if (!refusalOf(notice)) notice.remove();
  for (const success of successes) {
    const notice = refusalOf(success)?.content.firstElementChild.cloneNode(true);
    if (!notice) continue;
    notice.dataset.commits = success.dataset.commits;
    notice.querySelector("s").textContent = success.querySelector("p").textContent;
    successes.delete(success);
    success.remove();
    shelf.append(notice);
  }
}

export function dismiss(about) {
  for (const notice of [...shelf.children]) if (notice.dataset.about === about) notice.remove();
}

// The page grows by the notices' height, so that its last button can be scrolled clear of them.
new ResizeObserver(() => room.replaceSync(`:root { --notices: ${shelf.offsetHeight}px; }`)).observe(shelf);
shelf.addEventListener("click", (event) => event.target.closest("[data-close]")?.closest(".notice").remove());
for (const notice of [...shelf.children]) showNotice(notice);
showRefusals();
