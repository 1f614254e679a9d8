// Every function in a sortable table, beside the callers and callees of the chosen one.

import { profileTab } from "../page/types.js";
import { fill, h } from "../ui/dom.js";
import { formatCount } from "../ui/format.js";
import { Table } from "../ui/table.js";
import { amountTitle, countsBytes, formatAmount, shareMeter } from "./amounts.js";
import { showMatches } from "./matches.js";
import { funcLabel, hasSource, toSource } from "./names.js";

/** @typedef {import("../model/types.js").Func} Func */
/** @typedef {import("../model/types.js").FunctionRow} FunctionRow */
/** @typedef {import("../model/types.js").Neighbour} Neighbour */
/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

const HINTS = {
  self: "In the function itself",
  total: "In the function and all that it calls. Recursion counts once.",
};

class FunctionsPanel {
  /** @param {ProfilePage} page */
  constructor(page) {
    const { state } = page;
    this.page = page;
    /** @type {Func | undefined} */
    this.chosen = undefined;
    /** @type {HTMLElement[]} The titles that depend on what is counted. */
    this.units = [];
    /** @type {Table<FunctionRow>} */
    this.table = new Table({
      label: "Functions",
      columns: [
        ...this.figures("self", "Self"),
        ...this.figures("total", "Total"),
        {
          id: "name",
          title: "Function",
          width: "1 1 0",
          cell: ({ func }) => funcLabel(func),
          sortBy: ({ func }) => func.text.toLowerCase(),
        },
      ],
      whenEmpty: "No function matches the search.",
      keyOf: ({ func }) => func.id,
      isSelected: ({ func }) => func === this.chosen,
      onSort: (sort) => state.set({ sort }, "replace"),
      onPick: ({ func }) => state.set({ fn: func.text }),
      onMove: ({ func }) => state.set({ fn: func.text }, "replace"),
    });
    this.title = h("div", { class: "bar chosen" });
    this.callers = this.neighbourTable("Callers", "Nothing calls it.");
    this.callers.element.classList.add("callers");
    this.callees = this.neighbourTable("Callees", "It calls nothing that was sampled.");
    this.details = h(
      "aside",
      { class: "pane" },
      this.title,
      this.callers.element,
      this.callees.element,
    );
    const list = h("div", { class: "pane" }, this.table.element);
    this.element = h("div", {}, h("div", { class: "split functions" }, list, this.details));
  }

  /**
   * @param {"self" | "total"} id
   * @param {string} title
   * @returns {import("../ui/table.js").Column<FunctionRow>[]}
   */
  figures(id, title) {
    const { page } = this;
    const unit = h("span");
    const minor = { width: "0 0 74px", numeric: true, optional: true };
    this.units.push(unit);
    return [
      {
        id,
        title,
        hint: HINTS[id],
        width: "0 0 96px",
        numeric: true,
        cell: (row) => row[id] > 0 && shareMeter(page.view, row[id]),
        sortBy: (row) => row[id],
      },
      {
        ...minor,
        id: `${id}-amount`,
        title: unit,
        cell: (row) => row[id] > 0 && formatAmount(page.view, row[id]),
      },
      {
        ...minor,
        id: `${id}-samples`,
        title: "Samples",
        cell: (row) => row[id] > 0 && formatCount(row[id]),
      },
    ];
  }

  /**
   * @param {string} label
   * @param {string} whenEmpty
   * @returns {Table<Neighbour>}
   */
  neighbourTable(label, whenEmpty) {
    const { page } = this;
    return new Table({
      label,
      whenEmpty,
      columns: [
        { id: "name", title: label, width: "1 1 0", cell: ({ func }) => funcLabel(func) },
        {
          id: "share",
          title: "Share",
          hint: "Of all that is counted, the part that has this call",
          width: "0 0 96px",
          numeric: true,
          cell: ({ samples }) => shareMeter(page.view, samples),
        },
      ],
      keyOf: ({ func }) => func.id,
      onPick: ({ func }) => page.state.set({ fn: func.text, q: "" }),
    });
  }

  /** @param {Func} func */
  showDetails(func) {
    const { page } = this;
    const { callers, callees } = page.view.neighbours(func);
    const href = page.state.link(toSource(func.path, func.line));
    fill(this.title, funcLabel(func), hasSource(page, func) && h("a", { href }, "Source"));
    this.callers.element.style.setProperty("--rows", String(Math.max(callers.length, 3)));
    this.callers.show(callers);
    this.callees.show(callees);
  }

  show() {
    const { state, view, recording } = this.page;
    const matches = showMatches(this.page);
    const rows = matches
      ? view.functions().filter(({ func }) => matches[func.id])
      : view.functions();
    const asked = state.get("fn");
    this.chosen = (asked && recording.funcs.find(({ text }) => text === asked)) || rows[0]?.func;
    for (const unit of this.units) unit.textContent = amountTitle(view);
    this.element.classList.toggle("without-samples", countsBytes(view) || !view.ns);
    this.details.hidden = !this.chosen;
    if (this.chosen) this.showDetails(this.chosen);
    this.table.show(rows, state.get("sort") || "-self", this.chosen?.id);
  }
}

export const functionsTab = profileTab({
  id: "functions",
  title: "Functions",
  searches: true,
  needsSamples: true,
  explains: ["collector"],
  isOffered: () => true,
  create: (page) => new FunctionsPanel(page),
});
