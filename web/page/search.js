// The search box, which every tab shares.

import { h, runKey } from "../ui/dom.js";

/**
 * Takes the query both as it stands and as a regular expression, so a pasted name finds itself.
 * @param {string} query
 * @returns {((text: string) => boolean) | null}
 */
function compile(query) {
  if (!query) return null;
  const plain = query.toLowerCase();
  /** @type {RegExp | null} */
  let expression = null;
  try {
    // As an expression, a marker's name such as "[interpreter]" would match nearly everything.
    if (!/^\[[^\]]*\]$/.test(query)) expression = new RegExp(query, "i");
  } catch {
    // It is plain text, or an expression that is still being typed.
  }
  return (text) => text.toLowerCase().includes(plain) || Boolean(expression?.test(text));
}

export class SearchBox {
  /** @param {import("./state.js").State} state */
  constructor(state) {
    this.state = state;
    this.query = "";
    /** The same function for as long as the query is the same. */
    this.test = compile("");
    const leave = () => {
      state.set({ q: "" }, "replace");
      this.input.blur();
    };
    /** @type {HTMLInputElement} */
    this.input = h("input", {
      type: "search",
      placeholder: "Search  /",
      title: "Text or a regular expression, in either case",
      "aria-label": "Search",
      spellcheck: "false",
      oninput: () => state.set({ q: this.input.value }, "replace"),
      onkeydown: (event) => runKey(event, { Escape: leave }),
    });
    this.matched = h("output", { class: "matched" });
    this.element = h("div", { class: "search" }, this.matched, this.input);
  }

  show() {
    const query = this.state.get("q");
    if (query !== this.query) this.test = compile(query);
    if (query !== this.input.value) this.input.value = query;
    this.query = query;
    this.matched.textContent = "";
  }
}
