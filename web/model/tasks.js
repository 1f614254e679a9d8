/* Like asyncio tasks, grouped. It follows src/profile/task_groups.c. */
import { KIND } from "./types.js";
import { eachAwaitChain } from "./weights.js";

/** @typedef {import("./types.js").Recording} Recording */
/** @typedef {import("./types.js").TaskGroup} TaskGroup */
/** @typedef {{group: TaskGroup, above: number, children: Branch[], tasks: number}} Branch */

const TASK_MARKER = "[task";

/** @type {Map<string, TaskGroup["phase"]>} */
const PHASES = new Map([
  ["[ready to run]", "ready"],
  ["[running]", "running"],
  ["[moving too fast]", "moving"],
]);

/**
 * The last task on a stack. `above` is the stack of the task that awaits it.
 * @param {Recording} recording
 * @param {number} stack
 * @returns {Branch}
 */
function lastTask({ frames, stacks }, stack) {
  /** @type {TaskGroup} */
  const group = { tasks: 0, name: "", phase: "waiting", frames: [], depth: 0 };
  let at = stack;
  for (; at; at = stacks.caller[at]) {
    const frame = frames[stacks.frame[at]];
    const marker = frame.kind === KIND.marker ? frame.func.name : "";
    if (marker.startsWith(TASK_MARKER)) {
      group.name = marker.slice(TASK_MARKER.length + 1, -1);
      break;
    }
    const phase = at === stack && PHASES.get(marker);
    if (phase) group.phase = phase;
    else group.frames.push(frame);
  }
  group.frames.reverse();
  return { group, above: stacks.caller[at], children: [], tasks: 0 };
}

/**
 * Depth first, with the branch that has the most tasks first.
 * @param {Map<number, Branch>} branches By stack.
 */
function inOrder(branches) {
  /** @type {Branch[]} */
  const pending = [];
  for (const [, branch] of [...branches].sort(([a], [b]) => b - a)) {
    const parent = branches.get(branch.above);
    branch.tasks += branch.group.tasks;
    (parent?.children ?? pending).push(branch);
    if (parent) parent.tasks += branch.tasks;
  }
  const groups = [];
  pending.sort((a, b) => a.tasks - b.tasks);
  for (let branch; (branch = pending.pop());) {
    groups.push(branch.group);
    for (const child of branch.children.sort((a, b) => a.tasks - b.tasks)) {
      child.group.depth = branch.group.depth + 1;
      pending.push(child);
    }
  }
  return groups;
}

/**
 * @param {Recording} recording
 * @param {import("./types.js").Selection} selection
 * @returns {import("./types.js").TaskLoop[]}
 */
export function taskLoops(recording, selection) {
  const { thread, stack, duration } = recording.taskSpans;
  const { from, to } = selection;
  const isWhole = !from && to === Infinity;
  const elapsed = isWhole ? recording.elapsed : Math.min(to, recording.length) - from;
  /** @type {Map<number, Map<number, Branch>>} */
  const loops = new Map();
  eachAwaitChain(recording, selection, (span) => {
    /** @type {Map<number, Branch>} */
    const branches = loops.get(thread[span]) ?? new Map();
    for (let at = stack[span]; at && !branches.has(at);) {
      const branch = lastTask(recording, at);
      branches.set(at, branch);
      at = branch.above;
    }
    const last = branches.get(stack[span]);
    if (!last) return;
    last.group.tasks += duration[span] / Math.max(elapsed, 1);
    loops.set(thread[span], branches);
  });
  return [...loops]
    .map(([index, branches]) => ({ thread: index, groups: inOrder(branches) }))
    .sort((a, b) => a.thread - b.thread);
}
