/* What a selection counts, by stack and by thread. It follows src/profile/clip.c and filter.h. */
import { Trie } from "./trie.js";
import { STATE, STATE_COUNT } from "./types.js";

/** @typedef {import("./types.js").Recording} Recording */
/** @typedef {import("./types.js").Selection} Selection */
/** @typedef {{samples: Float64Array, ns: Float64Array}} Weights */

const AWAITING = 0;

/** A bit for each state that the mode counts. */
const COUNTED = {
  cpu: (1 << STATE.gil) | (1 << STATE.noGil) | (1 << STATE.unknown),
  gil: (1 << STATE.gil) | (1 << STATE.blockedWithGil) | (1 << STATE.unknown),
  wall: (1 << STATE_COUNT) - 1,
};

/**
 * @param {Recording} recording
 * @param {Selection} selection
 */
function chosenThreads(recording, { threads }) {
  return Uint8Array.from(recording.threads, (_, index) => Number(!threads || threads.has(index)));
}

/** @param {number} length */
function noWeights(length) {
  return { samples: new Float64Array(length), ns: new Float64Array(length) };
}

/**
 * Samples are counted up to each end of the range, so that ranges which meet lose and double none.
 * @param {Recording} recording
 * @param {Selection} selection
 * @param {Uint32Array} keys By span, where it is added.
 * @param {Weights} sums
 */
function addSpans(recording, selection, keys, sums) {
  const { length, time, duration, count, thread, state } = recording.spans;
  const { from, to } = selection;
  const { samples, ns } = sums;
  const chosen = chosenThreads(recording, selection);
  const counted = COUNTED[selection.mode];
  for (let i = 0; i < length; i++) {
    const start = time[i];
    const end = start + duration[i];
    if (start >= to || end < from || !((counted >> state[i]) & chosen[thread[i]])) continue;
    if (start >= from && end <= to) {
      samples[keys[i]] += count[i];
      ns[keys[i]] += duration[i];
    } else {
      const first = Math.max(start, from) - start;
      const last = Math.min(end, to) - start;
      samples[keys[i]] +=
        Math.round((count[i] * last) / duration[i]) - Math.round((count[i] * first) / duration[i]);
      ns[keys[i]] += last - first;
    }
  }
  return sums;
}

/**
 * Calls `visit` with the index of each task span that is a selected await chain. Its duration is
 * summed over its tasks, so only its start says when it was.
 * @param {Recording} recording
 * @param {Selection} selection
 * @param {(span: number) => void} visit
 */
export function eachAwaitChain(recording, selection, visit) {
  const { length, time, thread, state } = recording.taskSpans;
  const chosen = chosenThreads(recording, selection);
  for (let i = 0; i < length; i++) {
    const inRange = time[i] >= selection.from && time[i] < selection.to;
    if (state[i] === AWAITING && inRange && chosen[thread[i]]) visit(i);
  }
}

/**
 * @param {Recording} recording
 * @param {Selection} selection
 * @returns {Weights}
 */
export function weighStacks(recording, selection) {
  const sums = noWeights(recording.stacks.caller.length);
  const { weight, from, to } = selection;
  if (weight === "samples") return addSpans(recording, selection, recording.spans.stack, sums);
  if (weight === "tasks") {
    const { stack, count, duration } = recording.taskSpans;
    eachAwaitChain(recording, selection, (span) => {
      sums.samples[stack[span]] += count[span];
      sums.ns[stack[span]] += duration[span];
    });
    return sums;
  }
  const chosen = chosenThreads(recording, selection);
  for (const rise of recording.rises) {
    if (chosen[rise.thread] && rise.time >= from && rise.time < to) {
      sums.samples[rise.stack] += rise[weight];
    }
  }
  return sums;
}

/**
 * The threads that have samples, whatever the mode.
 * @param {Recording} recording
 * @param {Selection} selection
 * @returns {import("./types.js").ThreadRow[]}
 */
export function weighThreads(recording, selection) {
  const { length, thread, state } = recording.spans;
  const keys = new Uint32Array(length);
  for (let i = 0; i < length; i++) keys[i] = thread[i] * STATE_COUNT + state[i];
  const sums = noWeights(recording.threads.length * STATE_COUNT);
  addSpans(recording, { ...selection, mode: "wall" }, keys, sums);
  return recording.threads
    .map((_, index) => ({
      thread: index,
      samples: sums.samples.subarray(index * STATE_COUNT, (index + 1) * STATE_COUNT),
      ns: sums.ns.subarray(index * STATE_COUNT, (index + 1) * STATE_COUNT),
    }))
    .filter((row) => row.samples.some(Boolean));
}

/**
 * By the program's name, so that a thousand runs of a compiler add up.
 * @param {import("./types.js").Process} process
 */
function programName({ command, pid }) {
  const program = command.split(" ")[0];
  if (program) return `process ${program.slice(program.lastIndexOf("/") + 1)}`;
  return pid ? `process ${pid}` : "the program";
}

/**
 * For each stack that passes the test, its samples by program.
 * @param {Recording} recording
 * @param {Selection} selection
 * @param {(stack: number) => boolean} test
 */
export function weighPrograms(recording, selection, test) {
  const { length, thread, stack } = recording.spans;
  const programs = recording.processes.map(programName);
  const pairs = new Trie(0, 1024);
  const keys = new Uint32Array(length);
  for (let i = 0; i < length; i++) {
    if (!test(stack[i])) continue;
    keys[i] = pairs.child(pairs.child(0, stack[i]), recording.threads[thread[i]].process);
  }
  const { samples } = addSpans(recording, selection, keys, noWeights(pairs.length));
  /** @type {Map<number, [string, number][]>} */
  const shares = new Map();
  for (let node = 1; node < pairs.length; node++) {
    if (!pairs.parent[node]) shares.set(pairs.label[node], []);
    else shares.get(pairs.label[pairs.parent[node]])?.push([programs[pairs.label[node]], samples[node]]);
  }
  return shares;
}
