// The words and colours for a thread's states.

import { STATE } from "../model/types.js";

/** @typedef {{state: number, color: string, title: string, brief: string}} Look */

/**
 * From the bottom of a lane to its top.
 * @param {import("../model/types.js").ProfileFacts} facts
 * @returns {Look[]}
 */
export function looksOf({ freeThreaded }) {
  /** @type {[number, string, string, string, string][]} The last is for a free-threaded build. */
  const rows = [
    [STATE.gil, "gil", "GIL", "Runs with the GIL", "Runs in Python"],
    [STATE.blockedWithGil, "blocked-gil", "GIL", "Blocked with the GIL", "Blocked in Python"],
    [STATE.noGil, "no-gil", "No GIL", "Runs without the GIL", "Runs in C"],
    [STATE.unknown, "unknown", "Sampled", "Sampled", "Sampled"],
    [STATE.gilWait, "gil-wait", "Waits", "Waits for the GIL", "Waits to enter Python"],
    [STATE.blocked, "blocked", "Blocked", "Blocked", "Blocked"],
  ];
  return rows.map(([state, color, brief, usual, free]) => ({
    state,
    color: `state-${color}`,
    title: freeThreaded ? free : usual,
    brief: freeThreaded ? brief.replace("No GIL", "C").replace("GIL", "Python") : brief,
  }));
}
