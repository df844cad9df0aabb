// Merges the server's HTML into the page, leaving alone what the reader has typed, opened, focused or selected.

/** The attributes that the reader and the scripts set, of which the server knows nothing. */
const BROWSERS_OWN = ["open", "inert", "aria-busy", "aria-disabled", "data-edited"];

/**
 * The element that the page is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * Listens on every element that matches, now or later.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => void} listener
 */
export function on(type, selector, listener) {
  /** @param {DocumentEventMap[K]} event */
  const delegate = (event) => {
    const element = event.target instanceof Element ? event.target.closest(selector) : null;
    if (element instanceof HTMLElement) listener(element, event);
  };
  // Some events, such as `toggle`, do not bubble.
  document.addEventListener(type, delegate, { capture: true });
}

/**
 * Whether the key belongs to an input method. Safari has ended the composition by the time that it reports the key.
 * @param {KeyboardEvent} event
 */
export function isComposing(event) {
  return event.isComposing || event.keyCode === 229;
}

const clock = new Intl.DateTimeFormat(document.documentElement.lang, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

/** @param {ParentNode} root */
export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

/** @param {string} html */
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  localiseTimes(template.content);
  return template.content;
}

/**
 * Makes `html` the content of `element`.
 * @param {Element} element
 * @param {string} html
 */
export function fill(element, html) {
  merging(() => mergeChildren(element, parse(html)));
}

/**
 * Merges each element of `html` into the one with its id.
 * @param {string} html
 */
export function patch(html) {
  merging(() => {
    for (const fresh of [...parse(html).children]) {
      const old = document.getElementById(fresh.getAttribute("id") ?? "");
      if (old) mergeElement(old, fresh);
    }
  });
}

/**
 * Announces a change of the page, and gives the focus back to an element that the change has moved.
 * @param {() => void} change
 */
function merging(change) {
  const focused = document.activeElement;
  document.dispatchEvent(new Event("merging"));
  change();
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.dispatchEvent(new Event("merged"));
}

/**
 * Only nodes with the same key are merged. A form's `id` property may be one of its fields, so this reads attributes.
 * @param {Node} node
 */
function key(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const identity = ["id", "name", "type", "action"].map((name) => node.getAttribute(name));
  // A button that does something else is another button, and must not inherit the focus.
  if (node.matches("button, option, [type=checkbox], [type=radio]")) identity.push(node.getAttribute("value"));
  return [node.nodeName, ...identity, node.id ? "" : node.classList[0]].join(" ");
}

/**
 * @param {Element} parent
 * @param {ParentNode} fresh
 */
function mergeChildren(parent, fresh) {
  const unused = Map.groupBy(parent.childNodes, key);
  const pairs = [...fresh.childNodes].map((node) => ({ node, old: unused.get(key(node))?.shift() }));
  // Removing first spares the nodes that stay a move, which would cost them the focus.
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const { node, old } of pairs) {
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);

    if (old instanceof Element && node instanceof Element) {
      // The server leaves out what has not changed, and does not know what scripts have put into their own elements.
      if (!node.matches("[data-kept], [data-own]")) mergeElement(old, node);
    } else if (old && old.nodeValue !== node.nodeValue) {
      old.nodeValue = node.nodeValue;
    }
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function mergeElement(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (BROWSERS_OWN.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  mergeChildren(old, fresh);
}
