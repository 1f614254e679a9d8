// The flame graph of both profiles. A frame is as wide as the mean of its two shares.

import { h, themeValue } from "../ui/dom.js";
import { Flame } from "../ui/flame.js";
import { decodePath, encodePath } from "../ui/flame_layout.js";
import { formatCount, formatSeconds } from "../ui/format.js";
import { tooltipFigures } from "../ui/tooltip.js";
import { legend, muted } from "../ui/widgets.js";
import {
  colorOf,
  describeVerdict,
  formatGain,
  hasSeconds,
  isReal,
  signed,
  textOf,
} from "./changes.js";
import { VERDICTS } from "./types.js";

/** @typedef {import("./types.js").Diff} Diff */
/** @typedef {{index: number, label: number, total: number, self: number}} Frame */

const LEGEND = [
  { color: "appeared", title: "appeared" },
  { color: "grew", title: "grew" },
  { color: "marker", title: "no real change" },
  { color: "shrank", title: "shrank" },
  { color: "vanished", title: "vanished" },
];

/**
 * @param {Diff} diff
 * @param {Frame} frame
 * @returns {import("./types.js").Change}
 */
function changeOf({ nodes, report }, { index }) {
  const [oldSamples, newSamples, oldSeconds, newSeconds, noise, verdict] = nodes[index].slice(4);
  const [before, after] = [oldSamples / report.old.samples, newSamples / report.new.samples];
  return {
    old: { samples: oldSamples, seconds: oldSeconds, percent: 100 * before },
    new: { samples: newSamples, seconds: newSeconds, percent: 100 * after },
    points: 100 * (after - before),
    noise,
    verdict: VERDICTS[verdict],
  };
}

/**
 * @param {Diff} diff
 * @returns {import("../ui/flame_layout.js").FlameTree<Frame>}
 */
function treeOf({ nodes }) {
  const frameAt = (/** @type {number} */ index) => {
    const [label, , total, self] = nodes[index];
    return { index, label, total, self };
  };
  return {
    root: frameAt(0),
    children({ index }, least) {
      const frames = [];
      for (let child = index + 1; child < index + nodes[index][1]; child += nodes[child][1]) {
        if (nodes[child][2] >= Math.max(least, 1)) frames.push(frameAt(child));
      }
      return frames.sort((a, b) => b.total - a.total);
    },
  };
}

/**
 * @param {Diff} diff
 * @param {Frame} frame
 */
function tooltipOf(diff, frame) {
  const change = changeOf(diff, frame);
  const { name, file } = diff.labels[frame.label];
  const sides = [change.old, change.new];
  const rows = [
    ["", "old", "new", "change"],
    ["share", ...sides.map(({ percent }) => `${percent.toFixed(1)}%`), signed(change.points)],
    ["time", ...sides.map(({ seconds }) => formatSeconds(seconds ?? 0)), formatGain(change)],
    ["samples", ...sides.map(({ samples }) => formatCount(samples)), ""],
  ];
  const verdict = `${describeVerdict(change)}; chance explains ±${change.noise.toFixed(1)} points`;
  return [
    h("div", {}, h("b", {}, name), " ", muted(file)),
    tooltipFigures(rows.filter(([title]) => title !== "time" || hasSeconds(diff.report))),
    frame.index > 0 && h("div", { class: "muted" }, verdict),
  ];
}

/**
 * @param {import("../page/types.js").Page} page
 * @param {Diff} diff
 */
export function createGraph(page, diff) {
  const { state } = page;
  const tree = treeOf(diff);
  /** @type {Flame<Frame>} */
  const flame = new Flame((path) => state.set({ zoom: encodePath(path) }, "push"));
  const hint = muted("width is the mean share; a number, its change");
  const words = (/** @type {Frame} */ frame) => {
    const change = changeOf(diff, frame);
    const { name, file } = diff.labels[frame.label];
    return { name, place: isReal(change) ? `${signed(change.points)}  ${file}` : file };
  };
  const show = () => {
    const names = ["dim", "muted", "box-ink", "extreme-ink", ...LEGEND.map(({ color }) => color)];
    const colors = Object.fromEntries(names.map((name) => [name, themeValue(name)]));
    const chosen = state.get("fn");
    const isLit = chosen ? (/** @type {string} */ text) => text === chosen : page.search;
    const paint = (/** @type {Frame} */ frame) => {
      if (isLit && !isLit(textOf(diff.labels[frame.label]))) {
        return { fill: colors.dim, ink: colors.muted };
      }
      const color = colorOf(changeOf(diff, frame));
      const isExtreme = color === "appeared" || color === "vanished";
      return { fill: colors[color], ink: colors[isExtreme ? "extreme-ink" : "box-ink"] };
    };
    const zoom = decodePath(state.get("zoom"));
    flame.show({ tree, zoom, words, paint, tooltip: (frame) => tooltipOf(diff, frame) });
  };
  const bar = h("div", { class: "bar" }, h("h2", {}, "Stacks"), hint, legend(LEGEND));
  return { element: h("section", { class: "pane diff-graph" }, bar, flame.element), show };
}
