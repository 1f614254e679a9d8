// What is being looked at, kept in the URL's fragment so that links and the back button work.

/** @typedef {Record<string, string | number | undefined>} Changes `undefined` or "" removes a key */
/** @typedef {"push" | "replace" | "preview"} Entry Into the history. A preview makes none. */

export class State {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.values = new URLSearchParams(location.hash.slice(1));
    addEventListener("hashchange", () => {
      this.values = new URLSearchParams(location.hash.slice(1));
      onChange();
    });
  }

  /**
   * A key's value, or "". Anybody may have written it.
   * @param {string} key
   */
  get(key) {
    return this.values.get(key) ?? "";
  }

  /**
   * The `href` of the present state with these changes.
   * @param {Changes} changes
   */
  link(changes) {
    const values = new URLSearchParams(this.values);
    for (const [key, value] of Object.entries(changes)) {
      if (value === undefined || value === "") values.delete(key);
      else values.set(key, String(value));
    }
    return `#${values}`;
  }

  /**
   * @param {Changes} changes
   * @param {Entry} [entry]
   */
  set(changes, entry = "push") {
    this.follow(this.link(changes), entry);
  }

  /**
   * @param {string} link
   * @param {Entry} entry
   */
  follow(link, entry) {
    this.values = new URLSearchParams(link.slice(1));
    if (entry !== "preview" && link !== (location.hash || "#")) {
      try {
        history[entry === "push" ? "pushState" : "replaceState"](null, "", link);
      } catch {
        // A sandboxed frame, as in a notebook, has no history. The view changes all the same.
      }
    }
    this.onChange();
  }
}
