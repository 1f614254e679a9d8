// What changed between two profiles: the answer in a sentence, then by function and by stack.

import { h } from "../ui/dom.js";
import { formatCountOf, formatSeconds } from "../ui/format.js";
import { formatGain, hasSeconds, isReal, signed } from "./changes.js";
import { createFunctions } from "./functions.js";
import { createGraph } from "./graph.js";

/** @typedef {import("./types.js").Report} Report */

const STEADY_TOTAL = 0.1; // as in src/view/diff_text.c
const MODES = { cpu: "CPU time", wall: "Wall time", gil: "Time with the GIL" };

/** @param {Report} report */
function growthOf(report) {
  return hasSeconds(report) ? Number(report.new.seconds) / Number(report.old.seconds) - 1 : 0;
}

/**
 * A function's own time comes first, as it points at the cause and its callers' totals do not.
 * @param {Report} report
 * @param {"grew" | "shrank"} verdict
 */
function largestChange(report, verdict) {
  for (const measure of /** @type {const} */ (["self", "total"])) {
    const [func] = report.functions
      .filter((each) => each[measure].verdict === verdict)
      .sort((a, b) => Math.abs(b[measure].points) - Math.abs(a[measure].points));
    if (!func) continue;
    const change = func[measure];
    const time = hasSeconds(report) ? `, ${formatGain(change)}` : "";
    const how = measure === "self" ? "in its own time" : "with its callees";
    const title = verdict === "grew" ? "Grew most: " : "Shrank most: ";
    return h(
      "p",
      {},
      title,
      h("b", {}, func.name),
      `, ${signed(change.points)} points${time} ${how}`,
    );
  }
  return null;
}

/** @param {Report} report */
function conclusions(report) {
  if (report.functions.some(({ self, total }) => isReal(self) || isReal(total))) {
    return [largestChange(report, "grew"), largestChange(report, "shrank")];
  }
  const growth = growthOf(report);
  const alike = `all got ${growth > 0 ? "slower" : "faster"} alike`;
  return [
    h("p", {}, h("b", {}, "No function grew or shrank beyond sampling noise.")),
    Math.abs(growth) > STEADY_TOTAL &&
      h("p", {}, `The total did change: ${alike}, or the recordings differ in length.`),
  ];
}

/**
 * @param {string} title
 * @param {string} value
 * @param {string} note
 */
function total(title, value, note) {
  return h(
    "div",
    { class: "diff-total" },
    h("div", { class: "muted", title }, title),
    h("b", {}, value),
    h("div", { class: "muted" }, note),
  );
}

/** @param {Report} report */
function summary(report) {
  const sides = /** @type {const} */ (["old", "new"]).map((side) => {
    const { file, seconds, samples } = report[side];
    const count = formatCountOf(samples, "sample");
    const title = `${side === "old" ? "Old" : "New"}: ${file.slice(file.lastIndexOf("/") + 1)}`;
    return total(title, seconds ? formatSeconds(seconds) : count, seconds ? count : "no times");
  });
  const gain = signed(Number(report.new.seconds) - Number(report.old.seconds), formatSeconds);
  return h(
    "section",
    { class: "diff-summary" },
    sides,
    hasSeconds(report) && total(MODES[report.mode], `${signed(100 * growthOf(report))}%`, gain),
    h("div", { class: "diff-conclusions" }, conclusions(report)),
  );
}

/** @type {import("../page/types.js").Tab} */
export const diffTab = {
  id: "diff",
  title: "Changes",
  isOffered: ({ facts }) => Boolean(facts.diff),
  searches: true,
  create(page) {
    const diff = /** @type {import("./types.js").Diff} */ (page.facts.diff);
    const parts = [createFunctions(page, diff.report), createGraph(page, diff)];
    return {
      element: h("div", {}, summary(diff.report), parts[0].element, parts[1].element),
      show: () => parts.forEach((part) => part.show()),
    };
  },
};
