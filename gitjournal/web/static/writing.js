// Keyboard shortcuts and focus for the editing forms.

import { dropDraft } from "./drafts.js";
import { isField } from "./fields.js";

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !isField(event.target)) return;
  const part = event.target.closest(".trial, form[method=post]");
  (part?.querySelector(".primary") ?? part?.querySelector("button"))?.click();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest(".editor .discard");
  if (!button || !confirm(button.dataset.ask)) return;
  dropDraft(button.form);
  location.assign(button.form.closest("main").querySelector("a.about")?.href ?? document.body.dataset.address);
});

// Browsers apply `autofocus` only when a page loads, and a form response is patched in.
new MutationObserver((changes) => {
  if (!changes.some(({ target }) => target.matches(".editor, .respond form") && !target.ariaBusy)) return;
  const answer = document.querySelector(".editor [autofocus]");
  answer?.focus({ preventScroll: true });
  answer?.scrollIntoView({ block: "nearest" });
}).observe(document.body, { subtree: true, attributeFilter: ["aria-busy"] });
