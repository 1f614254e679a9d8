// How a change is put into words and colours, the same in the table and in the graph.

import { formatSeconds } from "../ui/format.js";

/** @typedef {import("./types.js").Change} Change */

/** @param {{verdict: string}} change */
export function isReal({ verdict }) {
  return verdict === "grew" || verdict === "shrank";
}

/**
 * @param {Change} change
 * @param {Change} [total] Of the same function with its callees, which says whether it was there.
 */
export function describeVerdict(change, total = change) {
  if (change.verdict === "noise") return "within noise";
  if (change.verdict === "displaced") return "moved by the total";
  return !total.old.samples ? "appeared" : !total.new.samples ? "vanished" : change.verdict;
}

/**
 * The name of a custom property.
 * @param {Change} change
 * @param {Change} [total]
 */
export function colorOf(change, total = change) {
  return isReal(change) ? describeVerdict(change, total) : "marker";
}

/**
 * @param {number} number
 * @param {(size: number) => string} format
 */
export function signed(number, format = (size) => size.toFixed(1)) {
  const size = format(Math.abs(number));
  return /[1-9]/.test(size) ? `${number < 0 ? "−" : "+"}${size}` : size;
}

/** @param {Change} change */
export function secondsGained(change) {
  return (change.new.seconds ?? 0) - (change.old.seconds ?? 0);
}

/** @param {Change} change */
export function formatGain(change) {
  return signed(secondsGained(change), formatSeconds);
}

/** @param {import("./types.js").Report} report */
export function hasSeconds(report) {
  return Boolean(report.old.seconds && report.new.seconds);
}

/** @param {import("./types.js").Label} label */
export function textOf({ name, file }) {
  return file ? `${name} (${file})` : name;
}
