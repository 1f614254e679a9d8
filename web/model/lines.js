/* The time of each line of Python. It follows src/profile/line_times.c. */
import { KIND } from "./types.js";

/** @typedef {import("./types.js").Frame} Frame */
/** @typedef {import("./types.js").LineRow} LineRow */

/**
 * Where lines are not known, each function is one.
 * @param {Frame} frame
 */
export function lineKey({ path, line, func }) {
  return line > 0 ? `${path}\n${line}` : `${path}\n\n${func.name}`;
}

/** Which line each stack is on. Lines are numbered from 1. */
export class LineIndex {
  /** @param {import("./shape.js").Shape} shape */
  constructor({ recording, shown }) {
    const { caller, frame } = recording.stacks;
    this.caller = caller;
    /** @type {Frame[]} Of the outermost function seen on the line. */
    this.frames = [];
    this.innermost = new Uint32Array(caller.length);
    this.inNative = new Uint8Array(caller.length);
    /** The line of a stack's last frame, unless a caller is on it too. */
    this.entered = new Uint32Array(caller.length);
    /** @type {Map<string, number>} */
    this.numbers = new Map();
    const byFrame = new Uint32Array(recording.frames.length);
    for (let stack = 1; stack < caller.length; stack++) {
      const last = recording.frames[frame[stack]];
      if (shown[stack] && last.kind === KIND.python) {
        byFrame[frame[stack]] ||= this.numberOf(last);
        this.innermost[stack] = this.entered[stack] = byFrame[frame[stack]];
      } else {
        this.innermost[stack] = this.innermost[caller[stack]];
        this.inNative[stack] =
          this.inNative[caller[stack]] | (last.kind === KIND.native ? shown[stack] : 0);
      }
    }
    this.forgetRecursion();
  }

  /** @param {Frame} frame */
  numberOf(frame) {
    const key = lineKey(frame);
    const number = this.numbers.get(key) ?? this.frames.push(frame);
    this.numbers.set(key, number);
    return number;
  }

  /** Depth first, to know whether a line is on the stack already. */
  forgetRecursion() {
    const { caller, entered } = this;
    const firstCallee = new Uint32Array(caller.length);
    const nextSibling = new Uint32Array(caller.length);
    for (let stack = 1; stack < caller.length; stack++) {
      nextSibling[stack] = firstCallee[caller[stack]];
      firstCallee[caller[stack]] = stack;
    }
    const isOnStack = new Uint8Array(this.frames.length + 1);
    for (let at = firstCallee[0]; at;) {
      if (isOnStack[entered[at]]) entered[at] = 0;
      isOnStack[entered[at]] = 1;
      let next = firstCallee[at];
      for (; !next && at; at = caller[at]) {
        isOnStack[entered[at]] = 0;
        next = nextSibling[at];
      }
      at = next;
    }
  }

  /**
   * One for each line, in the order of their numbers, without `calls`.
   * @param {import("./ledger.js").Weights} weights
   * @returns {LineRow[]}
   */
  rows({ samples, ns }) {
    /** @type {LineRow[]} */
    const rows = this.frames.map((frame) => {
      return { frame, self: 0, native: 0, total: 0, selfNs: 0, totalNs: 0, calls: [] };
    });
    const total = samples.slice();
    const totalNs = ns.slice();
    for (let stack = total.length - 1; stack > 0; stack--) {
      if (!total[stack] && !totalNs[stack]) continue;
      total[this.caller[stack]] += total[stack];
      totalNs[this.caller[stack]] += totalNs[stack];
      if (!this.innermost[stack]) continue;
      const row = rows[this.innermost[stack] - 1];
      row.self += samples[stack];
      row.selfNs += ns[stack];
      row.native += this.inNative[stack] * samples[stack];
      if (!this.entered[stack]) continue;
      row.total += total[stack];
      row.totalNs += totalNs[stack];
    }
    return rows;
  }
}
