// What a lane had at one moment: the thread's state and stack, or the process's size.

import { h } from "../ui/dom.js";
import { formatBytes, formatCountOf, formatMoment } from "../ui/format.js";
import { swatch } from "../ui/widgets.js";
import { funcLabel } from "../views/names.js";
import { binsOf } from "./bins.js";
import { looksOf } from "./states.js";

/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

const MOST_FRAMES = 10;
const INNERMOST_NATIVE = 3;

/**
 * Innermost first. Of a deep stack, Python says more than C does.
 * @param {ProfilePage} page
 * @param {number} stack
 */
function stackRows(page, stack) {
  const { frames, stacks } = page.recording;
  const { shown } = page.view.shape;
  const all = [];
  for (let at = stack; at; at = stacks.caller[at])
    if (shown[at]) all.push(frames[stacks.frame[at]]);
  const telling = all.filter(
    ({ func }, index) => func.origin !== "native" || index < INNERMOST_NATIVE,
  );
  const kept = (all.length > MOST_FRAMES ? telling : all).slice(0, MOST_FRAMES);
  const left = all.length - kept.length;
  return [
    ...kept.map(({ func, line }) => h("div", {}, funcLabel(func, line))),
    left > 0 && h("div", { class: "muted" }, `and ${formatCountOf(left, "other frame")}`),
  ];
}

/**
 * @param {ProfilePage} page
 * @param {import("./lanes.js").Lane} lane
 * @param {import("../page/selection.js").Range} pixel
 * @returns {import("../ui/dom.js").Child[]}
 */
export function describeLane(page, lane, pixel) {
  const { recording, facts } = page;
  const bins = binsOf(recording);
  const moment = formatMoment(pixel.from / 1e9, (pixel.to - pixel.from) / 1e9);
  const title = h("div", {}, h("b", {}, lane.title), ` at ${moment}`);
  if (lane.kind === "memory") {
    const [bytes] = bins.ofMemory([lane.process], pixel, 1);
    return bytes ? [title, h("div", {}, `${formatBytes(bytes)} resident`)] : [];
  }
  const span = bins.spanIn(lane.threads[0], pixel);
  const look = looksOf(facts.profile).find(({ state }) => state === recording.spans.state[span]);
  if (!look) return [title, h("div", { class: "muted" }, "No sample")];
  return [
    title,
    h("div", {}, swatch(look.color), look.title),
    h("div", { class: "stack" }, stackRows(page, recording.spans.stack[span])),
  ];
}
