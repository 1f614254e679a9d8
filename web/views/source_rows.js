// The rows of the Source tab. A recording has only the lines that were hit, so they are grouped by
// function, and gaps are marked. Time whose line is not known, as in a JIT's code, gets one row.

import { lineKey } from "../model/lines.js";
import { KIND } from "../model/types.js";

/** @typedef {import("../model/types.js").Frame} Frame */
/** @typedef {import("../model/types.js").LineRow} LineRow */
/** @typedef {import("../model/view.js").View} View */
/** @typedef {{path: string, hottest: LineRow, self: number, native: number}} FileRow */

/**
 * @typedef {object} SourceRow
 * @property {"function" | "line" | "call"} kind
 * @property {string} key
 * @property {Frame} frame
 * @property {LineRow} [times] Of a line that the selection has.
 * @property {boolean} [afterGap]
 * @property {import("../model/types.js").HotPath} [call]
 */

/** Of the file's hottest line. */
const LEAST_CALL_SHARE = 0.05;

/**
 * Its line, or else its function's first.
 * @param {Frame} frame
 */
export function lineOf({ line, func }) {
  return line || func.line;
}

/**
 * By path and line, a frame that is there: whatever the selection, so that a link finds its line.
 * @param {import("../model/types.js").Recording} recording
 */
export function indexLines({ frames }) {
  /** @type {Map<string, Map<string, Frame>>} */
  const files = new Map();
  for (const frame of frames) {
    if (frame.kind !== KIND.python || !frame.path) continue;
    const lines = files.get(frame.path) ?? new Map();
    if (!lines.has(lineKey(frame))) lines.set(lineKey(frame), frame);
    files.set(frame.path, lines);
  }
  return files;
}

/** @type {(a: LineRow, b: LineRow) => number} */
const hottestFirst = (a, b) => b.self - a.self || b.total - a.total;

/**
 * The user's own first, and then by their own time.
 * @param {LineRow[]} lines
 */
export function fileRows(lines) {
  /** @type {Map<string, FileRow>} */
  const files = new Map();
  for (const line of lines) {
    const { path } = line.frame;
    if (!path) continue;
    let file = files.get(path);
    if (!file) files.set(path, (file = { path, hottest: line, self: 0, native: 0 }));
    if (hottestFirst(line, file.hottest) < 0) file.hottest = line;
    file.self += line.self;
    file.native += line.native;
  }
  const isOwn = (/** @type {FileRow} */ file) =>
    Number(file.hottest.frame.func.origin === "python");
  return [...files.values()].sort(
    (a, b) => isOwn(b) - isOwn(a) || b.self - a.self || hottestFirst(a.hottest, b.hottest),
  );
}

/**
 * @param {View} view
 * @param {number} asked A line that gets its calls however little it weighs.
 * @param {Frame[]} frames One for each line to show, all of one file.
 * @returns {SourceRow[]}
 */
export function sourceRows(view, asked, frames) {
  const inFile = view.lines().filter(({ frame }) => frame.path === frames[0]?.path);
  const byLine = new Map(inFile.map((row) => [lineKey(row.frame), row]));
  const least = inFile.reduce((most, { self }) => Math.max(most, self), 0) * LEAST_CALL_SHARE;
  /** @type {SourceRow[]} */
  const rows = [];
  /** @type {Frame | undefined} */
  let before;
  for (const known of frames.sort((a, b) => lineOf(a) - lineOf(b) || a.line - b.line)) {
    const key = lineKey(known);
    const times = byLine.get(key);
    const frame = times?.frame ?? known;
    const goesOn = before?.func === frame.func;
    if (!goesOn) rows.push({ kind: "function", key: `function ${key}`, frame });
    rows.push({
      kind: "line",
      key,
      frame,
      times,
      afterGap: goesOn && before?.line !== frame.line - 1,
    });
    for (const [index, call] of view.callsIn(frame.path).get(key)?.entries() ?? []) {
      if (call.samples < least && lineOf(frame) !== asked) continue;
      rows.push({ kind: "call", key: `${key} ${index}`, frame, call });
    }
    before = frame;
  }
  return rows;
}
