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
    /** The same, but only for a stack that has C under that line. */
    this.aboveNative = new Uint32Array(caller.length);
    /** The line of a stack's last frame, unless a caller is on it too. */
    this.entered = new Uint32Array(caller.length);
    /** By stack. It is kept, as fresh memory of this size costs more than the sums in it do. */
    this.room = new Float64Array(caller.length);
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
        const isNative = shown[stack] && last.kind === KIND.native;
        this.aboveNative[stack] = (isNative ? this.innermost : this.aboveNative)[caller[stack]];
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
   * @param {Uint32Array} lines By stack.
   * @param {Float64Array} weights Likewise.
   */
  sumByLine(lines, weights) {
    const sums = new Float64Array(this.frames.length + 1);
    for (let stack = 1; stack < lines.length; stack++) sums[lines[stack]] += weights[stack];
    return sums;
  }

  /**
   * By line, the weight of the stacks that have it anywhere.
   * @param {Float64Array} weights By stack. Each gets its callees' added.
   */
  sumWithCallees(weights) {
    const { caller } = this;
    for (let at = caller.length - 1; at > 0; at--) weights[caller[at]] += weights[at];
    return this.sumByLine(this.entered, weights);
  }

  /**
   * One for each line that has samples, in the order of their numbers.
   * @param {Float64Array} samples By stack.
   * @param {(room: Float64Array) => void} writeNs Likewise.
   */
  rows(samples, writeNs) {
    const { room } = this;
    const self = this.sumByLine(this.innermost, samples);
    const native = this.sumByLine(this.aboveNative, samples);
    room.set(samples);
    const total = this.sumWithCallees(room);
    writeNs(room);
    const selfNs = this.sumByLine(this.innermost, room);
    /** @type {LineRow[]} */
    const rows = [];
    for (let line = 1; line <= this.frames.length; line++) {
      if (!total[line]) continue;
      rows.push({
        frame: this.frames[line - 1],
        self: self[line],
        native: native[line],
        total: total[line],
        selfNs: selfNs[line],
      });
    }
    return rows;
  }
}
