// Keeps the page's live element up to date.
//
// A browser has six connections for a host, so a page has one stream at most, and none while it is hidden.

import { fill } from "./dom.js";
import { showReachable } from "./request.js";

const RETRY_MS = 1000;

/** @type {{ element: HTMLElement, address: string, source: EventSource } | undefined} */
let following;

function stop() {
  following?.source.close();
  following = undefined;
}

export function follow() {
  const element = document.hidden ? null : document.querySelector("[data-live]");
  if (!(element instanceof HTMLElement)) return stop();
  const address = element.dataset.live || location.pathname + location.search;
  if (element === following?.element && address === following.address) return;
  stop();
  const source = new EventSource(address);
  following = { element, address, source };
  source.addEventListener("message", (event) => {
    showReachable(true);
    fill(element, JSON.parse(event.data));
  });
  source.addEventListener("error", () => {
    stop();
    setTimeout(() => recover(address), RETRY_MS);
  });
}

/**
 * A stream does not tell why it failed, so this asks.
 * @param {string} address
 */
async function recover(address) {
  const response = await fetch(address, { method: "HEAD" }).catch(() => undefined);
  if (response?.status === 401) location.reload();
  showReachable(response?.ok ?? false);
  follow();
}

document.addEventListener("visibilitychange", follow);
document.addEventListener("merged", follow);
