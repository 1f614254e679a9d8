// The first screen: the findings and the hottest lines, above the flame graph.

import { isFiltered } from "../page/selection.js";
import { profileTab } from "../page/types.js";
import { fill, h } from "../ui/dom.js";
import { muted } from "../ui/widgets.js";
import { explainEmptiness } from "./empty.js";
import { findingCard } from "./findings.js";
import { FlamePanel } from "./flame_panel.js";
import { hotLines } from "./hot_lines.js";

/** @param {import("../page/types.js").ProfilePage} page */
function createOverview(page) {
  const { findings } = page.facts.profile;
  const cards = h("section", { class: "findings", hidden: !findings.length });
  const lines = h("section", { class: "hottest" });
  const emptiness = h("div", { class: "scroll" });
  const flame = new FlamePanel(page);
  const answers = h("div", { class: "answers" }, cards, lines);
  const show = () => {
    const { samples, selection } = page.view;
    fill(
      cards,
      h("h2", {}, "Findings", isFiltered(selection) && muted("in the whole recording")),
      findings.map((finding) => findingCard(page, finding)),
    );
    lines.hidden = flame.element.hidden = !samples;
    answers.hidden = !samples && !findings.length;
    emptiness.hidden = samples > 0;
    if (!samples) return fill(emptiness, explainEmptiness(page));
    const knowsLines = page.view.hotPaths().some(({ frame }) => frame?.line);
    fill(lines, h("h2", {}, knowsLines ? "Hottest lines" : "Hottest functions"), hotLines(page));
    flame.show();
  };
  return { element: h("div", {}, answers, flame.element, emptiness), show };
}

export const overviewTab = profileTab({
  id: "overview",
  title: "Overview",
  searches: true,
  isOffered: () => true,
  create: createOverview,
});
