// PyPy's traces: the findings and a list above, and the one that is open below.

import { fill, h } from "../ui/dom.js";
import { formatCountOf, formatPercent } from "../ui/format.js";
import { createChoice, notice } from "../ui/widgets.js";
import { cardOf, evidenceItem } from "../views/findings.js";
import { Costs } from "./costs.js";
import { findLine, toCompiled } from "./evidence.js";
import { createList } from "./lists.js";
import { TracePane } from "./trace.js";

/** @typedef {import("../page/types.js").Page} Page */

const FINDINGS = [
  "jit_bridge_chain",
  "jit_forced_frame",
  "jit_allocation",
  "jit_uncompiled",
  "jit_compiling",
];
const LISTS = [
  { id: "", title: "Traces", hint: "By cost" },
  { id: "tree", title: "Bridges", hint: "Each bridge under the trace whose guard it leaves from" },
  { id: "lines", title: "Lines", hint: "Source lines by cost" },
];

/** @param {Costs} costs */
function describe({ log, weights, compiled, whole }) {
  const count = (/** @type {string} */ role) =>
    log.traces.filter((trace) => trace.role === role && !trace.aborted).length;
  const picked = log.traces.filter((trace) => trace.picked).length;
  const aborted = log.traces.filter((trace) => trace.aborted).length;
  const counts = [
    formatCountOf(count("loop"), "loop"),
    formatCountOf(count("entry"), "entry", "entries"),
    formatCountOf(count("bridge"), "bridge"),
    ...(aborted ? [formatCountOf(aborted, "aborted", "aborted")] : []),
  ];
  return [
    counts.join(", "),
    picked < log.traces.length && `the query picks ${picked}`,
    weights && `${formatPercent(compiled, whole)} of samples are in them`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * The one in the URL, or else the dearest.
 * @param {Costs} costs
 * @param {string} id
 */
function openTrace({ log, traces: costs }, id) {
  const asked = log.traces.findIndex((trace) => String(trace.id) === id);
  if (asked >= 0) return asked;
  const rank = (/** @type {number} */ index) => (log.traces[index].picked ? costs[index] : -1);
  return log.traces.reduce((best, _, index) => (rank(index) > rank(best) ? index : best), 0);
}

/**
 * @param {Page} page
 * @param {import("../model/types.js").Finding} finding
 */
function tracesCard({ state, facts }, finding) {
  const items = finding.evidence.map((evidence) => {
    const found = findLine(facts.jit, evidence);
    const changes = toCompiled(facts.jit, finding, evidence);
    return evidenceItem(
      evidence,
      found?.log.lines[found.at].source,
      changes && state.link(changes),
    );
  });
  return cardOf(finding, items);
}

/** @param {Page} page */
function createProcessChoice({ facts, recording, state }) {
  const options = facts.jit.map(({ index, pid }) => {
    const hint = recording?.processes.filter((process) => process.pid === pid).at(-1)?.command;
    return { id: String(index), title: `pid ${pid}`, hint };
  });
  const choice = createChoice("Process", options, (log) =>
    state.set({ log, trace: "", op: "", at: "" }),
  );
  choice.element.hidden = options.length < 2;
  return choice;
}

class JitPanel {
  /** @param {Page} page */
  constructor(page) {
    const { facts, state } = page;
    const findings = facts.profile?.findings ?? facts.jit[0].findings;
    this.page = page;
    this.findings = findings.filter(({ kind }) => kind.startsWith("jit_"));
    /** @type {Costs | undefined} */
    this.costs = undefined;
    /** @type {{key: string} & ReturnType<typeof createList> | undefined} */
    this.list = undefined;
    this.lists = createChoice("List", LISTS, (list) => state.set({ list, order: "" }, "replace"));
    this.processes = createProcessChoice(page);
    this.counts = h("span", { class: "amount" });
    this.warning = h("p", { class: "jit-warning" });
    this.cards = h("section", { class: "findings jit-findings", hidden: !this.findings.length });
    this.table = h("div", { class: "pane" });
    this.trace = new TracePane(state);
    const bar = h("div", { class: "bar" }, this.lists.element, this.processes.element, this.counts);
    const lists = h("section", { class: "pane jit-lists" }, bar, this.warning, this.table);
    this.upper = h("div", { class: "split" }, this.cards, lists);
    this.element = h("div", {}, this.upper, this.trace.element);
  }

  /** @param {Costs} costs */
  showHeadlines(costs) {
    const { jit, logCount = 0 } = this.page.facts;
    const others =
      logCount > jit.length && `Of ${logCount} JIT logs, the page shows ${jit.length}.`;
    this.counts.textContent = describe(costs);
    this.warning.textContent = [costs.log.warning, others].filter(Boolean).join(" ");
    this.processes.show(String(costs.log.index));
    fill(
      this.cards,
      this.findings.map((finding) => tracesCard(this.page, finding)),
    );
  }

  show() {
    const { facts, state, view } = this.page;
    const log = facts.jit.find(({ index }) => String(index) === state.get("log")) ?? facts.jit[0];
    const kind = LISTS.find(({ id }) => id === state.get("list"))?.id ?? "";
    if (this.costs?.log !== log || this.costs.view !== view) this.costs = new Costs(log, view);
    this.showHeadlines(this.costs);
    this.lists.show(kind);
    this.upper.hidden = Boolean(state.get("large") && log.traces.length);
    this.trace.element.hidden = !log.traces.length;
    if (!log.traces.length) {
      this.list = undefined;
      const why = "PyPy compiles a loop after about a thousand turns, and this process had none.";
      return fill(this.table, notice("Nothing was compiled", why));
    }
    const key = `${log.index} ${kind}`;
    if (this.list?.key !== key) {
      this.list = { key, ...createList(this.page, log, kind) };
      fill(this.table, this.list.element);
    }
    const trace = openTrace(this.costs, state.get("trace"));
    this.list.show(this.costs, trace);
    this.trace.show(this.costs, trace);
  }
}

/**
 * It comes first on the page that `jit` writes, and last on any other.
 * @param {"profile" | "jit"} kind
 * @returns {import("../page/types.js").Tab}
 */
export function jitTab(kind) {
  return {
    id: "jit",
    title: "JIT",
    isOffered: ({ facts }) => facts.kind === kind && facts.jit.length > 0,
    searches: true,
    filters: true,
    explains: FINDINGS,
    create: (page) => new JitPanel(page),
  };
}
