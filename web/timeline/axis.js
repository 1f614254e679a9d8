// The marks of a time axis.

import { h } from "../ui/dom.js";
import { formatMoment } from "../ui/format.js";

const LEAST_MARK_WIDTH = 72;

/**
 * @param {import("../page/selection.js").Range} range
 * @param {number} width
 */
export function axisMarks({ from, to }, width) {
  const least = Math.max(((to - from) * LEAST_MARK_WIDTH) / Math.max(width, 1), 1e3);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const marks = [];
  for (let index = Math.ceil(from / step); marks.length * LEAST_MARK_WIDTH < width; index++) {
    const x = ((index * step - from) * width) / (to - from);
    if (!(x < width - LEAST_MARK_WIDTH / 2)) break;
    const text = formatMoment((index * step) / 1e9, step / 1e9);
    marks.push(h("span", { style: { left: `${Math.round(x)}px` } }, text));
  }
  return marks;
}
