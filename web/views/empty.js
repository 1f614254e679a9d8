// Why a view has no samples, and the way to one that has.

import { View } from "../model/view.js";
import { UNFILTERED, isFiltered, measureOf } from "../page/selection.js";
import { hasSamples } from "../page/types.js";
import { h } from "../ui/dom.js";
import { notice } from "../ui/widgets.js";

const REASONS = {
  cpu: "No thread was running",
  wall: "No thread was sampled",
  gil: "No thread held the GIL",
  tasks: "No task was waiting",
  growth: "Memory did not grow",
  peak: "Nothing was added to the peak of memory",
};

/** @param {import("../page/types.js").ProfilePage} page */
export function explainEmptiness(page) {
  const { facts, recording, state } = page;
  const { selection } = page.view;
  if (!hasSamples(page)) {
    return notice("This recording is empty", facts.profile.modes[selection.mode].whyEmpty);
  }
  const isPart = isFiltered(selection);
  const wall = new View(recording, { ...selection, mode: "wall" });
  const wallHelps = selection.weight === "samples" && wall.samples > 0;
  const button = (/** @type {string} */ text, /** @type {Record<string, string>} */ changes) =>
    h("a", { class: "button", href: state.link(changes) }, text);
  return notice(
    `${REASONS[measureOf(selection)]} in this ${isPart ? "selection" : "recording"}`,
    wallHelps && "Wall time counts every thread, also while it waits.",
    [
      wallHelps && button("Count wall time", { mode: "wall" }),
      isPart && button("Show the whole recording", UNFILTERED),
    ],
  );
}
