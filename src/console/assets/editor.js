// The team editor. The server redraws it after each change, with the graph and any error.

import { find, isComposing, on } from "./dom.js";
import { fieldsOf, request } from "./request.js";

const PAUSE_MS = 150;

const form = find("#editor", HTMLFormElement);
let queue = Promise.resolve();
let timer = 0;
let isUnsaved = false;

/**
 * One at a time, because each request builds on the draft that the one before brought back.
 * @param {HTMLButtonElement} [button]
 */
function send(button) {
  clearTimeout(timer);
  const action = button?.value ?? "";
  queue = queue.then(async () => {
    const fields = fieldsOf(form, null);
    fields.set("do", action);
    if ((await request(form.action, fields)) && action) focusAfter(action);
  });
}

/** @param {string} action */
function focusAfter(action) {
  const [verb, place] = action.split(" ");
  const moved = Number(place) + (verb === "up" ? -1 : 1);
  const selectors = /** @type {Record<string, string>} */ ({
    add: "[name='member.id']",
    remove: "#add",
    up: `[value='open ${moved}']`,
    down: `[value='open ${moved}']`,
  });
  // A refused action shows its reason, wherever that is.
  const faulty = form.querySelector("[aria-invalid]");
  const isRefused = faulty && (verb === "save" || verb === "try");
  const target = isRefused ? faulty : selectors[verb] && form.querySelector(selectors[verb]);
  if (!(target instanceof HTMLElement)) return;
  target.closest("details")?.setAttribute("open", "");
  target.focus();
  if (verb === "add" && target instanceof HTMLInputElement) target.select();
}

on("input", "#editor", (_, event) => {
  if (event.target instanceof Element && event.target.matches("#goal, #trial *")) return;
  isUnsaved = true;
  clearTimeout(timer);
  timer = setTimeout(send, PAUSE_MS);
});

on("submit", "#editor", (_, event) => {
  if (event.target !== form) return;
  event.preventDefault();
  if (!(event.submitter instanceof HTMLButtonElement)) return;
  isUnsaved ||= /^(add|remove|up|down)/.test(event.submitter.value);
  send(event.submitter);
});

on("keydown", "#goal", (_, event) => {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
  event.preventDefault();
  send(find("[value=try]", HTMLButtonElement));
});

document.addEventListener("leaving", () => (isUnsaved = false));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
