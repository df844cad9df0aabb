// The chat: writing and replying.

import { attach, takeFiles, withFiles } from "./attach.js";
import { find, isComposing, on } from "./dom.js";
import { fieldsOf, request } from "./request.js";
import { Suggestions } from "./suggest.js";
import { goToEnd } from "./transcript.js";
import { draftOf, keepDraft, markEdited, markSaved } from "./unsaved.js";

const form = find("#composer", HTMLFormElement);
const input = find("#text", HTMLTextAreaElement);
const replyTo = find("#reply-to", HTMLInputElement);
const replying = find("#replying", HTMLElement);
const suggestions = new Suggestions(input, find("#suggestions", HTMLElement));
const session = form.dataset.session ?? "";
let queue = Promise.resolve();

/** @param {DOMStringMap} [message] none ends the reply */
function reply(message) {
  replyTo.value = message?.reply ?? "";
  find("#replying span", HTMLElement).textContent = message?.excerpt ?? "";
  replying.hidden = !message;
}

/**
 * Whether the gateway has taken it.
 * @param {URLSearchParams} fields
 * @param {File[]} files
 */
async function deliver(fields, files) {
  if (files.length === 0) return request(form.action, fields);
  // Files take a while, and leaving the page would lose them.
  markEdited(form);
  const body = await withFiles(fields, files);
  const isTaken = body !== undefined && (await request(`${form.action}/files`, body));
  markSaved(form);
  return isTaken;
}

function send() {
  const text = input.value;
  const files = takeFiles();
  if (!text.trim() && files.length === 0) return;
  const fields = fieldsOf(form);
  const quoted = replyTo.value && { reply: replyTo.value, excerpt: replying.textContent ?? "" };
  input.value = "";
  keepDraft(session, "");
  reply();
  suggestions.close();
  goToEnd();
  queue = queue.then(async () => {
    if (await deliver(fields, files)) return;
    attach(files);
    input.value = [text, input.value].join("\n").trimEnd();
    keepDraft(session, input.value);
    if (quoted) reply(quoted);
  });
}

on("click", "#send", () => {
  send();
  input.focus();
});

input.addEventListener("input", () => keepDraft(session, input.value));
input.addEventListener("keydown", (event) => {
  if (isComposing(event) || event.shiftKey) return;
  // A phone's keyboard has no other way to make a new line.
  const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey || !matchMedia("(pointer: coarse)").matches);
  if (suggestions.handles(event.key)) {
    event.preventDefault();
  } else if (sends) {
    event.preventDefault();
    send();
  } else if (event.key === "Escape") {
    reply();
  }
});

on("click", "[data-reply], #replying button", ({ dataset }) => {
  reply(dataset.reply ? dataset : undefined);
  input.focus();
});

on("click", "[data-renames]", (button) => {
  const renaming = find("#rename form", HTMLFormElement);
  const name = find("#rename input", HTMLInputElement);
  renaming.action = button.dataset.renames ?? "";
  name.value = button.dataset.name ?? "";
  find("#rename", HTMLDialogElement).showModal();
  name.select();
});

on("submit", "#rename form", () => find("#rename", HTMLDialogElement).close());

input.value ||= draftOf(session);
