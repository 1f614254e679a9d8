/* What a selection counts, by stack and by thread. It follows src/profile/clip.c and filter.h. */
import { runsOf } from "./runs.js";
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
 * By `thread * STATE_COUNT + state`, 1 if it counts and else 0.
 * @param {Recording} recording
 * @param {Selection} selection
 */
function countedPairs(recording, selection) {
  const chosen = chosenThreads(recording, selection);
  return new Uint8Array(chosen.length * STATE_COUNT).map(
    (_, i) => chosen[Math.floor(i / STATE_COUNT)] & (COUNTED[selection.mode] >> (i % STATE_COUNT)),
  );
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
  if (weight === "samples") {
    return runsOf(recording).addUp(selection, countedPairs(recording, selection), sums);
  }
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
  const runs = runsOf(recording);
  const counted = countedPairs(recording, { ...selection, mode: "wall" });
  const sums = noWeights(counted.length);
  for (let i = 0; i < runs.pair.length; i++) {
    const pair = runs.pair[i];
    if (!counted[pair]) continue;
    sums.samples[pair] += runs.samplesIn(i, selection);
    sums.ns[pair] += runs.nsIn(i, selection);
  }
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
 * Returns a function that divides a stack's samples among the programs that they are from.
 * @param {Recording} recording
 * @param {Selection} selection
 */
export function programWeigher(recording, selection) {
  const runs = runsOf(recording);
  const counted = countedPairs(recording, selection);
  const programs = recording.processes.map(programName);
  return (/** @type {number} */ stack) => {
    /** @type {Map<string, number>} */
    const shares = new Map();
    for (let i = runs.starts[stack]; i < runs.starts[stack + 1]; i++) {
      if (!counted[runs.pair[i]]) continue;
      const program = programs[recording.threads[Math.floor(runs.pair[i] / STATE_COUNT)].process];
      shares.set(program, (shares.get(program) ?? 0) + runs.samplesIn(i, selection));
    }
    return shares;
  };
}
