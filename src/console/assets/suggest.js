// Offers commands after `/` and teams after `@` or `/team`.

/** @param {string} text */
const fold = (text) => text.normalize("NFKC").toLowerCase();

/** @param {string | undefined} lines */
const namesOf = (lines) => lines?.split("\n").map(fold) ?? [];

export class Suggestions {
  /** @type {HTMLElement[]} */
  #shown = [];
  #chosen = 0;
  /** Where the text that a suggestion replaces begins. */
  #start = 0;

  /**
   * @param {HTMLTextAreaElement} input
   * @param {HTMLElement} list shows those of the page's `#offers` that match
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
    const isTypedOut = namesOf(option.dataset.command).includes(fold(this.input.value.trim()).slice(1));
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
    const offers = [...document.querySelectorAll(command ? "#offers [data-command]" : "#offers [data-team]")];
    const copies = offers.map((offer) => /** @type {HTMLElement} */ (offer.cloneNode(true)));
    /** @param {(name: string) => boolean} test */
    const named = (test) => copies.filter(({ dataset }) => namesOf(dataset.command ?? dataset.team).some(test));
    const exact = named((name) => name === typed);
    const opening = named((name) => name.startsWith(typed));
    const anywhere = command ? [] : named((name) => name.includes(typed));
    this.#show([...new Set([...exact, ...opening, ...anywhere])], 0);
  }

  /**
   * @param {HTMLElement[]} options
   * @param {number} chosen
   */
  #show(options, chosen) {
    this.#shown = options;
    this.#chosen = chosen;
    for (const [index, option] of options.entries()) {
      option.id = `suggestion-${index}`;
      option.ariaSelected = String(index === chosen);
    }
    this.list.replaceChildren(...options);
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
