// States and memory over time, in columns of a pixel. Only the lanes in sight are ever asked for.

import { once } from "../model/once.js";
import { STATE_COUNT } from "../model/types.js";

/** @typedef {import("../model/types.js").Recording} Recording */
/** @typedef {import("../page/selection.js").Range} Range */

class Bins {
  /** @param {Recording} recording */
  constructor(recording) {
    const { length, time, duration, thread, state } = recording.spans;
    const starts = new Uint32Array(recording.threads.length + 1);
    const order = new Uint32Array(length);
    this.recording = recording;
    /** A bit for each state that occurs. */
    this.states = 0;
    for (let span = 0; span < length; span++) {
      starts[thread[span] + 1]++;
      this.states |= 1 << state[span];
    }
    for (let index = 1; index < starts.length; index++) starts[index] += starts[index - 1];
    /** By thread. */
    this.spans = recording.threads.map((_, index) =>
      order.subarray(starts[index], starts[index + 1]),
    );
    for (let span = 0; span < length; span++) order[starts[thread[span]]++] = span;
    /** @type {Recording["memory"][]} By process. */
    this.readings = recording.processes.map(() => []);
    for (const reading of recording.memory) this.readings[reading.process]?.push(reading);
    /** By process, when it was last sampled. */
    this.ends = new Float64Array(recording.processes.length);
    for (const [index, { process }] of recording.threads.entries()) {
      const last = this.spans[index].at(-1);
      if (last === undefined) continue;
      this.ends[process] = Math.max(this.ends[process], time[last] + duration[last]);
    }
  }

  /**
   * `[column * STATE_COUNT + state]` is how many of the threads were in that state, on average.
   * @param {Iterable<number>} threads
   * @param {Range} range
   * @param {number} columns
   */
  ofStates(threads, { from, to }, columns) {
    const { time, duration, state } = this.recording.spans;
    const scale = columns / (to - from);
    // Samples are never quite a period apart. Left as they are, a busy thread would look like a comb.
    const jitter = this.recording.rateHz ? 1e9 / this.recording.rateHz : 0;
    const shares = new Float32Array(columns * STATE_COUNT);
    for (const thread of threads) {
      const spans = this.spans[thread];
      for (let i = 0, end = -Infinity; i < spans.length; i++) {
        const span = spans[i];
        const start = Math.abs(time[span] - end) < jitter ? end : time[span];
        end = time[span] + duration[span];
        const left = Math.max((start - from) * scale, 0);
        const right = Math.min((end - from) * scale, columns);
        if (!(left < right)) continue;
        for (let column = left | 0; column < right; column++) {
          const share = Math.min(right, column + 1) - Math.max(left, column);
          shares[column * STATE_COUNT + state[span]] += share;
        }
      }
    }
    return shares;
  }

  /**
   * The most bytes that each process had in each column, added up.
   * @param {Iterable<number>} processes
   * @param {Range} range
   * @param {number} columns
   */
  ofMemory(processes, { from, to }, columns) {
    const scale = columns / (to - from);
    const sums = new Float64Array(columns);
    for (const process of processes) {
      const readings = this.readings[process];
      if (!readings.length) continue;
      const most = new Float64Array(columns);
      for (const [index, { time, bytes }] of readings.entries()) {
        const end = readings[index + 1]?.time ?? Math.max(this.ends[process], time);
        const last = Math.min((end - from) * scale, columns - 1);
        for (let at = Math.max(Math.floor((time - from) * scale), 0); at <= last; at++) {
          most[at] = Math.max(most[at], bytes);
        }
      }
      for (let at = 0; at < columns; at++) sums[at] += most[at];
    }
    return sums;
  }

  /**
   * The span that has the most of the range.
   * @param {number} thread
   * @param {Range} range
   */
  spanIn(thread, { from, to }) {
    const { time, duration } = this.recording.spans;
    let [found, most] = [-1, 0];
    for (const span of this.spans[thread]) {
      const overlap = Math.min(time[span] + duration[span], to) - Math.max(time[span], from);
      if (overlap > most) [found, most] = [span, overlap];
    }
    return found;
  }
}

/** @param {Recording} recording */
export function binsOf(recording) {
  return once(recording, "bins", () => new Bins(recording));
}
