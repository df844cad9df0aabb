// The files that go with the next message: chosen, dropped or pasted.

import { find, on } from "./dom.js";
import { complain } from "./request.js";
import { markEdited, markSaved } from "./unsaved.js";

const list = find("#attached", HTMLElement);
const chooser = find("#chooser", HTMLInputElement);
const chip = find("#attachment", HTMLTemplateElement);
const { mostFiles, mostFileBytes, mostBytes, tooMuch = "" } = list.dataset;

/** @type {File[]} */
let attached = [];

/** @param {File[]} files */
function show(files) {
  attached = files;
  list.replaceChildren(...files.map(chipOf));
  if (files.length > 0) markEdited(list);
  else markSaved(list);
}

/** @param {File} file */
function chipOf(file) {
  const copy = /** @type {DocumentFragment} */ (chip.content.cloneNode(true));
  copy.querySelector("span")?.append(file.name);
  copy.querySelector("button")?.addEventListener("click", () => show(attached.filter((other) => other !== file)));
  return copy;
}

/**
 * Adds all of them, or none if that would be too much.
 * @param {Iterable<File>} files
 */
export function attach(files) {
  const all = [...attached, ...files];
  const sizes = all.map((file) => file.size);
  const fits =
    all.length <= Number(mostFiles) &&
    sizes.every((size) => size <= Number(mostFileBytes)) &&
    sizes.reduce((sum, size) => sum + size, 0) <= Number(mostBytes);
  if (fits) show(all);
  else complain(tooMuch);
}

/** Hands the files over, and empties the list. */
export function takeFiles() {
  const files = attached;
  show([]);
  return files;
}

/**
 * A message with its files, as JSON. None if a file cannot be read, such as a folder.
 * @param {URLSearchParams} fields
 * @param {File[]} files
 */
export async function withFiles(fields, files) {
  try {
    const read = await Promise.all(files.map(async (file) => ({ name: file.name, base64: await base64Of(file) })));
    return new Blob([JSON.stringify({ ...Object.fromEntries(fields), files: read })], { type: "application/json" });
  } catch {
    complain(list.dataset.unreadable ?? "");
    return undefined;
  }
}

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(";base64,")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });
}

on("click", "#attach", () => chooser.click());

chooser.addEventListener("change", () => {
  attach(chooser.files ?? []);
  chooser.value = "";
});

document.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  attach(event.dataTransfer.files);
});

on("paste", "#text", (_, event) => {
  const pasted = event.clipboardData;
  // Office programs put a picture of the copied text beside that text.
  const isText = pasted?.types.includes("text/html") && pasted.getData("text/plain").trim();
  if (!pasted?.files.length || isText) return;
  event.preventDefault();
  attach(pasted.files);
});
