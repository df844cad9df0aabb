// The team editor. The server redraws it after each change, with the graph and any error.

import { find, isComposing, on } from "./dom.js";
import { ask, fieldsOf, show } from "./request.js";
import { markEdited, markSaved } from "./unsaved.js";

const PAUSE_MS = 150;
const CHANGES_MEMBERS = ["add", "remove", "up", "down"];
const SAVES = ["save", "save-over", "save-new"];

const form = find("#editor", HTMLFormElement);
/** @type {Set<string>} */
const underWay = new Set();
let queue = Promise.resolve();
let timer = 0;
/** Keys that were typed after Add member, before the new member's field was there. */
let typedAhead = "";

const verbOf = (/** @type {string} */ action) => action.split(" ")[0];

/** What is typed in the open member's fields. */
const memberFields = () => JSON.stringify([...fieldsOf(form)].filter(([name]) => name.startsWith("member.")));

/**
 * One at a time, because each request builds on the draft that the one before brought back.
 * @param {string} action a button's value, or none
 */
function send(action = "") {
  clearTimeout(timer);
  if (action && underWay.has(action)) return;
  underWay.add(action);
  if (action === "add") typedAhead = "";
  const focused = document.activeElement;
  // The page is about to be left, so nothing more may be typed.
  if (SAVES.includes(verbOf(action))) form.inert = true;
  queue = queue.then(async () => {
    const answer = await exchange(action);
    const hasMovedOn = ![focused, document.body].includes(document.activeElement);
    underWay.delete(action);
    if (answer.next) markSaved(form);
    else if (SAVES.includes(verbOf(action))) form.inert = false;
    show(answer);
    if (action && answer.html && !hasMovedOn) focusAfter(action);
  });
}

/**
 * An answer that closes the open member would drop what was typed there meanwhile, so then the member stays open.
 * @param {string} action
 */
async function exchange(action) {
  const typed = memberFields();
  const fields = fieldsOf(form);
  fields.set("do", action);
  const answer = await ask(form.action, fields);
  if (typed === memberFields() || !["add", "open"].includes(verbOf(action))) return answer;
  return exchange(action === "add" ? "append" : "");
}

/** @param {string} action */
function focusAfter(action) {
  const [verb, member] = action.split(" ");
  const opener = `[value='open ${member}']`;
  const selectors = /** @type {Record<string, string>} */ ({ add: "[name='member.id']", remove: "#add", open: opener });
  // A refused action shows its reason, wherever that is.
  const isRefused = verb === "try" || SAVES.includes(verb) || form.matches("[data-blocked]");
  const reasons = ["[aria-invalid]", "#flaw", ...(verb === "try" ? [] : ["#conflict"])];
  const wanted = isRefused ? reasons : [selectors[verb]].filter(Boolean);
  const target = wanted.map((selector) => form.querySelector(selector)).find(Boolean);
  if (!(target instanceof HTMLElement)) return;
  target.closest("details")?.setAttribute("open", "");
  target.closest("li.open")?.scrollIntoView({ block: "nearest" });
  target.focus();
  if (isRefused || verb !== "add" || !(target instanceof HTMLInputElement)) return;
  target.select();
  if (typedAhead) document.execCommand("insertText", false, typedAhead);
  typedAhead = "";
}

on("input", "#editor", (_, event) => {
  if (event.target instanceof Element && event.target.closest("[data-aside]")) return;
  clearTimeout(timer);
  timer = setTimeout(send, PAUSE_MS);
});

on("submit", "#editor", (_, event) => {
  if (event.target !== form) return;
  event.preventDefault();
  if (!(event.submitter instanceof HTMLButtonElement)) return;
  if (CHANGES_MEMBERS.includes(verbOf(event.submitter.value))) markEdited(form);
  send(event.submitter.value);
});

on("keydown", "#add", (_, event) => {
  if (!underWay.has("add") || event.key.length > 1 || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  typedAhead += event.key;
});

on("keydown", "#editor input", (_, event) => {
  if (event.key === "Enter" && !isComposing(event)) event.preventDefault();
});

on("keydown", "#goal", (_, event) => {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event) || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  find("[value=try]", HTMLButtonElement).click();
});
