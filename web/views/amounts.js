// A view's weights in words: samples and the time that they stand for, or bytes.

import { h } from "../ui/dom.js";
import {
  formatBytes,
  formatCount,
  formatCountOf,
  formatPercent,
  formatSeconds,
} from "../ui/format.js";

/** @typedef {import("../model/view.js").View} View */

/** @param {View} view */
export function countsBytes({ selection: { weight } }) {
  return weight === "peak" || weight === "growth";
}

/**
 * Bytes; or the weight's share of the view's time; or samples, if the file has no times.
 * @param {View} view
 * @param {number} weight
 * @param {number} [ns] If it is known exactly.
 */
export function formatAmount(view, weight, ns = (view.ns * weight) / view.samples) {
  if (countsBytes(view)) return formatBytes(weight);
  return view.ns ? formatSeconds(ns / 1e9) : formatCount(weight);
}

/** @param {View} view */
export function amountTitle(view) {
  return countsBytes(view) ? "Bytes" : view.ns ? "Time" : "Samples";
}

/**
 * "410 ms" and "410 samples", as far as the view has them.
 * @param {View} view
 * @param {number} weight
 */
export function amountParts(view, weight) {
  if (countsBytes(view)) return [formatBytes(weight)];
  const samples = formatCountOf(weight, "sample");
  return view.ns ? [formatAmount(view, weight), samples] : [samples];
}

/**
 * @param {View} view
 * @param {number} weight
 */
export function describeAmount(view, weight) {
  return amountParts(view, weight).join(" · ");
}

/**
 * A percentage on a bar.
 * @param {View} view
 * @param {number} weight
 * @param {number} [native] The part of it that gets the colour of C.
 */
export function shareMeter(view, weight, native = 0) {
  const percent = (/** @type {number} */ part) => `${(100 * part) / view.samples || 0}%`;
  const style = { "--share": percent(weight), "--part": percent(native) };
  const title = describeAmount(view, weight);
  return h("span", { class: "meter", title, style }, formatPercent(weight, view.samples));
}
