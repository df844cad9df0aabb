// Sends forms without leaving the page. The server answers with a page to go to, elements to merge, or a problem.

import { find, patch } from "./dom.js";

const problem = find("#problem", HTMLElement);
const offline = find("#offline", HTMLElement);

/** @param {boolean} isReachable */
export function showReachable(isReachable) {
  offline.hidden = isReachable;
}

/** @param {string} text */
function complain(text) {
  problem.textContent = text;
  problem.hidden = !text;
}

problem.addEventListener("click", () => complain(""));

/**
 * Whether it worked. If not, the page says why.
 * @param {string} path
 * @param {URLSearchParams} [body] makes it a POST
 */
export async function request(path, body) {
  let response, text;
  try {
    response = await fetch(path, { method: body ? "POST" : "GET", body });
    text = await response.text();
  } catch {
    showReachable(false);
    return false;
  }
  showReachable(true);
  complain(response.ok ? "" : text || response.statusText);
  if (!response.ok) return false;
  const next = response.headers.get("location");
  if (next) {
    document.dispatchEvent(new Event("leaving"));
    location.assign(next);
  } else if (text) {
    patch(text);
  }
  return true;
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button the one that was pressed
 */
export function fieldsOf(form, button) {
  const fields = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) fields.append(name, String(value));
  return fields;
}

/** @type {WeakSet<HTMLFormElement>} */
const sending = new WeakSet();

/**
 * A second press while the first is on its way does nothing.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
export async function submit(form, button) {
  const question = form.dataset.confirm;
  if (sending.has(form) || (question && !confirm(question))) return;
  sending.add(form);
  form.ariaBusy = "true";
  await request(form.action, fieldsOf(form, button));
  form.ariaBusy = null;
  sending.delete(form);
}
