// The data of a diff's page, as src/view/diff_page.c writes it.

/** @typedef {"noise" | "grew" | "shrank" | "displaced"} Verdict */
/** @typedef {{samples: number, seconds: number | null}} Tally */
/** @typedef {{name: string, file: string, kind: import("../model/types.js").Origin}} Label */

/**
 * @typedef {object} Change
 * @property {Tally & {percent: number}} old
 * @property {Tally & {percent: number}} new
 * @property {number} points
 * @property {number} noise The most points that chance explains.
 * @property {Verdict} verdict
 */

/** @typedef {Label & {self: Change, total: Change}} FunctionChange */

/**
 * @typedef {object} Report What `diff --json` prints.
 * @property {import("../model/types.js").Mode} mode
 * @property {Tally & {file: string}} old
 * @property {Tally & {file: string}} new
 * @property {FunctionChange[]} functions
 */

/**
 * A stack. `size` counts it and all beneath it; `total` and `self` are its two shares added up.
 * @typedef {[label: number, size: number, total: number, self: number, oldSamples: number,
 *   newSamples: number, oldSeconds: number, newSeconds: number, noise: number,
 *   verdict: number]} Node
 */

/** @typedef {{report: Report, labels: Label[], nodes: Node[]}} Diff Nodes are depth first. */

/** @type {Verdict[]} In the order of enum sw_verdict. */
export const VERDICTS = ["noise", "grew", "shrank", "displaced"];
