// The kinds of code that colours tell apart.

import { once } from "../model/once.js";
import { legend, swatch } from "../ui/widgets.js";

/** @typedef {import("../model/types.js").Func} Func */
/** @typedef {import("../model/types.js").Recording} Recording */

/** Each is also the name of a colour. */
export const KIND_TITLES = {
  python: "Your code",
  library: "Libraries",
  native: "C",
  jit: "JIT code",
  kernel: "Kernel",
  marker: "Other",
};

/** @typedef {keyof typeof KIND_TITLES} Kind */

/**
 * @param {Func} func
 * @returns {Kind}
 */
function kindOf({ compiled, generated, kernel, origin, name }) {
  if (kernel) return "kernel";
  return compiled || generated || name === "[generated code]" ? "jit" : origin;
}

/**
 * By function.
 * @param {Recording} recording
 */
export function kindsOf(recording) {
  return once(recording, "kinds", () => recording.funcs.map(kindOf));
}

/** @param {Func} func */
export function kindSwatch(func) {
  const kind = kindOf(func);
  return swatch(kind, KIND_TITLES[kind]);
}

/**
 * Of the kinds that the recording has.
 * @param {Recording} recording
 */
export function kindLegend(recording) {
  const present = new Set(/** @type {string[]} */ (kindsOf(recording)));
  const entries = Object.entries(KIND_TITLES).map(([color, title]) => ({ color, title }));
  return legend(entries.filter(({ color }) => present.has(color) && color !== "marker"));
}
