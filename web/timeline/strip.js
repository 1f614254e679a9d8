// The whole recording in one strip above every view: how many threads were in each state.

import { STATE, STATE_COUNT } from "../model/types.js";
import { encodeThreads } from "../page/selection.js";
import { fill, h, onNewWidth } from "../ui/dom.js";
import { formatBytes, formatMoment } from "../ui/format.js";
import { tooltipFigures } from "../ui/tooltip.js";
import { legend, swatch } from "../ui/widgets.js";
import { axisMarks } from "./axis.js";
import { binsOf } from "./bins.js";
import { Brush } from "./brush.js";
import { inDevicePixels, paintMemory, paintStates } from "./paint.js";
import { looksOf } from "./states.js";

// As in the style sheet.
const HEIGHT = 32;
const MEMORY_HEIGHT = 22;

/**
 * Blocked threads set no scale, or a thousand sleepers would hide the one that runs.
 * @param {Float32Array} shares
 * @param {number} threads A late sample may overlap its thread's next.
 */
function mostAwake(shares, threads) {
  let most = 1;
  for (let at = 0; at < shares.length; at += STATE_COUNT) {
    let awake = 0;
    for (let state = 0; state < STATE_COUNT; state++) {
      if (state !== STATE.blocked) awake += shares[at + state];
    }
    most = Math.max(most, awake);
  }
  return Math.min(Math.round(most), threads);
}

export class Strip {
  /** @param {import("../page/types.js").ProfilePage} page */
  constructor(page) {
    const { recording } = page;
    this.page = page;
    this.bins = binsOf(recording);
    this.looks = looksOf(page.facts.profile).filter(({ state }) => this.bins.states & (1 << state));
    this.whole = { from: 0, to: recording.length };
    /** What the picture depends on. */
    this.painted = "";
    this.shares = new Float32Array();
    /** @type {Map<number, Float32Array>} By thread, if it has more spans than that has numbers. */
    this.busyShares = new Map();
    this.bytes = new Float64Array();
    this.canvas = h("canvas");
    this.memory = h("canvas", { class: "strip-memory", hidden: !recording.memory.length });
    this.axis = h("div", { class: "axis", "aria-hidden": "true" });
    this.brush = new Brush(page, (pixel) => this.describe(pixel));
    Object.assign(this.brush.element, {
      tabIndex: 0,
      role: "application",
      ariaLabel:
        "Strip of time. Plus and minus set the length of the range, and arrow keys move it.",
    });
    const memory = recording.memory.length ? [{ color: "memory", title: "Memory" }] : [];
    const hint = h("span", { class: "hint" }, "Drag to count only part of the time");
    this.element = h(
      "div",
      { class: "strip" },
      h("div", { class: "strip-picture" }, this.axis, this.canvas, this.memory, this.brush.element),
      h("div", { class: "strip-notes" }, hint, legend([...this.looks, ...memory])),
    );
    onNewWidth(this.element, () => this.show());
  }

  /** @param {import("../page/selection.js").Range} pixel */
  describe({ from, to }) {
    const { width } = this.canvas;
    const column = Math.min(Math.floor((from * width) / this.whole.to), width - 1);
    const rows = this.looks.flatMap(({ state, color, title }) => {
      const threads = this.shares[column * STATE_COUNT + state];
      const count = `${Number(threads.toFixed(2))} ${Math.abs(threads - 1) < 0.005 ? "thread" : "threads"}`;
      return threads >= 0.005 ? [[h("span", {}, swatch(color), title), count]] : [];
    });
    if (this.bytes[column]) {
      rows.push([h("span", {}, swatch("memory"), "Memory"), formatBytes(this.bytes[column])]);
    }
    return [h("b", {}, formatMoment(from / 1e9, (to - from) / 1e9)), tooltipFigures(rows)];
  }

  /**
   * @param {number[]} threads
   * @param {number} columns
   */
  addUp(threads, columns) {
    const { bins, whole, busyShares } = this;
    const isBusy = (/** @type {number} */ thread) =>
      bins.spans[thread].length > columns * STATE_COUNT;
    const others = threads.filter((thread) => !isBusy(thread));
    const sums = bins.ofStates(others, whole, columns);
    for (const thread of threads.filter(isBusy)) {
      let shares = busyShares.get(thread);
      if (shares?.length !== sums.length) shares = bins.ofStates([thread], whole, columns);
      busyShares.set(thread, shares);
      for (let at = 0; at < sums.length; at++) sums[at] += shares[at];
    }
    return sums;
  }

  /** @param {number} width */
  paint(width) {
    const { canvas, bins, whole } = this;
    const { recording, view } = this.page;
    const threads = [...(view.selection.threads ?? recording.threads.keys())];
    const processes = new Set(threads.map((thread) => recording.threads[thread].process));
    canvas.width = this.memory.width = inDevicePixels(width);
    this.memory.height = inDevicePixels(MEMORY_HEIGHT);
    canvas.height = inDevicePixels(HEIGHT);
    this.shares = this.addUp(threads, canvas.width);
    this.bytes = bins.ofMemory(processes, whole, canvas.width);
    paintStates(canvas, this.looks, this.shares, mostAwake(this.shares, threads.length));
    paintMemory(this.memory, this.bytes, Math.max(...this.bytes));
    fill(this.axis, axisMarks(whole, width));
  }

  show() {
    const width = this.axis.clientWidth;
    const threads = encodeThreads(this.page.view.selection.threads ?? []);
    const wanted = [
      width,
      devicePixelRatio,
      document.documentElement.dataset.theme,
      threads,
    ].join();
    if (wanted !== this.painted) this.paint(width);
    this.painted = wanted;
    this.brush.show(this.whole);
  }
}
