// Source with the time beside each line, and the C function under it.

import { profileTab } from "../page/types.js";
import { code } from "../ui/code.js";
import { fill, h } from "../ui/dom.js";
import { formatCountOf, formatPercent } from "../ui/format.js";
import { Table } from "../ui/table.js";
import { legend, muted, swatch } from "../ui/widgets.js";
import { amountTitle, formatAmount, shareMeter } from "./amounts.js";
import { briefLibrary, calleeLinks, funcLabel, sourceOf, toFunction } from "./names.js";
import { fileRows, indexLines, lineOf, sourceRows } from "./source_rows.js";

/** @typedef {import("../model/types.js").Frame} Frame */
/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */
/** @typedef {import("./source_rows.js").SourceRow} SourceRow */

const BAR_COLOURS = [
  { color: "heat", title: "In Python" },
  { color: "heat-native", title: "In C" },
];

/**
 * @param {ProfilePage} page
 * @param {SourceRow} row
 */
function textCell(page, { kind, frame, call }) {
  if (kind === "function") return funcLabel(frame.func);
  const text = sourceOf(page, frame);
  const lack = frame.line ? "no source text" : "in this function, on lines that are not known";
  if (!call) return text ? code(text) : muted(lack);
  const share = formatPercent(call.samples, page.view.samples);
  const library = briefLibrary(call.callees.at(-1)?.library ?? "");
  return [
    h("code", { class: "code" }, text.slice(0, text.search(/\S|$/))),
    ...calleeLinks(page, call.callees, -1),
    h("span", { class: "muted" }, library && ` in ${library}`, ` · ${share}`),
  ];
}

/**
 * @param {ProfilePage} page
 * @param {HTMLElement} unit
 * @returns {import("../ui/table.js").Column<SourceRow>[]}
 */
function lineColumns(page, unit) {
  return [
    {
      id: "self",
      title: "Self",
      hint: "As the innermost Python, so with the C that the line calls",
      width: "0 0 96px",
      numeric: true,
      cell: ({ times }) => !!times?.self && shareMeter(page.view, times.self, times.native),
    },
    {
      id: "amount",
      title: unit,
      width: "0 0 74px",
      numeric: true,
      optional: true,
      cell: ({ times }) => !!times?.self && formatAmount(page.view, times.self, times.selfNs),
    },
    {
      id: "total",
      title: "Total",
      hint: "With the Python that the line calls",
      width: "0 0 76px",
      numeric: true,
      cell: ({ times }) => times && shareMeter(page.view, times.total),
    },
    {
      id: "line",
      title: "Line",
      width: "0 0 52px",
      numeric: true,
      cell: ({ kind, frame }) => kind === "line" && frame.line > 0 && frame.line,
    },
    { id: "text", title: "", width: "1 1 0", cell: (row) => textCell(page, row) },
  ];
}

class SourcePanel {
  /** @param {ProfilePage} page */
  constructor(page) {
    const { state, recording } = page;
    this.page = page;
    this.index = indexLines(recording);
    this.path = "";
    /** @type {string | undefined} The key of the line that is pointed out. */
    this.line = undefined;
    /** @type {Table<import("./source_rows.js").FileRow>} */
    this.files = new Table({
      label: "Files",
      columns: [
        {
          id: "name",
          title: "File",
          width: "1 1 0",
          cell: ({ path, hottest: { frame } }) =>
            h("span", { title: path }, swatch(frame.func.origin), frame.func.file),
        },
        {
          id: "self",
          title: "Self",
          width: "0 0 80px",
          numeric: true,
          cell: ({ self, native }) => self > 0 && shareMeter(page.view, self, native),
        },
      ],
      keyOf: ({ path }) => path,
      isSelected: ({ path }) => path === this.path,
      onPick: ({ path }) => state.set({ file: path, line: "" }),
      onMove: ({ path }) => state.set({ file: path, line: "" }, "replace"),
    });
    this.unit = h("span");
    /** @type {Table<SourceRow>} */
    this.lines = new Table({
      label: "Source",
      columns: lineColumns(page, this.unit),
      whenEmpty: "No line of Python to show.",
      keyOf: ({ key }) => key,
      classOf: ({ kind, afterGap }) => `source-${kind}${afterGap ? " after-gap" : ""}`,
      isSelected: ({ key }) => key === this.line,
      onPick: (row) => this.pick(row),
    });
    this.lines.element.dataset.main = "";
    this.title = h("div", { class: "bar chosen" });
    const panes = [
      h("div", { class: "pane" }, this.files.element),
      h("div", { class: "pane" }, this.title, this.lines.element),
    ];
    this.element = h("div", {}, h("div", { class: "split source" }, panes));
  }

  /** @param {SourceRow} row */
  pick({ kind, frame, call }) {
    const func = call ? call.callees.at(-1) : frame.func;
    if (kind === "line") this.page.state.set({ file: frame.path, line: lineOf(frame) }, "replace");
    else if (func && func.id >= 0) this.page.state.set(toFunction(func));
  }

  /**
   * The line that was asked for; or the hottest of the function that starts there, or of the file.
   * @param {SourceRow[]} rows
   */
  findLine(rows) {
    const asked = Number(this.page.state.get("line"));
    const lines = rows.filter(({ kind }) => kind === "line");
    const inFunction = lines.filter(({ frame }) => frame.func.line === asked);
    const heat = (/** @type {SourceRow} */ { times }) => (asked ? times?.total : times?.self) ?? 0;
    const hottest = (inFunction.length ? inFunction : lines)
      .sort((a, b) => heat(b) - heat(a))
      .at(0);
    return (lines.find(({ frame }) => lineOf(frame) === asked) ?? hottest)?.key;
  }

  show() {
    const { page } = this;
    const { state, view, search, recording } = page;
    const matches = (/** @type {Frame} */ frame) =>
      !search || search(frame.func.text) || search(sourceOf(page, frame));
    const found = search ? view.lines().filter(({ frame }) => matches(frame)) : view.lines();
    const files = fileRows(found);
    const asked = state.get("file");
    const isThere = search ? files.some(({ path }) => path === asked) : this.index.has(asked);
    this.path = isThere ? asked : (files.at(0)?.path ?? "");
    if (search) {
      const share = formatPercent(
        found.reduce((sum, { self }) => sum + self, 0),
        view.samples,
      );
      page.sayMatched(
        found.length ? `${share} in ${formatCountOf(found.length, "line")}` : "No match",
      );
    }
    const rows = sourceRows(
      view,
      Number(state.get("line")),
      [...(this.index.get(this.path)?.values() ?? [])].filter(matches),
    );
    this.line = this.findLine(rows);
    this.unit.textContent = amountTitle(view);
    fill(
      this.title,
      h("span", { class: "name", title: this.path }, rows.at(0)?.frame.func.file),
      h(
        "span",
        { class: "hint" },
        recording.source.size ? "Only lines that were sampled" : "This page holds no source text",
      ),
      rows.some(({ times }) => times?.native) && legend(BAR_COLOURS),
    );
    this.files.show(files, "", this.path);
    this.lines.show(rows, "", this.line);
  }
}

export const sourceTab = profileTab({
  id: "source",
  title: "Source",
  searches: true,
  needsSamples: true,
  explains: ["hot_line"],
  isOffered: ({ facts }) => facts.profile.knowsLines,
  create: (page) => new SourcePanel(page),
});
