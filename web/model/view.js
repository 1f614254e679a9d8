/* What a selection shows of a recording. Every number is the one that `report` gives with the same
 * flags. A view is cheap to make, and works each answer out once, when it is asked for. */
import { Inverted, TopDown } from "./branches.js";
import { Causes } from "./causes.js";
import { neighboursOf, totalsOf, weightMatching } from "./functions.js";
import { PathFinder } from "./hot_paths.js";
import { LineIndex, lineKey } from "./lines.js";
import { once } from "./once.js";
import { shapeOf } from "./shape.js";
import { taskLoops } from "./tasks.js";
import { countedNs, programWeigher, weighStacks, weighThreads } from "./weights.js";

/** @typedef {import("./types.js").Func} Func */
/** @typedef {import("./types.js").Selection} Selection */

const LEAST_PATH_SAMPLES = 5;

/**
 * @param {Float64Array} weights By stack.
 * @returns {import("./types.js").Sampled}
 */
function findSampled(weights) {
  const stacks = new Uint32Array(weights.length);
  let count = 0;
  let total = 0;
  for (let stack = 0; stack < weights.length; stack++) {
    stacks[count] = stack;
    count += Number(weights[stack] > 0);
    total += weights[stack];
  }
  return { weights, stacks: stacks.subarray(0, count), total };
}

/**
 * @param {import("./types.js").ProfileFacts} facts
 * @returns {Selection}
 */
export function wholeSelection({ start }) {
  return { ...start, from: 0, to: Infinity, threads: null, fold: false };
}

export class View {
  /**
   * @param {import("./types.js").Recording} recording
   * @param {Selection} selection
   */
  constructor(recording, selection) {
    this.recording = recording;
    this.selection = selection;
  }

  get shape() {
    return once(this, "shape", () => shapeOf(this.recording, this.selection));
  }

  /** By stack, its samples. */
  get weights() {
    return once(this, "weights", () => weighStacks(this.recording, this.selection, "samples"));
  }

  get sampled() {
    return once(this, "sampled", () => findSampled(this.weights));
  }

  /** Or bytes, as the selection's weight says. */
  get samples() {
    return this.sampled.total;
  }

  /** 0 if the file does not say how long a sample is. */
  get ns() {
    return once(this, "ns", () => countedNs(this.recording, this.selection));
  }

  tree() {
    return once(this, "tree", () => this.shape.tree(this.sampled));
  }

  /** @param {boolean} inverted */
  branches(inverted) {
    if (inverted) return once(this, "inverted", () => new Inverted(this.tree()));
    return new TopDown(this.tree());
  }

  functions() {
    return once(this, "functions", () => totalsOf(this.tree(), this.recording.funcs));
  }

  /** @param {Func} func */
  neighbours(func) {
    return neighboursOf(this.tree(), this.recording.funcs, func);
  }

  /** @param {(func: Func) => boolean} test */
  matched(test) {
    return weightMatching(this.tree(), this.recording.funcs, test);
  }

  /** @param {boolean} innermost */
  blame(innermost) {
    const { shape, recording, selection, weights } = this;
    const causes = once(shape, `causes ${innermost}`, () => new Causes(shape, innermost));
    const programsOf = programWeigher(recording, selection);
    const tree = causes.tree(this.sampled, (stack) => {
      if (innermost || selection.weight !== "samples") return [["no Python", weights[stack]]];
      return programsOf(stack, weights[stack]);
    });
    return { tree, causes: causes.causes };
  }

  hotPaths() {
    return once(this, "hot paths", () => {
      const { tree, causes } = this.blame(false);
      return new PathFinder(tree, causes).hottest(LEAST_PATH_SAMPLES);
    });
  }

  /** Those that have samples, in no useful order. */
  lines() {
    return once(this, "lines", () => {
      const { shape, recording, selection } = this;
      const index = once(shape, "lines", () => new LineIndex(shape));
      return index.rows(this.weights, (room) => weighStacks(recording, selection, "ns", room));
    });
  }

  /**
   * By `lineKey`, the C under each line of a file, the hottest first.
   * @param {string} path
   */
  callsIn(path) {
    return once(this, `calls in ${path}`, () => {
      const { tree, causes } = once(this, "blame of lines", () => this.blame(true));
      /** @type {Map<string, import("./types.js").HotPath[]>} */
      const byLine = new Map();
      for (const call of new PathFinder(tree, causes, path).calls()) {
        const key = call.frame ? lineKey(call.frame) : "";
        byLine.set(key, [...(byLine.get(key) ?? []), call]);
      }
      return byLine;
    });
  }

  threads() {
    return once(this, "threads", () => weighThreads(this.recording, this.selection));
  }

  tasks() {
    return once(this, "tasks", () => taskLoops(this.recording, this.selection));
  }
}
