// The table of functions whose share changed.

import { h } from "../ui/dom.js";
import { formatCountOf, formatSeconds } from "../ui/format.js";
import { Table } from "../ui/table.js";
import { createChoice, createSwitch, muted } from "../ui/widgets.js";
import {
  colorOf,
  describeVerdict,
  formatGain,
  hasSeconds,
  isReal,
  secondsGained,
  signed,
  textOf,
} from "./changes.js";

/**
 * @typedef {object} Row
 * @property {import("./types.js").FunctionChange} func
 * @property {import("./types.js").Change} change
 * @property {number} reach Its points, from -1 to 1 of the largest.
 */
/** @typedef {import("../ui/table.js").Column<Row>} Column */

const MEASURES = [
  { id: "", title: "With callees" },
  { id: "self", title: "Own time" },
];

/**
 * A bar from the middle: to the right for growth.
 * @param {Row} row
 */
function changeBar({ func, change, reach }) {
  const style = {
    left: `${50 + 50 * Math.min(reach, 0)}%`,
    width: `${50 * Math.abs(reach)}%`,
    background: `var(--${colorOf(change, func.total)})`,
  };
  return h("span", { class: "diff-bar" }, h("i", { style }));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {(change: Row["change"]) => number} value
 * @param {(value: number, change: Row["change"]) => string} format
 * @returns {Column}
 */
function figure(id, title, value, format) {
  const cell = (/** @type {Row} */ { change }) => format(value(change), change);
  return { id, title, width: "0 0 84px", numeric: true, cell, sortBy: (row) => value(row.change) };
}

/** @param {number} value */
function percent(value) {
  return `${value.toFixed(1)}%`;
}

/** @type {Column[]} */
const SHARES = [
  {
    id: "function",
    title: "Function",
    width: "1 1 200px",
    sortBy: ({ func }) => func.name.toLowerCase(),
    cell: ({ func }) =>
      h(
        "span",
        { title: textOf(func) },
        h(func.kind === "python" ? "b" : "span", {}, func.name),
        muted(` ${func.file}`),
      ),
  },
  { ...figure("old", "Old", (change) => change.old.percent, percent), optional: true },
  { ...figure("new", "New", (change) => change.new.percent, percent), optional: true },
  {
    ...figure(
      "points",
      "Points",
      (change) => change.points,
      (points) => signed(points),
    ),
    hint: "The change in its share of the samples",
  },
  { id: "bar", title: "", width: "0 1 150px", optional: true, cell: changeBar },
  {
    ...figure(
      "noise",
      "Noise",
      (change) => change.noise,
      (noise) => `±${noise.toFixed(1)}`,
    ),
    hint: "The most points that chance explains",
    optional: true,
  },
];

/** @type {Column[]} */
const TIMES = [
  {
    ...figure("oldTime", "Old time", (change) => change.old.seconds ?? 0, formatSeconds),
    optional: true,
  },
  {
    ...figure("newTime", "New time", (change) => change.new.seconds ?? 0, formatSeconds),
    optional: true,
  },
  figure("time", "Change", secondsGained, (_, change) => formatGain(change)),
];

/** @type {Column} */
const VERDICT = {
  id: "verdict",
  title: "Verdict",
  width: "0 1 140px",
  cell: ({ func, change }) =>
    h("span", { class: !isReal(change) && "muted" }, describeVerdict(change, func.total)),
};

/**
 * Real changes first, and of those the largest; the user's own code before its like.
 * @param {import("./types.js").FunctionChange[]} functions
 * @param {"self" | "total"} measure
 * @returns {Row[]}
 */
function rowsOf(functions, measure) {
  const most = functions.reduce((size, func) => Math.max(size, Math.abs(func[measure].points)), 1);
  return functions
    .map((func) => ({ func, change: func[measure], reach: func[measure].points / most }))
    .filter(({ change }) => change.old.samples || change.new.samples)
    .sort(
      (a, b) =>
        Number(isReal(b.change)) - Number(isReal(a.change)) ||
        Math.abs(b.reach) - Math.abs(a.reach) ||
        Number(b.func.kind === "python") - Number(a.func.kind === "python"),
    );
}

/**
 * @param {import("../page/types.js").Page} page
 * @param {import("./types.js").Report} report
 */
export function createFunctions(page, report) {
  const { state } = page;
  const rows = { self: rowsOf(report.functions, "self"), total: rowsOf(report.functions, "total") };
  const isChosen = (/** @type {Row} */ { func }) => textOf(func) === state.get("fn");
  /** @type {Table<Row>} */
  const table = new Table({
    label: "Functions",
    columns: [...SHARES, ...(hasSeconds(report) ? TIMES : []), VERDICT],
    keyOf: ({ func }) => textOf(func),
    isSelected: isChosen,
    onSort: (sort) => state.set({ sort }, "replace"),
    onPick: (row) => state.set({ fn: isChosen(row) ? "" : textOf(row.func) }, "replace"),
  });
  const measure = createChoice("Measure", MEASURES, (id) => state.set({ of: id }, "replace"));
  const own = createSwitch("Only my code", "Leave out libraries and C", (on) =>
    state.set({ own: on ? "1" : "" }, "replace"),
  );
  const show = () => {
    const { search } = page;
    const isSelf = state.get("of") === "self";
    const onlyOwn = Boolean(state.get("own"));
    const shown = rows[isSelf ? "self" : "total"].filter(
      ({ func }) => (!onlyOwn || func.kind === "python") && (!search || search(textOf(func))),
    );
    measure.show(isSelf ? "self" : "");
    own.show(onlyOwn);
    table.show(shown, state.get("sort"));
    if (search) page.sayMatched(formatCountOf(shown.length, "function"));
  };
  const bar = h("div", { class: "bar" }, h("h2", {}, "Functions"), measure.element, own.element);
  return { element: h("section", { class: "pane diff-functions" }, bar, table.element), show };
}
