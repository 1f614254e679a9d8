// The three ways into a log: traces by cost, the tree of bridges, and source lines by cost.

import { code } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { formatCount, formatCountOf, formatPercent } from "../ui/format.js";
import { Table } from "../ui/table.js";
import { meter, muted } from "../ui/widgets.js";
import { lineName, toTrace, traceName } from "./names.js";
import { MEASURES } from "./types.js";

/** @typedef {import("./types.js").JitLog} JitLog */
/** @typedef {import("./costs.js").Costs} Costs */
/** @typedef {{index: number, cost: number, whole: number, depth: number}} Row */
/** @typedef {import("../ui/table.js").Column<Row>} Column */

const DEEPEST_INDENT = 12;

/**
 * @param {string} id
 * @param {string} title
 * @param {string} hint
 * @param {(index: number) => number} count
 * @returns {Column}
 */
function countColumn(id, title, hint, count) {
  const sortBy = (/** @type {Row} */ { index }) => count(index);
  const cell = (/** @type {Row} */ row) => formatCount(sortBy(row));
  return {
    id,
    title,
    hint,
    width: `0 0 ${id === "runs" ? 104 : 70}px`,
    numeric: true,
    optional: true,
    sortBy,
    cell,
  };
}

/**
 * @param {JitLog} log
 * @returns {Column}
 */
function costColumn(log) {
  return {
    id: "cost",
    ...MEASURES[log.measure],
    width: "0 0 92px",
    numeric: true,
    sortBy: ({ cost }) => cost,
    cell: ({ cost, whole }) =>
      h(
        "span",
        { title: formatCount(cost) },
        meter(cost / whole, cost ? formatPercent(cost, whole) : "–"),
      ),
  };
}

/**
 * None if the page has no source.
 * @param {JitLog} log
 * @param {(row: Row) => import("./types.js").Line} lineOf
 * @returns {Column[]}
 */
function sourceColumn({ lines }, lineOf) {
  const cell = (/** @type {Row} */ row) => code(lineOf(row).source);
  const column = { id: "source", title: "Source", width: "2 2 240px", cell };
  return lines.some(({ source }) => source) ? [column] : [];
}

/**
 * @param {import("./types.js").Trace} trace
 * @param {number} depth
 */
function traceCell(trace, depth) {
  const indent = `${14 * Math.min(Math.max(depth - 1, 0), DEEPEST_INDENT)}px`;
  return h(
    "span",
    { style: { "padding-left": indent } },
    depth > 0 && muted(depth > DEEPEST_INDENT ? `${depth} └ ` : "└ "),
    traceName(trace),
    Boolean(trace.aborted) && h("span", { class: "tag" }, "aborted"),
  );
}

/**
 * @param {JitLog} log
 * @param {boolean} isTree
 * @returns {Column[]}
 */
function traceColumns(log, isTree) {
  const { traces, lines } = log;
  const origin = (/** @type {Row} */ { index }) => lines[traces[index].line];
  const runs = countColumn(
    "runs",
    "Runs",
    "How often its hottest part ran",
    (i) => traces[i].hotness,
  );
  return [
    { ...costColumn(log), ...(isTree && { hint: "With all the bridges beneath it" }) },
    {
      id: "trace",
      title: "Trace",
      width: isTree ? "1 1 200px" : "0 1 140px",
      sortBy: ({ index }) => index,
      cell: ({ index, depth }) => traceCell(traces[index], depth),
    },
    {
      id: "start",
      title: "Starts at",
      width: "1 1 200px",
      sortBy: (row) => origin(row).scope,
      cell: (row) => lineName(origin(row), traces[row.index].driver),
    },
    ...sourceColumn(log, origin).map((column) => ({ ...column, optional: true })),
    {
      id: "guard",
      title: "Failed guard",
      width: "0 1 130px",
      optional: true,
      sortBy: ({ index }) => traces[index].guard,
      cell: ({ index }) => muted(traces[index].guard),
    },
    ...(log.hasCounters ? [runs] : []),
    countColumn("ops", "Ops", "Operations given to the assembler", (i) => traces[i].ops),
  ];
}

/**
 * @param {JitLog} log
 * @returns {Column[]}
 */
function lineColumns(log) {
  const { lines } = log;
  return [
    costColumn(log),
    {
      id: "where",
      title: "Line",
      width: "1 1 200px",
      sortBy: ({ index }) => `${lines[index].file}\n${String(lines[index].line).padStart(10)}`,
      cell: ({ index }) => lineName(lines[index]),
    },
    ...sourceColumn(log, ({ index }) => lines[index]),
    countColumn("ops", "Ops", "Operations compiled for it, in all traces", (i) => lines[i].ops),
    countColumn("guards", "Guards", "The guards among those", (i) => lines[i].guards),
    countColumn(
      "bridges",
      "Bridges",
      "Bridges that leave from its guards",
      (i) => lines[i].bridges,
    ),
  ];
}

/**
 * Each trace that is wanted, under those that lead to it; the dearest branch first.
 * @param {Costs} costs
 * @param {boolean[]} wanted
 * @returns {Row[]}
 */
function treeRows({ log, withBridges, whole }, wanted) {
  const isShown = [...wanted];
  /** @type {number[][]} The roots come first. */
  const children = Array.from({ length: log.traces.length + 1 }, () => []);
  for (let index = log.traces.length - 1; index >= 0; index--) {
    const { parent } = log.traces[index];
    if (!isShown[index]) continue;
    if (parent >= 0) isShown[parent] = true;
    children[parent + 1].push(index);
  }
  const rows = [];
  const pending = [{ index: -1, depth: -1 }];
  for (let next; (next = pending.pop());) {
    const { index, depth } = next;
    if (index >= 0) rows.push({ index, depth, cost: withBridges[index], whole });
    for (const child of children[index + 1].sort((a, b) => withBridges[a] - withBridges[b])) {
      pending.push({ index: child, depth: depth + 1 });
    }
  }
  return rows;
}

/**
 * @param {Float64Array} costs
 * @param {number} whole
 * @param {boolean[]} wanted
 */
function flatRows(costs, whole, wanted) {
  return wanted.flatMap((is, index) =>
    is ? [{ index, cost: costs[index], whole, depth: 0 }] : [],
  );
}

/** @param {import("./types.js").Line} line */
function searchText({ scope, file, line, source }) {
  return `${scope} (${file}:${line}) ${source}`;
}

/**
 * @param {import("../page/types.js").Page} page
 * @param {JitLog} log
 * @param {string} kind "tree", "lines", or "" for traces by cost.
 */
export function createList(page, log, kind) {
  const { state } = page;
  const { traces, lines } = log;
  const isOfLines = kind === "lines";
  let chosen = -1;
  const open = (/** @type {Row} */ { index }) =>
    isOfLines ? toTrace(log, lines[index].trace, { at: index }) : toTrace(log, index);
  /** @type {Table<Row>} */
  const table = new Table({
    label: isOfLines ? "Compiled lines" : "Traces",
    columns: isOfLines ? lineColumns(log) : traceColumns(log, kind === "tree"),
    keyOf: ({ index }) => index,
    isSelected: ({ index }) => index === chosen,
    onSort: kind === "tree" ? undefined : (order) => state.set({ order }, "replace"),
    onPick: (row) => state.set(open(row), "push"),
    onMove: (row) => state.set(open(row), "replace"),
  });
  /**
   * @param {Costs} costs
   * @param {number} trace The one that is open.
   */
  const show = (costs, trace) => {
    const search = page.search ?? (() => true);
    const wanted = isOfLines
      ? lines.map((line) => line.trace >= 0 && search(searchText(line)))
      : traces.map(
          (each) =>
            Boolean(each.picked) &&
            (search(traceName(each)) || search(`${searchText(lines[each.line])} ${each.guard}`)),
        );
    const own = isOfLines ? costs.lines : costs.traces;
    const rows = kind === "tree" ? treeRows(costs, wanted) : flatRows(own, costs.whole, wanted);
    chosen = isOfLines ? Number(state.get("at") || -1) : trace;
    table.show(rows, kind === "tree" ? "" : state.get("order") || "-cost", chosen);
    if (!page.search) return;
    const cost = own.reduce((sum, each, index) => sum + (wanted[index] ? each : 0), 0);
    const count = formatCountOf(wanted.filter(Boolean).length, isOfLines ? "line" : "trace");
    page.sayMatched(`${count}, ${formatPercent(cost, costs.whole)}`);
  };
  return { element: table.element, show };
}
