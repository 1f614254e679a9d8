// The bar that says what is counted: the mode, the frames that are shown, the time and the threads.

import { FLAG, KIND } from "../model/types.js";
import { fill, h } from "../ui/dom.js";
import { formatCountOf, formatMoment } from "../ui/format.js";
import { createChoice, createSwitch } from "../ui/widgets.js";
import { describeAmount } from "../views/amounts.js";
import { threadTitle } from "../views/names.js";
import { isWhole, measureOf, measuresOf } from "./selection.js";

/** @typedef {import("./types.js").ProfilePage} ProfilePage */

/**
 * @typedef {object} Switch
 * @property {string} key In the state.
 * @property {"native" | "fold" | "internals"} field Of the selection.
 * @property {string} title
 * @property {string} hint
 * @property {(frame: import("../model/types.js").Frame) => unknown} concerns
 */

/** @type {Switch[]} */
const SWITCHES = [
  {
    key: "c",
    field: "native",
    title: "C frames",
    hint: "Without them, a line of Python has the time of the C that it calls",
    concerns: ({ kind }) => kind === KIND.native,
  },
  {
    key: "fold",
    field: "fold",
    title: "Fold libraries",
    hint: "Keep only the call that enters a library, or C",
    concerns: ({ kind, flags }) => kind === KIND.native || flags & FLAG.library,
  },
  {
    key: "internals",
    field: "internals",
    title: "Interpreter",
    hint: "Show the interpreter's own C frames too",
    concerns: ({ flags }) => flags & FLAG.internal,
  },
];

export class FilterBar {
  /** @param {ProfilePage} page */
  constructor(page) {
    const { state, recording } = page;
    const measures = measuresOf(page);
    this.page = page;
    this.choice = createChoice("Count", measures, (mode) => state.set({ mode }));
    this.choice.element.hidden = measures.length < 2;
    this.switches = SWITCHES.filter(({ concerns }) => recording.frames.some(concerns)).map(
      ({ key, field, title, hint }) => ({
        field,
        ...createSwitch(title, hint, (on) => state.set({ [key]: Number(on) })),
      }),
    );
    this.chips = h("div", { class: "chips" });
    this.amount = h("output", { class: "amount" });
    this.element = h(
      "div",
      { class: "bar filters" },
      this.choice.element,
      this.switches.map(({ element }) => element),
      this.chips,
      this.amount,
    );
  }

  /**
   * @param {string} text
   * @param {string} hint
   * @param {import("./state.js").Changes} changes
   */
  chip(text, hint, changes) {
    const attributes = { class: "chip", title: hint, href: this.page.state.link(changes) };
    return h("a", attributes, h("span", {}, text), h("span", { "aria-label": hint }, "×"));
  }

  /** @param {boolean} ignoresMode */
  show(ignoresMode) {
    const { view, recording } = this.page;
    const { selection } = view;
    const { from, threads } = selection;
    const to = Math.min(selection.to, recording.length);
    const moment = (/** @type {number} */ ns) => formatMoment(ns / 1e9, (to - from) / 1e11);
    const threadsText =
      threads?.size === 1
        ? threadTitle(recording.threads[[...threads][0]])
        : formatCountOf(threads?.size ?? 0, "thread");
    for (const { element } of [this.choice, ...this.switches]) element.inert = ignoresMode;
    this.choice.show(measureOf(selection));
    for (const { field, show } of this.switches) show(selection[field]);
    fill(
      this.chips,
      !isWhole(selection) &&
        this.chip(`${moment(from)} to ${moment(to)}`, "Count all the time", { from: "", to: "" }),
      threads && this.chip(threadsText, "Count all threads", { threads: "" }),
    );
    this.amount.textContent = ignoresMode ? "" : describeAmount(view, view.samples);
  }
}
