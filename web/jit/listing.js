// A trace's source lines, their operations and the machine code of each, side by side.

import { code } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { formatCount, formatCountOf, formatPercent } from "../ui/format.js";
import { meter, muted } from "../ui/widgets.js";
import { lineName, toTrace, traceName } from "./names.js";

/** @typedef {import("./types.js").Instruction} Instruction */
/** @typedef {import("./types.js").Op} Op */

/**
 * @typedef {object} Subject
 * @property {import("../page/state.js").State} state
 * @property {import("./types.js").JitLog} log
 * @property {number} trace
 * @property {import("./types.js").Listing} listing
 * @property {import("./types.js").StageName} stage
 */

const MERE_ADDRESS = /^(<\w+ object at 0x\w+>|<Guard0x\w+>|TargetToken\(\d+\))$/;
const ADDRESS_DIGITS = 5;
const ROW_HEIGHT = 18; // as in the style sheet
const MOST_BLOCK_OPS = 200; // so that what is out of sight need not be laid out

/**
 * Its address is filled in by `refreshLinks`, as it depends on the rest of the state.
 * @param {Subject} subject
 * @param {number} trace
 * @param {number} op
 */
function link({ log, trace: here }, trace, op) {
  const { role, entries } = log.traces[trace];
  const times = role === "bridge" && entries ? ` (${formatCountOf(entries, "time")})` : "";
  const name = traceName(log.traces[trace]);
  const text = trace === here && op >= 0 ? "↻ label" : `→ ${name}${times}`;
  return h("a", { class: "jit-link", "data-trace": trace, "data-to": op }, text);
}

/**
 * @param {HTMLElement} element
 * @param {Pick<Subject, "state" | "log">} subject
 */
export function refreshLinks(element, { state, log }) {
  for (const each of element.querySelectorAll("a")) {
    const { trace, to } = each.dataset;
    each.href = state.link(toTrace(log, Number(trace), { op: Number(to) }));
  }
}

/**
 * @param {Subject} subject
 * @param {Op} op
 */
function operation(subject, [, bytecode, result, name, args, descr, failArgs, trace, op]) {
  const family = /^(vec_)?guard_/.test(name)
    ? "guard"
    : /^(call|cond_call|new)/.test(name)
      ? "call"
      : "";
  const title = [bytecode, descr, failArgs && `if it fails, keeps ${failArgs}`].filter(Boolean);
  return h(
    "div",
    { class: "jit-operation", title: title.join("\n") },
    result && `${result} = `,
    h("b", { class: family && `jit-${family}` }, name),
    `(${args.replaceAll(",", ", ")})`,
    descr && !MERE_ADDRESS.test(descr) && muted(` ${descr}`),
    trace >= 0 && link(subject, trace, op),
  );
}

/**
 * @param {Subject} subject
 * @param {Instruction[]} instructions
 */
function machineCode(subject, instructions) {
  const rows = instructions.map(([, address, text, trace, op]) =>
    h(
      "div",
      { title: `0x${address}  ${text}` },
      muted(`${address.slice(-ADDRESS_DIGITS)}  `),
      text,
      trace >= 0 &&
        h(
          "span",
          { class: "muted" },
          `  ${op < 0 ? "" : "label in "}${traceName(subject.log.traces[trace])}`,
        ),
    ),
  );
  return h("div", { class: "jit-code" }, rows);
}

/**
 * @param {import("./types.js").Line} line
 * @param {string} driver
 */
function sourceCell(line, driver) {
  const name = h("div", { class: "jit-place" }, lineName(line, driver));
  return h("div", { class: "jit-source" }, line.source && code(line.source), name);
}

/**
 * @param {import("../ui/dom.js").Child} source
 * @param {HTMLElement[]} rows
 * @param {number} height A guess, in lines.
 * @param {number} [line]
 */
function block(source, rows, height, line) {
  const style = { "contain-intrinsic-height": `auto ${ROW_HEIGHT * Math.max(height, 2)}px` };
  return h("div", { class: "jit-block", "data-line": line, style }, source, h("div", {}, rows));
}

/**
 * Runs of operations that belong to one line and one pass.
 * @param {import("./types.js").Stage} stage
 */
function* runsOf({ ops, passes }) {
  const starts = new Set(passes.map(([first]) => first));
  for (let first = 0, end = 1; first < ops.length; first = end++) {
    const last = Math.min(first + MOST_BLOCK_OPS, ops.length);
    while (end < last && ops[end][0] === ops[first][0] && !starts.has(end)) end++;
    yield Array.from({ length: end - first }, (_, i) => first + i);
  }
}

/**
 * @param {string} text
 * @param {string} note
 */
function divider(text, note) {
  return h(
    "div",
    { class: "jit-divider" },
    h("b", {}, text),
    muted(` ${note}`),
  );
}

/** @param {Subject} subject */
export function createListing(subject) {
  const { log, listing, stage } = subject;
  const { ops, passes } = listing[stage];
  const hasCode = stage === "asm" && listing.code.length > 0;
  /** @type {Map<number, Instruction[]>} */
  const codeOf = new Map();
  for (const each of hasCode ? listing.code : []) {
    codeOf.get(each[0])?.push(each) ?? codeOf.set(each[0], [each]);
  }
  const row = (/** @type {number} */ index) =>
    h(
      "div",
      { class: "jit-row", "data-op": index },
      h("div", { class: "jit-cost" }),
      index < 0 ? h("div", { class: "jit-operation" }) : operation(subject, ops[index]),
      hasCode && machineCode(subject, codeOf.get(index) ?? []),
    );
  const heightOf = (/** @type {number[]} */ run) =>
    run.reduce((sum, index) => sum + (codeOf.get(index)?.length ?? 1), 0);
  const parts = [...runsOf(listing[stage])].flatMap((run) => {
    const line = ops[run[0]][0];
    const pass = passes.findIndex(([first]) => first === run[0]);
    const title = passes.length > 1 ? `Pass ${pass + 1} takes` : "Takes";
    const source = sourceCell(log.lines[line], log.traces[subject.trace].driver);
    return [
      pass >= 0 && divider(title, passes[pass][1].replaceAll(",", ", ") || "nothing"),
      block(source, run.map(row), heightOf(run), line),
    ];
  });
  const stubs = h(
    "div",
    { class: "jit-source muted" },
    "Slow paths, and the ways out of failed guards",
  );
  if (codeOf.has(-1)) parts.push(block(stubs, [row(-1)], heightOf([-1])));
  return h("div", { class: `jit-sheet${hasCode ? " has-code" : ""}` }, parts);
}

/**
 * Fills in the column of costs: samples if the log has any, and else how often each operation ran.
 * @param {HTMLElement} sheet
 * @param {Op[]} ops Of `asm`.
 * @param {import("./costs.js").Costs} costs
 * @param {number} trace
 */
export function showCosts(sheet, ops, costs, trace) {
  const samples = costs.weights && costs.samplesOfOps(trace);
  const counts = ops.map((op, index) => (samples ? (samples.get(index) ?? 0) : op[9]));
  const most = counts.reduce((a, b) => Math.max(a, b), 1);
  const cells = sheet.querySelectorAll(".jit-cost");
  counts.forEach((count, index) => {
    const text = samples ? formatPercent(count, costs.whole) : formatCount(count);
    const isNews = count && (samples || count !== counts[index - 1]);
    if (!isNews && !cells[index].firstChild) return;
    cells[index].replaceChildren(isNews ? meter(count / most, text) : "");
    const runs = ops[index][9] ? `ran at most ${formatCountOf(ops[index][9], "time")}` : "";
    const title = [samples && formatCountOf(count, "sample"), runs].filter(Boolean).join("; ");
    cells[index].setAttribute("title", title);
  });
  return counts.indexOf(most);
}
