// Sends forms without leaving the page. The server answers with a page to go to, elements to merge, or a problem.

import { find, patch } from "./dom.js";
import { markSaved } from "./unsaved.js";

/** A form stays busy this long after it has led to another page, in case the reader stays. */
const LEAVING_MS = 5000;

const problem = find("#problem", HTMLElement);
const offline = find("#offline", HTMLElement);

/** @typedef {{ isAccepted: boolean, html: string, next: string | null }} Answer */

/** @param {boolean} isReachable */
export function showReachable(isReachable) {
  offline.hidden = isReachable;
}

/** @param {string} text none takes the last complaint away */
export function complain(text) {
  problem.textContent = text;
  problem.hidden = !text;
}

problem.addEventListener("click", () => complain(""));

/**
 * The server's answer, not yet shown. A problem is shown at once.
 * @param {string} path
 * @param {URLSearchParams | Blob} [body] makes it a POST
 * @returns {Promise<Answer>}
 */
export async function ask(path, body) {
  let response, text;
  try {
    response = await fetch(path, { method: body ? "POST" : "GET", body });
    text = await response.text();
  } catch {
    showReachable(false);
    return { isAccepted: false, html: "", next: null };
  }
  showReachable(true);
  const isProblem = !response.ok && !response.headers.has("teamgate-elements");
  complain(isProblem ? (text || response.statusText).slice(0, 600) : "");
  return { isAccepted: response.ok, html: isProblem ? "" : text, next: response.headers.get("location") };
}

/** @param {Answer} answer */
export function show({ html, next }) {
  if (next) location.assign(next);
  else if (html) patch(html);
}

/**
 * Whether it worked. If not, the page says why.
 * @param {string} path
 * @param {URLSearchParams | Blob} [body] makes it a POST
 */
export async function request(path, body) {
  const answer = await ask(path, body);
  show(answer);
  return answer.isAccepted;
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [button] the one that was pressed
 */
export function fieldsOf(form, button) {
  const fields = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) fields.append(name, String(value));
  return fields;
}

/**
 * A second press while the first is on its way does nothing. What is typed meanwhile stays, and counts as unsaved.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
export async function submit(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const sent = String(fieldsOf(form));
  const answer = await ask(form.action, fieldsOf(form, button));
  const isSaved = answer.isAccepted && sent === String(fieldsOf(form));
  if (isSaved) markSaved(form);
  show(answer);
  if (isSaved && form.matches("[data-edits]")) form.reset();
  if (answer.next) setTimeout(() => (form.ariaBusy = null), LEAVING_MS);
  else form.ariaBusy = null;
}
