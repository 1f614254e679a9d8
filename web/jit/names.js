// How traces and lines are named, and how the URL points at them.

import { h } from "../ui/dom.js";
import { muted } from "../ui/widgets.js";

/** @typedef {import("./types.js").JitLog} JitLog */

/** @param {import("./types.js").Trace} trace */
export function traceName({ role, id }) {
  return `${role} ${id}`;
}

/** @param {import("./types.js").Line} line */
function placeOf({ file, line }) {
  return file ? `${file.slice(file.lastIndexOf("/") + 1)}:${line}` : "";
}

/**
 * @param {import("./types.js").Line} line
 * @param {string} [otherwise] For code that is not Python.
 */
export function lineName(line, otherwise = "") {
  const title = line.file ? `${line.scope} (${line.file}:${line.line})` : undefined;
  const place = muted(` ${placeOf(line)}`);
  return h("span", { title }, line.scope || otherwise, place);
}

/**
 * @param {JitLog} log
 * @param {number} trace
 * @param {{op?: number, at?: number}} [mark] An operation of `asm`, or a line.
 * @returns {import("../page/state.js").Changes}
 */
export function toTrace(log, trace, { op = -1, at = -1 } = {}) {
  const changes = { trace: log.traces[trace].id, op: op < 0 ? "" : op, at: at < 0 ? "" : at };
  return op < 0 ? changes : { ...changes, stage: "" };
}
