// The recording's flame graph, with its toolbar.

import { profileTab } from "../page/types.js";
import { fill, h, themeValue } from "../ui/dom.js";
import { Flame } from "../ui/flame.js";
import { decodePath, encodePath } from "../ui/flame_layout.js";
import { formatPercent } from "../ui/format.js";
import { tooltipFigures } from "../ui/tooltip.js";
import { createChoice } from "../ui/widgets.js";
import { amountParts } from "./amounts.js";
import { KIND_TITLES, kindLegend, kindSwatch, kindsOf } from "./kinds.js";
import { showMatches } from "./matches.js";
import { briefLibrary, hasSource, placeOf, toFunction, toSource } from "./names.js";

/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */
/** @typedef {import("../model/branches.js").Branch} Node */

const DIRECTIONS = [
  { id: "", title: "Top down", hint: "Callers above their callees" },
  { id: "1", title: "Inverted", hint: "The functions that did the work on top, callers beneath" },
];

/**
 * @param {ProfilePage} page
 * @param {ReturnType<ProfilePage["view"]["branches"]>} tree
 * @returns {(node: Node) => import("../ui/flame.js").Paint}
 */
function painter(page, tree) {
  const kinds = kindsOf(page.recording);
  const matches = showMatches(page);
  // That shows the way to matches too narrow to see.
  const leads = matches && tree.leadsTo(matches);
  /** @type {(fill: string, ink: string, alpha?: string) => {fill: string, ink: string}} */
  const paint = (fill, ink, alpha = "") => ({
    fill: themeValue(fill) + alpha,
    ink: themeValue(ink),
  });
  const byKind = Object.fromEntries(
    Object.keys(KIND_TITLES).map((kind) => [
      kind,
      matches ? paint(kind, "text", "59") : paint(kind, "box-ink"),
    ]),
  );
  const [match, dim, root] = [
    paint("match", "match-ink"),
    paint("dim", "muted"),
    paint("dim", "text"),
  ];
  const ownJit = { ...byKind.jit, edge: byKind.python.fill };
  return (node) => {
    const { depth, label } = node;
    if (!depth) return root;
    if (matches?.[label]) return match;
    if (leads && !leads(node)) return dim;
    const { origin, generated } = page.recording.funcs[label];
    const isOwnJit = kinds[label] === "jit" && origin === "python" && !generated;
    return isOwnJit ? ownJit : byKind[kinds[label]];
  };
}

export class FlamePanel {
  /** @param {ProfilePage} page */
  constructor(page) {
    const { state } = page;
    this.page = page;
    /** @type {Flame<Node>} */
    this.flame = new Flame((path) => state.set({ zoom: encodePath(path) }));
    this.direction = createChoice("Direction", DIRECTIONS, (invert) =>
      state.set({ invert, zoom: "" }),
    );
    this.zoomed = h("div", { class: "zoomed" });
    this.element = h(
      "section",
      { class: "pane flame-panel" },
      h("div", { class: "bar" }, this.direction.element, this.zoomed, kindLegend(page.recording)),
      this.flame.element,
    );
  }

  /**
   * @param {Node} node
   * @param {boolean} inverted
   */
  tooltip({ label, total, self }, inverted) {
    const { recording, view } = this.page;
    const func = recording.funcs[label];
    const kind = kindsOf(recording)[label];
    const library = func.path && func.library;
    const about = [placeOf(func), library, kind !== "marker" && KIND_TITLES[kind]];
    /** @type {(title: string, weight: number) => import("../ui/dom.js").Child[]} */
    const row = (title, weight) => [
      title,
      h("b", {}, formatPercent(weight, view.samples)),
      ...amountParts(view, weight),
    ];
    const rows =
      inverted || !self ? [row("Total", total)] : [row("Total", total), row("Self", self)];
    return [
      h("div", {}, kindSwatch(func), h("b", {}, func.name)),
      h("div", { class: "muted" }, about.filter(Boolean).join(" · ")),
      tooltipFigures(rows),
    ];
  }

  /**
   * The changes that lead from a box to the other tabs.
   * @param {Node} node
   */
  waysOut({ depth, label }) {
    const func = this.page.recording.funcs[label];
    if (!depth) return [];
    const source = { key: "s", title: "Source", changes: toSource(func.path, func.line) };
    const callers = { key: "f", title: "Callers", changes: toFunction(func) };
    return hasSource(this.page, func) ? [source, callers] : [callers];
  }

  /** @param {Node} node */
  showZoomed(node) {
    const { state, recording, view } = this.page;
    if (!node.depth) return fill(this.zoomed, h("span", { class: "hint" }, "Click a box to zoom"));
    fill(
      this.zoomed,
      h("a", { class: "button", href: state.link({ zoom: "" }) }, "Reset zoom"),
      h("b", {}, recording.funcs[node.label].brief),
      h("span", {}, formatPercent(node.total, view.samples)),
      this.waysOut(node).map(({ title, changes }) => h("a", { href: state.link(changes) }, title)),
    );
  }

  show() {
    const { state, recording, view } = this.page;
    const inverted = state.get("invert") === "1";
    const tree = view.branches(inverted);
    this.direction.show(inverted ? "1" : "");
    const zoomed = this.flame.show({
      tree,
      zoom: decodePath(state.get("zoom")),
      words: ({ label }) => {
        const func = recording.funcs[label];
        return {
          name: func.name,
          place: func.origin === "native" ? briefLibrary(func.library) : placeOf(func),
        };
      },
      paint: painter(this.page, tree),
      tooltip: (node) => this.tooltip(node, inverted),
      keys: (node) =>
        Object.fromEntries(
          this.waysOut(node).map(({ key, changes }) => [key, () => state.set(changes)]),
        ),
    });
    this.showZoomed(zoomed);
  }
}

export const flameTab = profileTab({
  id: "flame",
  title: "Flame graph",
  searches: true,
  needsSamples: true,
  isOffered: () => true,
  create: (page) => new FlamePanel(page),
});
