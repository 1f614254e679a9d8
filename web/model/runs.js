/* The spans in order of stack. Every new selection passes over them all, and adding up runs takes a
 * fraction of the time that adding each to its stack's place in memory does. */
import { STATE_COUNT } from "./types.js";

/** @typedef {import("./types.js").Recording} Recording */
/** @typedef {{from: number, to: number}} Range */

/**
 * @template {Float64Array | Uint32Array} Column
 * @param {Column} column
 * @param {Uint32Array} order
 * @param {Column} result
 */
function gathered(column, order, result) {
  for (let i = 0; i < order.length; i++) result[i] = column[order[i]];
  return result;
}

/**
 * @param {Uint32Array} stacks By span.
 * @param {Uint32Array} starts Filled in.
 */
function orderByStack(stacks, starts) {
  const order = new Uint32Array(stacks.length);
  for (let i = 0; i < stacks.length; i++) starts[stacks[i]]++;
  for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
  for (let i = stacks.length - 1; i >= 0; i--) order[--starts[stacks[i]]] = i;
  return order;
}

/** @param {import("./types.js").Spans} spans */
function pairsOf({ length, thread, state }) {
  const pairs = new Uint32Array(length);
  for (let i = 0; i < length; i++) pairs[i] = thread[i] * STATE_COUNT + state[i];
  return pairs;
}

class Runs {
  /** @param {Recording} recording */
  constructor({ spans, stacks }) {
    /** Stack s has the spans from `starts[s]` to just before `starts[s + 1]`. */
    this.starts = new Uint32Array(stacks.caller.length + 1);
    const order = orderByStack(spans.stack, this.starts);
    this.time = gathered(spans.time, order, new Float64Array(spans.length));
    this.duration = gathered(spans.duration, order, new Float64Array(spans.length));
    this.count = gathered(spans.count, order, new Uint32Array(spans.length));
    /** `thread * STATE_COUNT + state` */
    this.pair = gathered(pairsOf(spans), order, order);
  }

  /**
   * They are counted up to each end of the range, so that ranges which meet lose and double none.
   * @param {number} span
   * @param {Range} range
   */
  samplesIn(span, { from, to }) {
    const start = this.time[span];
    const length = this.duration[span];
    const count = this.count[span];
    if (start >= to || start + length < from) return 0;
    if (start >= from && start + length <= to) return count;
    const first = Math.max(from - start, 0);
    const last = Math.min(to - start, length);
    return Math.round((count * last) / length) - Math.round((count * first) / length);
  }

  /**
   * @param {number} span
   * @param {Range} range
   */
  nsIn(span, { from, to }) {
    const start = this.time[span];
    return Math.max(Math.min(start + this.duration[span], to) - Math.max(start, from), 0);
  }

  /**
   * @param {Range} range
   * @param {Uint8Array} counted By pair. It multiplies, as no processor could predict a branch.
   * @param {import("./weights.js").Weights} sums By stack.
   */
  addUp(range, counted, sums) {
    const { starts, time, duration, count, pair } = this;
    const { from, to } = range;
    for (let stack = 0, i = 0; stack < starts.length - 1; stack++) {
      const last = starts[stack + 1];
      if (i === last) continue;
      let samples = 0;
      let ns = 0;
      for (; i < last; i++) {
        const start = time[i];
        const end = start + duration[i];
        if (start >= to || end < from) continue;
        const isInside = start >= from && end <= to;
        samples += counted[pair[i]] * (isInside ? count[i] : this.samplesIn(i, range));
        ns += counted[pair[i]] * (isInside ? duration[i] : this.nsIn(i, range));
      }
      sums.samples[stack] = samples;
      sums.ns[stack] = ns;
    }
    return sums;
  }
}

/** @type {WeakMap<Recording, Runs>} */
const kept = new WeakMap();

/** @param {Recording} recording */
export function runsOf(recording) {
  const runs = kept.get(recording) ?? new Runs(recording);
  kept.set(recording, runs);
  return runs;
}
