// Between the state's keys and the model's selection.

import { once } from "../model/once.js";
import { Recent } from "../model/recent.js";
import { View } from "../model/view.js";

/** @typedef {import("./types.js").ProfilePage} ProfilePage */
/** @typedef {import("./state.js").State} State */
/** @typedef {import("../model/types.js").Selection} Selection */
/** @typedef {{from: number, to: number}} Range In nanoseconds. */
/** @typedef {{id: string, title: string, hint: string, disabled?: boolean}} Measure */

/** The changes that bring back the whole recording. */
export const UNFILTERED = { from: "", to: "", threads: "" };

const MODES = ["cpu", "wall", "gil"];
const VIEWS_KEPT = 3;

/**
 * What can be counted: the modes, and the weights that the recording has.
 * @param {Pick<ProfilePage, "facts" | "recording">} page
 * @returns {Measure[]}
 */
export function measuresOf({ facts: { profile }, recording }) {
  /** @type {Measure[]} */
  const modes = [
    { id: "cpu", title: "CPU", hint: "Threads that were running" },
    { id: "wall", title: "Wall", hint: "Every thread, running or not" },
    profile.freeThreaded
      ? { id: "gil", title: "In Python", hint: "Threads that were attached to the interpreter" }
      : { id: "gil", title: "GIL", hint: "The thread that held the GIL" },
  ];
  const recorded = [recording.mode, profile.start.mode, "gil"];
  for (const mode of modes) {
    if (recording.mode === "wall" || recorded.includes(mode.id)) continue;
    mode.disabled = true;
    mode.hint = `Not recorded: record ran with --mode ${recording.mode}`;
  }
  const measures = profile.knowsStates
    ? modes
    : [{ id: profile.start.mode, title: "Samples", hint: "The file records no states" }];
  if (recording.taskSpans.length) {
    measures.push({ id: "tasks", title: "Awaiting", hint: "Where asyncio tasks waited" });
  }
  if (recording.rises.length) {
    measures.push(
      { id: "peak", title: "Peak memory", hint: "The growth that still stood at the peak" },
      { id: "growth", title: "Growth", hint: "Every rise of memory, even if it was given back" },
    );
  }
  return measures;
}

/** @param {Pick<Selection, "mode" | "weight">} selection */
export function measureOf({ mode, weight }) {
  return weight === "samples" ? mode : weight;
}

/**
 * "0-3.7" is the first four threads and the eighth.
 * @param {Iterable<number>} threads
 */
export function encodeThreads(threads) {
  const sorted = [...threads].sort((a, b) => a - b);
  const parts = [];
  for (let first = 0, last = 0; first < sorted.length; first = ++last) {
    while (sorted[last + 1] === sorted[last] + 1) last++;
    parts.push(last > first ? `${sorted[first]}-${sorted[last]}` : sorted[first]);
  }
  return parts.join(".");
}

/**
 * @param {string} text
 * @param {number} count
 */
function decodeThreads(text, count) {
  /** @type {Set<number>} */
  const threads = new Set();
  for (const part of text.split(".")) {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
    for (let i = Number(first); i <= Number(last) && i < count; i++) threads.add(i);
  }
  return threads.size ? threads : null;
}

/**
 * From seconds. Nonsense gives the whole recording.
 * @param {string} first
 * @param {string} last
 * @param {number} length
 * @returns {Range}
 */
export function decodeRange(first, last, length) {
  const from = Math.max(Math.round(Number(first) * 1e9) || 0, 0);
  const to = Math.round(Number(last) * 1e9) || Infinity;
  if (!(from < Math.min(to, length))) return { from: 0, to: Infinity };
  return { from, to: to < length ? to : Infinity };
}

/** @param {Range | null} range */
export function encodeRange(range) {
  const { from, to } = range ?? { from: 0, to: Infinity };
  return { from: from ? from / 1e9 : "", to: to < Infinity ? to / 1e9 : "" };
}

/** @param {Range} range */
export function isWhole({ from, to }) {
  return !from && to === Infinity;
}

/**
 * By time or by thread.
 * @param {Selection} selection
 */
export function isFiltered(selection) {
  return !isWhole(selection) || selection.threads !== null;
}

/**
 * @param {Pick<ProfilePage, "facts" | "recording" | "state">} page
 * @returns {Selection}
 */
function selectionOf(page) {
  const { state, recording } = page;
  const { start } = page.facts.profile;
  const asked = measuresOf(page).find(({ id, disabled }) => id === state.get("mode") && !disabled);
  const measure = asked?.id ?? measureOf(start);
  const flag = (/** @type {string} */ key, /** @type {boolean} */ usual) =>
    state.get(key) ? state.get(key) === "1" : usual;
  return {
    mode: /** @type {Selection["mode"]} */ (MODES.includes(measure) ? measure : start.mode),
    weight: /** @type {Selection["weight"]} */ (MODES.includes(measure) ? "samples" : measure),
    ...decodeRange(state.get("from"), state.get("to"), recording.lacksTimes ? 0 : recording.length),
    threads: decodeThreads(state.get("threads"), recording.threads.length),
    native: flag("c", start.native),
    internals: flag("internals", start.internals),
    fold: flag("fold", false),
  };
}

/**
 * The latest are kept, so that a zoom, a search or a step back computes nothing again.
 * @param {Pick<ProfilePage, "facts" | "recording" | "state">} page
 */
export function currentView(page) {
  /** @type {Recent<View>} */
  const views = once(page.recording, "views", () => new Recent(VIEWS_KEPT));
  const selection = selectionOf(page);
  const key = JSON.stringify({ ...selection, threads: encodeThreads(selection.threads ?? []) });
  return views.get(key, () => new View(page.recording, selection));
}
