// Where the chat's messages are scrolled to: at the newest, or at the place that is being read.

import { find, on } from "./dom.js";
import { follow } from "./live.js";

/** A reader who is this near the end is taken along when more arrives. */
const NEAR_PIXELS = 80;

const scroller = find("#transcript", HTMLElement);
let isAtEnd = true;
let lastTop = 0;
/** @type {{ message: Element, top: number } | undefined} */
let reading;

/** Only scrolling up leaves the end. A keyboard that shrinks the view does not. */
function noteScrolling() {
  const isNear = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_PIXELS;
  isAtEnd = isNear || (isAtEnd && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
}

function keepPlace() {
  if (isAtEnd) {
    scroller.scrollTop = scroller.querySelector(".welcome") ? 0 : scroller.scrollHeight;
  } else if (reading?.message.isConnected) {
    scroller.scrollTop += reading.message.getBoundingClientRect().top - reading.top;
  }
  lastTop = scroller.scrollTop;
  reading = undefined;
}

export function goToEnd() {
  isAtEnd = true;
  keepPlace();
}

scroller.addEventListener("scroll", noteScrolling);
new ResizeObserver(keepPlace).observe(scroller);

document.addEventListener("merging", () => {
  noteScrolling();
  const edge = scroller.getBoundingClientRect().top;
  const message = [...scroller.querySelectorAll(".message")].find((it) => it.getBoundingClientRect().bottom > edge);
  reading = message && { message, top: message.getBoundingClientRect().top };
});
document.addEventListener("merged", keepPlace);

on("click", "#earlier", (link, event) => {
  event.preventDefault();
  history.replaceState(null, "", link.getAttribute("href"));
  follow();
});
