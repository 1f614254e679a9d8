// Why a view has no samples, and the way to one that has.

import { View } from "../model/view.js";
import { UNFILTERED, isWhole, measureOf, measuresOf } from "../page/selection.js";
import { h } from "../ui/dom.js";
import { notice } from "../ui/widgets.js";

/** @param {string} text */
function asSentence(text) {
  return text && `${text[0].toUpperCase()}${text.slice(1)}${/[.!?]$/.test(text) ? "" : "."}`;
}

/** @param {import("../page/types.js").ProfilePage} page */
export function explainEmptiness(page) {
  const { facts, recording, state, view } = page;
  const { selection } = view;
  const { whyEmpty } = facts.profile.modes[selection.mode];
  if (!recording.spans.length && !recording.taskSpans.length) {
    return notice(
      "This recording has no samples",
      asSentence(whyEmpty),
      "A program that ends within a few ticks needs a higher --rate, or more work to do.",
    );
  }
  const isFiltered = !isWhole(selection) || selection.threads;
  const wall = new View(recording, { ...selection, mode: "wall", weight: "samples" });
  const measure = measuresOf(page).find(({ id }) => id === measureOf(selection));
  const button = (/** @type {string} */ text, /** @type {Record<string, string>} */ changes) =>
    h("a", { class: "button", href: state.link(changes) }, text);
  return notice(
    isFiltered ? "Nothing is counted in this selection" : "Nothing is counted in this mode",
    `${measure?.title} counts: ${measure?.hint.replace(/^./, (first) => first.toLowerCase())}.`,
    wall.samples > 0 && selection.weight === "samples" && "The threads were waiting all the time.",
    [
      wall.samples > 0 && button("Count wall time", { mode: "wall" }),
      isFiltered && button("Show the whole recording", UNFILTERED),
    ],
  );
}
