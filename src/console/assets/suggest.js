// Offers commands after `/` and teams after `@` or `/team`.

/** @param {string} text */
const fold = (text) => text.normalize("NFKC").toLowerCase();

export class Suggestions {
  /** @type {HTMLElement[]} */
  #shown = [];
  #chosen = 0;
  /** Where the text that a suggestion replaces begins. */
  #start = 0;

  /**
   * @param {HTMLTextAreaElement} input
   * @param {HTMLElement} list of every command and team
   */
  constructor(input, list) {
    this.input = input;
    this.list = list;
    input.addEventListener("input", () => this.#offer());
    input.addEventListener("blur", () => this.close());
    list.addEventListener("mousedown", (event) => {
      event.preventDefault();
      const option = event.target instanceof Element && event.target.closest("li");
      if (option) this.#take(option);
    });
  }

  /**
   * Whether the key was meant for the list.
   * @param {string} key
   */
  handles(key) {
    const count = this.#shown.length;
    if (count === 0) return false;
    const option = this.#shown[this.#chosen];
    const isTypedOut = fold(this.input.value.trim()) === `/${option.dataset.command}`;
    if (key === "ArrowDown" || key === "ArrowUp") {
      this.#show(this.#shown, (this.#chosen + (key === "ArrowUp" ? count - 1 : 1)) % count);
    } else if (key === "Tab" || (key === "Enter" && !isTypedOut)) {
      this.#take(option);
    } else if (key === "Escape") {
      this.close();
    } else {
      return false;
    }
    return true;
  }

  close() {
    this.#show([], 0);
  }

  #offer() {
    const before = this.input.value.slice(0, this.input.selectionStart);
    const command = /^[/／](\S*)$/.exec(before);
    const match = command ?? /(?:^[/／]team\s+|(?<![\w.])[@＠])([^\s@＠]*)$/i.exec(before);
    if (!match) return this.close();
    const typed = fold(match[1]);
    this.#start = before.length - match[1].length;
    const options = [...this.list.querySelectorAll("li")].filter(({ dataset }) => {
      const names = (command ? dataset.command : dataset.team)?.split("\n") ?? [];
      return names.some((name) => fold(name).startsWith(typed));
    });
    this.#show(options, 0);
  }

  /**
   * @param {HTMLElement[]} options
   * @param {number} chosen
   */
  #show(options, chosen) {
    this.#shown = options;
    this.#chosen = chosen;
    for (const option of this.list.querySelectorAll("li")) {
      option.hidden = !options.includes(option);
      option.ariaSelected = String(option === options[chosen]);
    }
    this.list.hidden = options.length === 0;
    this.input.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
    options[chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {HTMLElement} option */
  #take({ dataset }) {
    const [name] = (dataset.command ?? dataset.team ?? "").split("\n");
    this.input.setRangeText(`${name} `, this.#start, this.input.selectionStart, "end");
    this.input.dispatchEvent(new Event("input"));
  }
}
