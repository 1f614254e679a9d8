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
   * One for each line, in the order of their numbers.
   * @param {Float64Array} samples By stack.
   * @param {Float64Array} ns Likewise.
   * @returns {LineRow[]}
   */
  rows(samples, ns) {
    const { caller, innermost, inNative, entered } = this;
    const columns = [0, 1, 2, 3, 4].map(() => new Float64Array(this.frames.length + 1));
    const [self, selfNs, native, total, totalNs] = columns;
    const beneath = samples.slice();
    const beneathNs = ns.slice();
    for (let stack = beneath.length - 1; stack > 0; stack--) {
      beneath[caller[stack]] += beneath[stack];
      beneathNs[caller[stack]] += beneathNs[stack];
      self[innermost[stack]] += samples[stack];
      selfNs[innermost[stack]] += ns[stack];
      native[innermost[stack]] += inNative[stack] * samples[stack];
      total[entered[stack]] += beneath[stack];
      totalNs[entered[stack]] += beneathNs[stack];
    }
    return this.frames.map((frame, index) => ({
      frame,
      self: self[index + 1],
      native: native[index + 1],
      total: total[index + 1],
      selfNs: selfNs[index + 1],
      totalNs: totalNs[index + 1],
    }));
  }
}
