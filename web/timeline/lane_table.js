// A lane for each thread, with its time in each state beside it.

import { STATE } from "../model/types.js";
import { encodeThreads } from "../page/selection.js";
import { fill, h, onNewWidth } from "../ui/dom.js";
import { formatBytes, formatCountOf, formatSeconds } from "../ui/format.js";
import { TABLE_ROW_HEIGHT, Table } from "../ui/table.js";
import { swatch } from "../ui/widgets.js";
import { axisMarks } from "./axis.js";
import { binsOf } from "./bins.js";
import { Brush } from "./brush.js";
import { describeLane } from "./lane_tooltip.js";
import { allLanes, groupByProcess, timesOf } from "./lanes.js";
import { inDevicePixels, paintMemory, paintStates } from "./paint.js";
import { looksOf } from "./states.js";

/** @typedef {import("./lanes.js").Lane} Lane */

const LANE_HEIGHT = 18; // as in the style sheet
const PICTURES_KEPT = 200;

export class LaneTable {
  /** @param {import("../page/types.js").ProfilePage} page */
  constructor(page) {
    this.page = page;
    this.bins = binsOf(page.recording);
    this.looks = looksOf(page.facts.profile);
    this.lanes = allLanes(page);
    /** @type {Map<number, Float64Array>} By thread and state. */
    this.times = new Map();
    this.timesKey = "";
    /** @type {Map<Lane, HTMLCanvasElement>} */
    this.pictures = new Map();
    this.picturesKey = "";
    this.width = 0;
    this.knownThreads = "";
    this.axis = h("div", { class: "axis" });
    this.brush = new Brush(page, (pixel, { offsetY }) => {
      const lane = this.table.rows[Math.floor(offsetY / TABLE_ROW_HEIGHT)];
      return lane && lane.kind !== "process" ? describeLane(page, lane, pixel) : [];
    });
    /** @type {Table<Lane>} */
    this.table = new Table({
      label: "Threads",
      columns: [
        {
          id: "thread",
          title: "Thread",
          width: "0 0 clamp(120px, 18%, 260px)",
          cell: (lane) => this.label(lane),
          sortBy: ({ title }) => title.toLowerCase(),
        },
        { id: "lane", title: this.axis, width: "1 1 0", cell: (lane) => this.picture(lane) },
        ...this.figures(),
      ],
      whenEmpty: "No thread or process matches the search.",
      keyOf: ({ key }) => key,
      classOf: ({ kind }) => `lane-${kind}`,
      arrange: groupByProcess,
      isSelected: (lane) => lane.kind === "thread" && this.isCounted(lane),
      onSort: (order) => page.state.set({ order }, "replace"),
      onPick: (lane, event) => this.pick(lane, event.shiftKey || event.ctrlKey || event.metaKey),
    });
    this.element = this.table.element;
    this.element.classList.add("lanes");
    this.element.append(this.brush.element);
    onNewWidth(this.axis, () => this.show(this.brush.shown));
  }

  /**
   * As in `report threads`, sleeping with the GIL counts as holding it.
   * @returns {import("../ui/table.js").Column<Lane>[]}
   */
  figures() {
    const shown = this.looks.filter(({ state }) =>
      state === STATE.unknown
        ? this.bins.states & (1 << state)
        : this.page.facts.profile.knowsStates && state !== STATE.blockedWithGil,
    );
    return shown.map(({ state, color, title, brief }) => {
      const states = state === STATE.gil ? [state, STATE.blockedWithGil] : [state];
      const nsOf = (/** @type {Lane} */ { kind, threads }) => {
        const times = kind === "memory" ? [] : threads.map((thread) => this.times.get(thread));
        return times.reduce(
          (sum, ns) => states.reduce((more, at) => more + (ns?.[at] ?? 0), sum),
          0,
        );
      };
      return {
        id: color,
        title: h("span", {}, swatch(color), brief),
        hint: title,
        width: "0 0 88px",
        numeric: true,
        optional: true,
        cell: (lane) => nsOf(lane) > 0 && formatSeconds(nsOf(lane) / 1e9),
        sortBy: nsOf,
      };
    });
  }

  /** @param {Lane} lane */
  isCounted({ threads }) {
    return threads.every((thread) => this.page.view.selection.threads?.has(thread));
  }

  /**
   * Picking what alone is counted brings back all threads.
   * @param {Lane} lane
   * @param {boolean} besides
   */
  pick(lane, besides) {
    const before = this.page.view.selection.threads ?? new Set();
    const isUndone = this.isCounted(lane) && (besides || before.size === lane.threads.length);
    const threads = new Set(besides ? before : []);
    for (const thread of lane.threads) threads[isUndone ? "delete" : "add"](thread);
    this.knownThreads = encodeThreads(threads);
    this.page.state.set({ threads: this.knownThreads });
  }

  /** @param {Lane} lane */
  label({ kind, title, peak }) {
    const note = kind === "memory" && h("span", { class: "place" }, ` peak ${formatBytes(peak)}`);
    return h("span", { title }, title, note);
  }

  /** @param {Lane} lane */
  picture(lane) {
    if (lane.kind === "process") {
      const { command, runtime } = this.page.recording.processes[lane.process];
      const text = [command, runtime].filter(Boolean).join(" · ");
      return h("span", { class: "muted", title: text }, text);
    }
    if (this.pictures.size > PICTURES_KEPT) this.pictures.clear();
    const canvas = this.pictures.get(lane) ?? this.paint(lane);
    this.pictures.set(lane, canvas);
    return canvas;
  }

  /** @param {Lane} lane */
  paint({ kind, process, threads, peak }) {
    const { bins, brush } = this;
    const width = inDevicePixels(this.width);
    const canvas = h("canvas", { width, height: inDevicePixels(LANE_HEIGHT) });
    if (kind === "memory") paintMemory(canvas, bins.ofMemory([process], brush.shown, width), peak);
    else paintStates(canvas, this.looks, bins.ofStates(threads, brush.shown, width), 1);
    return canvas;
  }

  /** A process that matches keeps all its lanes, and one with a thread that matches its heading. */
  matchingLanes() {
    const { search, recording, sayMatched } = this.page;
    if (!search) return this.lanes;
    const commands = recording.processes.map(({ command, pid }) => search(`${command} ${pid}`));
    const matches = (/** @type {Lane} */ lane) => commands[lane.process] || search(lane.title);
    const threads = this.lanes.filter((lane) => lane.kind === "thread" && matches(lane));
    const [found, processes] = [new Set(threads), new Set(threads.map(({ process }) => process))];
    sayMatched(threads.length ? formatCountOf(threads.length, "thread") : "No match");
    return this.lanes.filter(
      (lane) => found.has(lane) || (lane.kind !== "thread" && processes.has(lane.process)),
    );
  }

  /** @param {import("../page/selection.js").Range} shown */
  show(shown) {
    const { view, state } = this.page;
    const lanes = this.matchingLanes();
    this.element.style.setProperty("--rows", String(Math.max(lanes.length, 2)));
    const timesKey = `${view.selection.from} ${view.selection.to}`;
    if (timesKey !== this.timesKey) this.times = timesOf(view);
    this.timesKey = timesKey;
    const { left, width } = this.axis.getBoundingClientRect();
    const picturesKey = [
      shown.from,
      shown.to,
      width,
      document.documentElement.dataset.theme,
    ].join();
    if (picturesKey !== this.picturesKey) this.pictures.clear();
    this.picturesKey = picturesKey;
    this.width = width;
    fill(this.axis, axisMarks(shown, width));
    Object.assign(this.brush.element.style, {
      left: `${left - this.element.getBoundingClientRect().left}px`,
      width: `${width}px`,
      height: `${lanes.length * TABLE_ROW_HEIGHT}px`,
    });
    this.brush.show(shown);
    this.element.classList.toggle("has-choice", Boolean(view.selection.threads));
    this.table.show(lanes, state.get("order"), this.laneToReveal(lanes)?.key);
  }

  /**
   * When a link has chosen threads, the first of them.
   * @param {Lane[]} lanes
   */
  laneToReveal(lanes) {
    const threads = this.page.state.get("threads");
    const isNews = threads !== this.knownThreads;
    this.knownThreads = threads;
    return isNews
      ? lanes.find((lane) => lane.kind === "thread" && this.isCounted(lane))
      : undefined;
  }
}
