// The trace that is open: what it is, where it comes from, and its listing.

import { loadJson } from "../model/load.js";
import { fill, h } from "../ui/dom.js";
import { formatCount, formatCountOf } from "../ui/format.js";
import { createChoice, createSwitch, muted, notice } from "../ui/widgets.js";
import { createListing, refreshLinks, showCosts } from "./listing.js";
import { lineName, toTrace, traceName } from "./names.js";

/** @typedef {import("./costs.js").Costs} Costs */

const STAGES = [
  { id: "noopt", title: "Traced", hint: "As the tracer recorded it (noopt)" },
  { id: "opt", title: "Optimised", hint: "After the optimiser (opt)" },
  { id: "", title: "Assembled", hint: "As given to the assembler, with the machine code (asm)" },
];

export class TracePane {
  /** @param {import("../page/state.js").State} state */
  constructor(state) {
    this.state = state;
    this.title = h("h2", { class: "jit-title" });
    this.stages = createChoice("Stage", STAGES, (stage) => state.set({ stage, op: "" }, "replace"));
    this.head = h("div", { class: "jit-head" });
    this.body = h("div", {
      class: "scroll jit-listing",
      tabindex: 0,
      role: "region",
      "aria-label": "Listing",
    });
    this.enlarge = createSwitch("Enlarge", "Hide the list above", (on) =>
      state.set({ large: on ? 1 : "" }, "replace"),
    );
    const bar = h("div", { class: "bar" }, this.title, this.stages.element, this.enlarge.element);
    this.element = h("section", { class: "pane jit-trace" }, bar, this.head, this.body);
    /** @type {{id: string, listing: Promise<import("./types.js").Listing>} | undefined} */
    this.loaded = undefined;
    this.turn = 0;
    this.drawn = "";
    this.marked = "";
  }

  /**
   * @param {Costs} costs
   * @param {number} index
   */
  showTitle(costs, index) {
    const { log, traces, weights } = costs;
    const early = costs.samplesOfOps(index).get(-1);
    const trace = log.traces[index];
    const facts = [
      weights && formatCountOf(traces[index], "sample"),
      Boolean(early) && `${formatCount(early ?? 0)} of them before its first operation`,
      log.hasCounters && !trace.aborted && `entered ${formatCountOf(trace.entries, "time")}`,
      trace.aborted && "aborted, so it never ran",
    ];
    const href =
      trace.parent >= 0 && this.state.link(toTrace(log, trace.parent, { op: trace.parentOp }));
    fill(
      this.title,
      h("b", {}, traceName(trace)),
      lineName(log.lines[trace.line], trace.driver),
      href && h("a", { href }, `← ${trace.guard} in ${traceName(log.traces[trace.parent])}`),
      muted(facts.filter(Boolean).join(" · ")),
    );
  }

  /**
   * @param {Costs} costs
   * @param {number} index
   */
  async show(costs, index) {
    const { log } = costs;
    const turn = ++this.turn;
    this.showTitle(costs, index);
    this.enlarge.show(Boolean(this.state.get("large")));
    this.head.hidden = this.stages.element.hidden = !log.traces[index].listed;
    if (!log.traces[index].listed) {
      const command = `stackweave jit THIS.html -q 'id(${log.traces[index].id})' -o trace.html`;
      const how = [
        "A page lists only the dearest traces of a large log. For this one, run ",
        h("code", {}, command),
      ];
      return this.say(notice("Its operations are not listed here", how));
    }
    const id = `stackweave-jit-${log.index}-${index}`;
    if (this.loaded?.id !== id) this.loaded = { id, listing: loadJson(id) };
    this.body.ariaBusy = "true";
    const listing = await this.loaded.listing.catch(() => null);
    if (turn !== this.turn) return;
    if (!listing) return this.say(notice("This part of the page is damaged"));
    this.draw(costs, index, listing);
    this.body.ariaBusy = null;
  }

  /** @param {HTMLElement} message */
  say(message) {
    this.drawn = "";
    this.body.ariaBusy = null;
    fill(this.body, message);
  }

  /**
   * @param {Costs} costs
   * @param {number} trace
   * @param {import("./types.js").Listing} listing
   */
  draw(costs, trace, listing) {
    const { state, body } = this;
    const { log } = costs;
    const asked = /** @type {const} */ (["noopt", "opt"]).find((id) => id === state.get("stage"));
    const stage = asked ?? (listing.asm.ops.length ? "asm" : "noopt");
    const key = `${log.index} ${trace} ${stage}`;
    this.stages.show(stage === "asm" ? "" : stage);
    if (key !== this.drawn) {
      const sheet = createListing({ state, log, trace, listing, stage });
      fill(
        body,
        listing[stage].ops.length ? sheet : notice("The log has no operations for this stage"),
      );
      this.showHead(costs, stage === "asm", sheet.classList.contains("has-code"));
      body.scrollTop = 0;
      this.drawn = key;
      this.marked = "";
    }
    refreshLinks(body, { state, log });
    const dearest = stage === "asm" ? showCosts(body, listing.asm.ops, costs, trace) : -1;
    this.mark(dearest);
  }

  /**
   * @param {Costs} costs
   * @param {boolean} hasCosts
   * @param {boolean} hasCode
   */
  showHead({ log, weights }, hasCosts, hasCode) {
    const measure = weights ? "Samples" : log.hasCounters ? "Runs" : "";
    const why = hasCosts && log.whyNoCode ? ` (no machine code: ${log.whyNoCode})` : "";
    this.head.classList.toggle("has-code", hasCode);
    const columns = [
      h("div", { class: "jit-cost" }, hasCosts && measure),
      h("div", { title: why }, `Operations${why}`),
      hasCode && h("div", {}, "Machine code"),
    ];
    fill(this.head, h("div", {}, "Source"), h("div", { class: "jit-row" }, columns));
  }

  /**
   * Marks and reveals what the URL points at, or else the dearest operation.
   * @param {number} dearest
   */
  mark(dearest) {
    const [op, line] = ["op", "at"].map((key) => parseInt(this.state.get(key)));
    const marked = `${op} ${line}`;
    if (marked === this.marked) return;
    this.marked = marked;
    const found = this.body.querySelectorAll(`[data-op="${op}"], [data-line="${line}"]`);
    for (const each of this.body.querySelectorAll(".marked")) each.classList.remove("marked");
    for (const each of found) each.classList.add("marked");
    const sampled = [...found].find((each) => each.querySelector(".meter"));
    const target = sampled ?? found[0] ?? this.body.querySelector(`[data-op="${dearest}"]`);
    if (!target || (!found.length && dearest < 0)) return;
    const { top, height } = this.body.getBoundingClientRect();
    this.body.scrollTop += target.getBoundingClientRect().top - top - height / 3;
  }
}
