/* What a selection counts, by stack and by thread. It follows src/profile/clip.c and filter.h. */
import { Ledger, samplesIn } from "./ledger.js";
import { once } from "./once.js";
import { newSums } from "./sums.js";
import { STATE, STATE_COUNT } from "./types.js";

/** @typedef {import("./types.js").Recording} Recording */
/** @typedef {import("./types.js").Selection} Selection */
/** @typedef {import("./ledger.js").Unit} Unit */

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

/**
 * By thread, a bit for each state that counts.
 * @param {Recording} recording
 * @param {Selection} selection
 */
function countedStates(recording, selection) {
  return chosenThreads(recording, selection).map((chosen) => chosen * COUNTED[selection.mode]);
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
 * @param {Unit} unit For memory, the samples are bytes, and there is no time.
 * @param {Float64Array} [room] For the result.
 */
export function weighStacks(recording, selection, unit, room) {
  const { spans, stacks } = recording;
  const sums = room?.fill(0) ?? newSums(stacks.caller.length);
  const { weight, from, to } = selection;
  if (weight === "samples") {
    const make = () => new Ledger(spans, spans.stack, stacks.caller.length, unit);
    const ledger = once(spans, `${unit} by stack`, make);
    return ledger.addUp(selection, countedStates(recording, selection), sums);
  }
  if (weight === "tasks") {
    const { stack, count, duration } = recording.taskSpans;
    const amounts = unit === "ns" ? duration : count;
    eachAwaitChain(recording, selection, (span) => (sums[stack[span]] += amounts[span]));
    return sums;
  }
  if (unit === "ns") return sums;
  const chosen = chosenThreads(recording, selection);
  for (const rise of recording.rises) {
    if (chosen[rise.thread] && rise.time >= from && rise.time < to) {
      sums[rise.stack] += rise[weight];
    }
  }
  return sums;
}

/**
 * By thread, chosen or not.
 * @param {Recording} recording
 * @param {Selection} range
 * @param {number} states
 * @param {Unit} unit
 */
function sumByThread({ spans, threads }, range, states, unit) {
  const make = () => new Ledger(spans, spans.thread, threads.length, unit);
  const statesOf = new Uint8Array(threads.length).fill(states);
  return once(spans, `${unit} by thread`, make).addUp(range, statesOf, newSums(threads.length));
}

/**
 * The sum of `weighStacks` in nanoseconds, for a fraction of the work.
 * @param {Recording} recording
 * @param {Selection} selection
 */
export function countedNs(recording, selection) {
  if (selection.weight !== "samples") {
    return weighStacks(recording, selection, "ns").reduce((sum, ns) => sum + ns, 0);
  }
  const chosen = chosenThreads(recording, selection);
  const times = sumByThread(recording, selection, COUNTED[selection.mode], "ns");
  return times.reduce((sum, ns, thread) => sum + chosen[thread] * ns, 0);
}

/**
 * The threads that have samples, whatever the mode.
 * @param {Recording} recording
 * @param {Selection} selection
 * @returns {import("./types.js").ThreadRow[]}
 */
export function weighThreads(recording, selection) {
  const chosen = chosenThreads(recording, selection);
  const byState = (/** @type {Unit} */ unit) =>
    Object.values(STATE).map((state) => sumByThread(recording, selection, 1 << state, unit));
  const [samples, ns] = [byState("samples"), byState("sampled ns")];
  return recording.threads
    .map((_, thread) => ({
      thread,
      samples: new Float64Array(samples.map((sums) => sums[thread])),
      ns: new Float64Array(ns.map((sums) => sums[thread])),
    }))
    .filter((row) => chosen[row.thread] && row.samples.some(Boolean));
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
 * Stack s has the spans from `order[starts[s]]` to just before `order[starts[s + 1]]`.
 * @param {Recording} recording
 */
function spansByStack({ spans: { length, stack }, stacks }) {
  const starts = new Uint32Array(stacks.caller.length + 1);
  const order = new Uint32Array(length);
  for (let i = 0; i < length; i++) starts[stack[i]]++;
  for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
  for (let i = length - 1; i >= 0; i--) order[--starts[stack[i]]] = i;
  return { starts, order };
}

/**
 * Returns a function that divides a stack's samples among the programs that they are from.
 * @param {Recording} recording
 * @param {Selection} selection
 * @returns {(stack: number, samples: number) => Iterable<[string, number]>}
 */
export function programWeigher(recording, selection) {
  const { spans, threads } = recording;
  const counted = countedStates(recording, selection);
  const programs = recording.processes.map(programName);
  if (new Set(programs).size === 1) return (_, samples) => [[programs[0], samples]];
  return (stack) => {
    const { starts, order } = once(spans, "by stack", () => spansByStack(recording));
    /** @type {Map<string, number>} */
    const shares = new Map();
    for (const span of order.subarray(starts[stack], starts[stack + 1])) {
      if (!((counted[spans.thread[span]] >> spans.state[span]) & 1)) continue;
      const program = programs[threads[spans.thread[span]].process];
      shares.set(program, (shares.get(program) ?? 0) + samplesIn(spans, span, selection));
    }
    return shares;
  };
}
