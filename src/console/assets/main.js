// What every page does.

import "./copy.js";
import "./place.js";
import "./press.js";
import { localiseTimes, on } from "./dom.js";
import { follow } from "./live.js";
import { request, submit } from "./request.js";

const YEAR_SECONDS = 365 * 24 * 3600;

/**
 * In a cookie, so that the server draws the next page that way from the start.
 * @param {string} name
 * @param {string} value
 */
function prefer(name, value) {
  document.cookie = `teamgate_${name}=${value}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
}

on("click", "#language", (button) => {
  prefer("language", button.lang);
  location.reload();
});

on("click", "#theme", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  prefer("theme", dataset.theme);
});

on("submit", "form[method=post]:not(#editor)", (form, event) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  if (form instanceof HTMLFormElement) submit(form, event.submitter);
});

on("change", "[data-submits]", (control) => control.closest("form")?.requestSubmit());

on("toggle", "details", (details) => {
  if (details.dataset.load && details.hasAttribute("open")) request(details.dataset.load);
});

on("focusin", "input[list]", (input) => {
  const list = input instanceof HTMLInputElement ? input.list : null;
  if (list?.dataset.load) request(list.dataset.load);
});

on("click", "[data-opens]", (button) => {
  const dialog = document.getElementById(button.dataset.opens ?? "");
  if (dialog instanceof HTMLDialogElement) dialog.showModal();
});

on("click", "[data-closes]", (button) => button.closest("dialog")?.close());

on("change", "input[data-fills]", async (input) => {
  const area = document.getElementById(input.dataset.fills ?? "");
  const file = input instanceof HTMLInputElement && input.files?.[0];
  if (file && area instanceof HTMLTextAreaElement) area.value = await file.text();
});

// A phone's keyboard may cover the window without making it smaller.
visualViewport?.addEventListener("resize", () => {
  const height = (visualViewport?.height ?? innerHeight) * (visualViewport?.scale ?? 1);
  document.documentElement.style.setProperty("--height", `${height}px`);
});

document.querySelector("#next")?.setAttribute("value", location.pathname);
localiseTimes(document);
follow();
