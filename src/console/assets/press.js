// Keeps a press from landing on something that its maker has not seen.
//
// A form's button is held for a moment when it appears, when it moves under the pointer, and when it is pressed.

import { on } from "./dom.js";

/** Longer than the gap within a double click. */
const HOLD_MS = 500;

/** @type {WeakSet<Element>} */
const seen = new WeakSet();
/** @type {WeakMap<Element, number>} */
const releases = new WeakMap();
/** @type {Element | undefined} */
let lastPressed;
/** @type {Element | null | undefined} */
let underPointerBefore;
let pointer = { x: -1, y: -1 };

/**
 * @param {Element | null | undefined} element
 * @returns {element is HTMLButtonElement}
 */
function submits(element) {
  return element instanceof HTMLButtonElement && element.type === "submit" && element.form?.method === "post";
}

/** @param {Element} button */
function hold(button) {
  clearTimeout(releases.get(button));
  button.ariaDisabled = "true";
  releases.set(
    button,
    setTimeout(() => (button.ariaDisabled = null), HOLD_MS),
  );
}

function holdNewButtons() {
  for (const button of document.querySelectorAll("form button")) {
    if (submits(button) && !seen.has(button)) hold(button);
    seen.add(button);
  }
}

const underPointer = () => document.elementFromPoint(pointer.x, pointer.y)?.closest("button");

/** @param {PointerEvent} event */
function track(event) {
  pointer = { x: event.clientX, y: event.clientY };
}

document.addEventListener("pointermove", track);
document.addEventListener("pointerdown", track);
document.addEventListener("merging", () => (underPointerBefore = underPointer()));
document.addEventListener("merged", () => {
  holdNewButtons();
  // Other listeners may still scroll.
  queueMicrotask(() => {
    const button = underPointer();
    if (submits(button) && button !== underPointerBefore) hold(button);
  });
});

// After an edit, a press is no longer a repeat of the one before.
on("input", "form", (form) => {
  if (submits(lastPressed) && lastPressed.form === form) lastPressed.ariaDisabled = null;
});

on("click", "button", (button, event) => {
  if (!submits(button)) return;
  // A key reaches only the button that has the focus, wherever that has moved.
  const isByPointer = event.detail > 0;
  if (button.ariaDisabled && (isByPointer || button === lastPressed)) {
    event.preventDefault();
    return;
  }
  lastPressed = button;
  hold(button);
  const question = button.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

holdNewButtons();
