// Coming back to a list finds it as it was left. The browser cannot see to that, as `main` scrolls and not the window.

const main = document.querySelector("main");
const address = location.pathname + location.search;

/**
 * @param {string} path
 * @returns {{ address: string, top: number } | null}
 */
const lastVisitTo = (path) => JSON.parse(sessionStorage.getItem(`place:${path}`) ?? "null");

function comesBack() {
  const [entry] = performance.getEntriesByType("navigation");
  const isByHistory = entry instanceof PerformanceNavigationTiming && entry.type === "back_forward";
  return isByHistory || document.referrer.startsWith(`${location.origin}${location.pathname}/`);
}

const last = lastVisitTo(location.pathname);
if (main && last?.address === address && comesBack()) main.scrollTop = last.top;

for (const link of document.querySelectorAll("a.back")) {
  link.addEventListener("click", () => {
    if (link instanceof HTMLAnchorElement) link.href = lastVisitTo(link.pathname)?.address ?? link.href;
  });
}

addEventListener("pagehide", () => {
  if (!document.querySelector("#sign-out[aria-busy]")) {
    sessionStorage.setItem(`place:${location.pathname}`, JSON.stringify({ address, top: main?.scrollTop }));
  }
});

// A page from the browser's memory may show what is no longer so.
addEventListener("pageshow", (event) => event.persisted && location.reload());
