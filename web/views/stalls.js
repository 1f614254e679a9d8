// The steps that kept an event loop too long. The blame follows src/profile/stalls.c.

import { FLAG, KIND } from "../model/types.js";

/** @typedef {import("../model/types.js").Frame} Frame */
/** @typedef {{span: number, time: number, duration: number, thread: number, frame?: Frame}} Stall */

const STALLED = 1;

/**
 * The innermost line of the user's own in the step, or else of any Python.
 * @param {import("../model/types.js").Recording} recording
 * @param {number} stack
 */
function blame({ frames, stacks }, stack) {
  /** @type {Frame | undefined} */
  let innermost;
  for (let at = stack; at; at = stacks.caller[at]) {
    const frame = frames[stacks.frame[at]];
    if (frame.kind !== KIND.python) continue;
    if (!(frame.flags & FLAG.library)) return frame;
    innermost ??= frame;
    if (/^(Handle\._run|Runner\.run)$/.test(frame.func.name) && frame.path.includes("asyncio"))
      break;
  }
  return innermost;
}

/**
 * Those that touch the selection, the longest first.
 * @param {import("../model/view.js").View} view
 */
export function stallsOf({ recording, selection: { from, to, threads } }) {
  const { length, time, duration, thread, stack, state } = recording.taskSpans;
  /** @type {Stall[]} */
  const stalls = [];
  for (let span = 0; span < length; span++) {
    if (state[span] !== STALLED || time[span] >= to || time[span] + duration[span] <= from)
      continue;
    if (threads && !threads.has(thread[span])) continue;
    const frame = blame(recording, stack[span]);
    stalls.push({ span, time: time[span], duration: duration[span], thread: thread[span], frame });
  }
  return stalls.sort((a, b) => b.duration - a.duration);
}
