// The Copy buttons.

import { on } from "./dom.js";

const TICK_MS = 1500;

/** @param {string} text */
async function copy(text) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A page on plain HTTP has no clipboard, only the older command.
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply, { once: true });
  document.execCommand("copy");
}

on("click", "[data-copy]", async (button) => {
  await copy(button.dataset.copy ?? "");
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), TICK_MS);
});
