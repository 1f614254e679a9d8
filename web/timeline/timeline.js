// The Timeline tab: the lanes, above the flame graph of what is chosen in them.

import { decodeRange, encodeRange, isWhole } from "../page/selection.js";
import { profileTab } from "../page/types.js";
import { fill, h } from "../ui/dom.js";
import { explainEmptiness } from "../views/empty.js";
import { FlamePanel } from "../views/flame_panel.js";
import { LaneTable } from "./lane_table.js";

/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

/**
 * @param {ProfilePage} page
 * @param {import("../page/selection.js").Range} shown
 */
function toolbar({ state, view: { selection } }, shown) {
  const { from, to } = encodeRange(selection);
  const isShown = selection.from === shown.from && selection.to === shown.to;
  const button = (/** @type {string} */ text, /** @type {string} */ span) =>
    h("a", { class: "button", href: state.link({ span }) }, text);
  return [
    h("h2", {}, "Threads"),
    !isWhole(selection) && !isShown && button("Zoom to the range", `${from}_${to}`),
    !isWhole(shown) && button("Zoom out", ""),
    h("span", { class: "hint" }, "Click a name to count only that thread, or with Shift several"),
  ];
}

/** @param {ProfilePage} page */
function createTimeline(page) {
  const lanes = new LaneTable(page);
  // The search box finds threads here, so the graph does not get it.
  const flame = new FlamePanel(Object.create(page, { search: { value: null } }));
  const bar = h("div", { class: "bar lanes-bar" });
  const emptiness = h("div", { class: "scroll" });
  const show = () => {
    const { state, recording, view } = page;
    const [first, last] = state.get("span").split("_");
    const shown = decodeRange(first, last, recording.length);
    fill(bar, toolbar(page, shown));
    flame.element.hidden = !view.samples;
    emptiness.hidden = view.samples > 0;
    lanes.show({ from: shown.from, to: Math.min(shown.to, recording.length) });
    if (view.samples) flame.show();
    else fill(emptiness, explainEmptiness(page));
  };
  lanes.element.dataset.main = "";
  return {
    element: h("div", { class: "timeline" }, bar, lanes.element, flame.element, emptiness),
    show,
  };
}

export const timelineTab = profileTab({
  id: "timeline",
  title: "Timeline",
  searches: true,
  explains: ["gil"],
  isOffered: ({ recording }) => recording.spans.length > 0 && !recording.lacksTimes,
  create: createTimeline,
});
