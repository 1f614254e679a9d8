// What each trace, line and operation costs, in the samples that the page's filters leave.

/** @typedef {import("./types.js").JitLog} JitLog */

export class Costs {
  /**
   * @param {JitLog} log
   * @param {import("../model/view.js").View | null} view
   */
  constructor(log, view) {
    this.log = log;
    this.view = view;
    this.weights = log.measure === "samples" ? view?.weights : undefined;
    this.traces = Float64Array.from(log.traces, ({ cost }) => (this.weights ? 0 : cost));
    this.lines = Float64Array.from(log.lines, ({ cost }) => (this.weights ? 0 : cost));
    for (const [stack, trace, , line] of log.hits) {
      this.traces[trace] += this.weights?.[stack] ?? 0;
      this.lines[line] += log.traces[trace].picked * (this.weights?.[stack] ?? 0);
    }
    this.compiled = this.traces.reduce((sum, cost) => sum + cost, 0);
    /** What shares are of. */
    this.whole = this.weights && view ? view.samples : this.compiled;
    this.withBridges = this.traces.slice();
    for (let index = log.traces.length - 1; index >= 0; index--) {
      const { parent } = log.traces[index];
      if (parent >= 0) this.withBridges[parent] += this.withBridges[index];
    }
  }

  /**
   * By operation of `asm`; -1 stands for the prologue.
   * @param {number} index
   */
  samplesOfOps(index) {
    /** @type {Map<number, number>} */
    const samples = new Map();
    for (const [stack, trace, op] of this.log.hits) {
      if (trace === index) samples.set(op, (samples.get(op) ?? 0) + (this.weights?.[stack] ?? 0));
    }
    return samples;
  }
}
