// The chat: writing, replying, and staying at the newest message.

import { find, isComposing, on } from "./dom.js";
import { fieldsOf, request } from "./request.js";
import { Suggestions } from "./suggest.js";

/** A reader who is this near the end is taken along when more arrives. */
const NEAR_PIXELS = 80;

const form = find("#composer", HTMLFormElement);
const input = find("#text", HTMLTextAreaElement);
const replyTo = find("#reply-to", HTMLInputElement);
const replying = find("#replying", HTMLElement);
const scroller = find("#transcript", HTMLElement);
const suggestions = new Suggestions(input, find("#suggestions", HTMLElement));
let isAtEnd = true;
let session = scroller.dataset.session;
let queue = Promise.resolve();

function keepAtEnd() {
  if (scroller.dataset.session !== session) {
    session = scroller.dataset.session;
    isAtEnd = true;
    reply();
  }
  if (isAtEnd) scroller.scrollTop = scroller.querySelector(".welcome") ? 0 : scroller.scrollHeight;
}

/** @param {DOMStringMap} [message] none ends the reply */
function reply(message) {
  replyTo.value = message?.reply ?? "";
  find("#replying span", HTMLElement).textContent = message?.excerpt ?? "";
  replying.hidden = !message;
}

/** An unsent message outlives a reload. */
function keepDraft() {
  sessionStorage.setItem("draft", input.value);
}

function send() {
  const text = input.value;
  if (!text.trim()) return;
  const fields = fieldsOf(form, null);
  const quoted = replyTo.value && { reply: replyTo.value, excerpt: replying.textContent ?? "" };
  input.value = "";
  keepDraft();
  reply();
  suggestions.close();
  scroller.scrollTop = scroller.scrollHeight;
  queue = queue.then(async () => {
    if (await request(form.action, fields)) return;
    input.value = [text, input.value].join("\n").trimEnd();
    keepDraft();
    if (quoted) reply(quoted);
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});

input.addEventListener("input", keepDraft);
input.addEventListener("keydown", (event) => {
  if (isComposing(event) || event.shiftKey) return;
  if (suggestions.handles(event.key)) {
    event.preventDefault();
  } else if (event.key === "Enter") {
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

on("click", "#sessions button", () => {
  find("#sessions", HTMLElement).hidePopover();
  input.focus();
});

document.addEventListener("merging", () => {
  isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_PIXELS;
});
document.addEventListener("merged", keepAtEnd);

input.value ||= sessionStorage.getItem("draft") ?? "";
keepAtEnd();
