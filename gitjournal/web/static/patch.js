// Updates the page to match a newer copy, keeping the nodes that are in both.

import { basisOf, defaultOf, holdsDraft, isEdited, isField, setValue, valueOf } from "./fields.js";

const KEYED = "[id], [data-key], [data-draft]";

// A form's properties are hidden by fields of the same name, so attributes are read.
const keyOf = (node) => node.getAttribute?.("id") ?? node.dataset?.key ?? node.dataset?.draft;
const kindOf = (node) =>
  [node.nodeName, keyOf(node) ?? node.classList?.[0], node.getAttribute?.("name")].join(" ");
const keysIn = (node) => [...(node.querySelectorAll?.(KEYED) ?? [])].map(keyOf);

/**
 * `pointed` is the element under the pointer, whose item stays although the newer copy lacks it.
 * With `keepsDrafts`, so does whatever holds typed text.
 */
export function patch(old, fresh, { pointed, keepsDrafts }) {
  const item = pointed?.closest("[data-key]");

  const patchNode = (node, twin) => {
    // A template's content is not among its children.
    if (node.nodeName === "TEMPLATE") {
      patchAttributes(node, twin);
      return node.content.replaceChildren(twin.content);
    }
    if (node.isEqualNode(twin) || node.hasAttribute?.("data-own")) return;
    if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = twin.nodeValue);
    if (keepsDrafts && node.matches("form[data-unsaved]")) return;
    const form = node.closest("form[data-draft]");
    // An edit is merged from the version that it began with, so its basis and its fields are updated together or not at all.
    if (keepsDrafts && form && basisOf(form) && holdsDraft(form)) {
      if (node === basisOf(form)) return void (node.dataset.basis = twin.dataset.basis);
      if (isField(node)) return;
    }
    const typed = isEdited(node) ? valueOf(node) : undefined;
    patchAttributes(node, twin);
    patchChildren(node, twin);
    if (typed !== undefined) setValue(node, typed);
    // Once a field has been typed in, the browser no longer shows its new default.
    else if (form && isField(node)) setValue(node, defaultOf(node));
  };

  const patchChildren = (parent, twin) => {
    const before = [...parent.childNodes];
    const pairs = paired(before, [...twin.childNodes]);
    let wanted = [...pairs].map(([child, node]) => node ?? child);
    const held = before.find((node) => node.dataset?.key && node.contains(pointed));
    // Scrolling cannot offset a horizontal move, so in a row the items up to the pointed one stay in place.
    const fixed = held && hasColumns(parent) ? before.slice(0, before.indexOf(held) + 1) : [];
    const stays = (node) => node.contains(item) || fixed.includes(node) || (keepsDrafts && holdsDraft(node));
    before.forEach((node, index) => {
      if (wanted.includes(node)) return;
      if (node.nodeType !== Node.ELEMENT_NODE || !stays(node)) return node.remove();
      node.classList.add("gone");
      const previous = before.slice(0, index).findLast((candidate) => candidate.tagName && wanted.includes(candidate));
      wanted.splice(wanted.indexOf(previous) + 1, 0, node);
    });
    const first = fixed.filter((node) => wanted.includes(node));
    wanted = [...first, ...wanted.filter((node) => !first.includes(node))];
    for (const [child, node] of pairs) if (node) patchNode(node, child);
    arrange(parent, wanted);
  };

  patchNode(old, fresh);
}

export function patchAttributes(node, twin) {
  const isOurs = (name) => name === "style" || (name === "open" && node.matches("details"));
  for (const name of node.getAttributeNames()) {
    if (!twin.hasAttribute(name) && !isOurs(name)) node.removeAttribute(name);
  }
  for (const { name, value } of twin.attributes) {
    if (node.getAttribute(name) !== value && !isOurs(name)) node.setAttribute(name, value);
  }
}

/** Each new child, with its matching old child, if any. */
function paired(old, fresh) {
  const pairs = new Map(fresh.map((child) => [child, undefined]));
  const free = Map.groupBy(old, kindOf);
  const shareAKey = (child) => {
    const keys = new Set(keyOf(child) ? [] : keysIn(child));
    return (node) => keys.size && keysIn(node).some((key) => keys.has(key));
  };
  for (const test of [shareAKey, () => () => true]) {
    for (const child of fresh.filter((candidate) => !pairs.get(candidate))) {
      const alike = free.get(kindOf(child)) ?? [];
      const index = alike.findIndex(test(child));
      if (index >= 0) pairs.set(child, alike.splice(index, 1)[0]);
    }
  }
  return pairs;
}

/** A node that is moved loses its focus and selection, so others are moved around it. */
function arrange(parent, wanted) {
  let next = parent.firstChild;
  for (const node of wanted) {
    const isNext = node === next || (next?.nodeType === Node.TEXT_NODE && node === next.nextElementSibling);
    if (isNext || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const hasColumns = (node) => getComputedStyle(node).gridTemplateColumns.includes(" ");
