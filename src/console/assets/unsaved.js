// What has been typed and not saved or sent: it is never dropped without a question.

import { on } from "./dom.js";

const DRAFT = "draft:";

const editedForms = () => [...document.querySelectorAll("[data-edited]")];
const hasEdits = () => editedForms().length > 0;

/** @param {Element} form */
export function markEdited(form) {
  form.toggleAttribute("data-edited", true);
}

/** @param {Element} form */
export function markSaved(form) {
  form.toggleAttribute("data-edited", false);
}

/**
 * An unsent message, which outlives a reload.
 * @param {string} session
 */
export function draftOf(session) {
  return localStorage.getItem(DRAFT + session) ?? "";
}

/**
 * @param {string} session
 * @param {string} text
 */
export function keepDraft(session, text) {
  if (text) localStorage.setItem(DRAFT + session, text);
  else localStorage.removeItem(DRAFT + session);
}

on("input", "form[data-edits]", (form, event) => {
  if (event.target instanceof Element && !event.target.closest("[data-aside]")) markEdited(form);
});

addEventListener("beforeunload", (event) => hasEdits() && event.preventDefault());

on("submit", "#sign-out", (form, event) => {
  const drafts = Object.keys(localStorage).filter((key) => key.startsWith(DRAFT));
  if (hasEdits() && !confirm(form.dataset.unsaved)) {
    event.preventDefault();
    return;
  }
  for (const edited of editedForms()) markSaved(edited);
  for (const key of drafts) localStorage.removeItem(key);
  sessionStorage.clear();
});
