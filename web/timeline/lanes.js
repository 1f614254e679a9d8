// The timeline's rows: each process, its memory and its threads.

import { STATE } from "../model/types.js";
import { View } from "../model/view.js";
import { threadTitle } from "../views/names.js";
import { binsOf } from "./bins.js";

/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

/**
 * @typedef {object} Lane
 * @property {"process" | "memory" | "thread"} kind
 * @property {string} key
 * @property {string} title
 * @property {number} process
 * @property {number[]} threads Those that a click on it counts.
 * @property {number} peak Of memory.
 */

/** With more, the order in which they began would bury those that matter. */
const MOST_IN_ORDER = 64;

/**
 * Every thread's time in each state within the range, whichever threads are counted.
 * @param {View} view
 */
export function timesOf({ recording, selection }) {
  const rows = new View(recording, { ...selection, threads: null }).threads();
  return new Map(rows.map(({ thread, ns }) => [thread, ns]));
}

/**
 * @param {ProfilePage} page
 * @param {number} process
 * @param {number[]} threads
 * @returns {Lane[]}
 */
function lanesOfProcess({ recording }, process, threads) {
  const { pid } = recording.processes[process];
  const readings = binsOf(recording).readings[process];
  const peak = readings.reduce((most, { bytes }) => Math.max(most, bytes), 0);
  /** @type {(kind: Lane["kind"], index: number, title: string) => Lane} */
  const lane = (kind, index, title) => {
    const counted = kind === "thread" ? [index] : threads;
    return { kind, key: `${kind} ${index}`, title, process, threads: counted, peak };
  };
  return [
    lane("process", process, pid ? `Process ${pid}` : "Process"),
    ...(peak ? [lane("memory", process, "Memory")] : []),
    ...threads.map((thread) => lane("thread", thread, threadTitle(recording.threads[thread]))),
  ];
}

/**
 * By process. The order is the same for every range, so that no lane moves under a drag.
 * @param {ProfilePage} page
 */
export function allLanes(page) {
  const { recording, view } = page;
  const times = timesOf(new View(recording, { ...view.selection, from: 0, to: Infinity }));
  const awake = new Map(
    [...times].map(([thread, ns]) => [thread, ns.reduce((a, b) => a + b) - ns[STATE.blocked]]),
  );
  const threads = [...times.keys()];
  if (threads.length > MOST_IN_ORDER)
    threads.sort((a, b) => (awake.get(b) ?? 0) - (awake.get(a) ?? 0));
  /** @type {Map<number, number[]>} */
  const byProcess = new Map();
  for (const thread of threads) {
    const { process } = recording.threads[thread];
    if (!byProcess.get(process)?.push(thread)) byProcess.set(process, [thread]);
  }
  return [...byProcess].flatMap(([process, own]) => lanesOfProcess(page, process, own));
}

/**
 * Puts sorted lanes back under their processes.
 * @param {Lane[]} lanes
 */
export function groupByProcess(lanes) {
  /** @type {Map<number, Lane[]>} */
  const groups = new Map();
  const heads = lanes.filter(({ kind }) => kind === "process");
  for (const head of heads) groups.set(head.process, [head]);
  for (const kind of ["memory", "thread"]) {
    for (const lane of lanes) if (lane.kind === kind) groups.get(lane.process)?.push(lane);
  }
  return [...groups.values()].flat();
}
