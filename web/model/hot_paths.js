/* The hottest lines, each with what it spends its time in. It follows src/profile/hot_paths.c,
 * which gives the reasons. */
import { childrenOf, sortTree } from "./trie.js";

/** @typedef {import("./types.js").Func} Func */
/** @typedef {import("./types.js").HotPath} HotPath */

const MOST_PATHS = 8;
const LEAST_PERCENT = 1;
const LEAST_REST_PERCENT = 3;
const BRANCH_PERCENT = 20;
const NATIVE_BRANCH_PERCENT = 2;
const DOMINANT_PERCENT = 60;

/**
 * @param {number} part
 * @param {number} whole
 * @param {number} percent
 */
function hasShare(part, whole, percent) {
  return part * 100 >= whole * percent;
}

/** @param {Func} func */
function isTelling({ origin, brief, name }) {
  return origin !== "marker" && brief === name;
}

/** @param {import("./causes.js").Cause} cause */
function titleOf({ func: { file, name }, frame }) {
  return frame?.line ? `${file}:${frame.line} ${name}` : `${file} ${name}`.trimStart();
}

/**
 * By their texts, as in C. Of two paths that share samples, the first gets them.
 * @param {import("./causes.js").Cause} a
 * @param {import("./causes.js").Cause} b
 */
function compareCauses(a, b) {
  if (a.func !== b.func) return a.func.text < b.func.text ? -1 : 1;
  return String(a.frame?.line) < String(b.frame?.line) ? -1 : 1;
}

/**
 * The hottest line is listed however cold it is.
 * @param {import("./types.js").Tree} tree
 * @param {number[]} lines
 */
function hotEnough({ total }, lines) {
  const most = lines.reduce((most, line) => Math.max(most, total[line]), 0);
  return lines.filter(
    (line) => total[line] === most || hasShare(total[line], total[0], LEAST_PERCENT),
  );
}

export class PathFinder {
  /**
   * @param {import("./types.js").Tree} tree
   * @param {import("./causes.js").Cause[]} causes What the tree's `func` stand for.
   * @param {string} [path] The file whose `calls` are wanted. Without one, only `hottest` is.
   */
  constructor(tree, causes, path) {
    const lines = childrenOf(tree, 0);
    const isInFile = (/** @type {number} */ line) => causes[tree.func[line]].frame?.path === path;
    const wanted = path === undefined ? hotEnough(tree, lines) : lines.filter(isInFile);
    this.tree = sortTree(tree, wanted, (a, b) => compareCauses(causes[a], causes[b]));
    this.causes = causes;
    this.counted = new Uint8Array(this.tree.length);
    this.matched = new Uint8Array(this.tree.length);
  }

  /** @param {number} node */
  func(node) {
    return this.causes[this.tree.func[node]].func;
  }

  /**
   * Where the program crossed into the library that `work` is in.
   * @param {number} first
   * @param {number} work
   */
  findEntry(first, work) {
    const callee = this.func(first);
    if (callee.origin === "library" || callee.name.includes(".")) return first;
    // The way into the kernel is always the same, and says nothing.
    while (work > first && this.func(work).kernel) work--;
    let entry = work;
    for (let node = work - 1; node >= first; node--) {
      if (!isTelling(this.func(node))) continue;
      if (entry !== work && this.func(node).library !== this.func(entry).library) break;
      entry = node;
    }
    return entry;
  }

  /**
   * The hottest child comes first, so a dominant path is a run of nodes.
   * @param {number} first
   */
  follow(first) {
    const { end, total } = this.tree;
    let last = first;
    while (end[last] > last + 1 && hasShare(total[last + 1], total[first], DOMINANT_PERCENT))
      last++;
    let work = last;
    while (work > first && !isTelling(this.func(work))) work--;
    const entry = this.findEntry(first, work);
    if (entry === work) work = last;
    const hasEntry = isTelling(this.func(entry)) && this.func(entry) !== this.func(work);
    return hasEntry ? [this.func(entry), this.func(work)] : [this.func(work)];
  }

  /**
   * Counts every way from the line through the callees, less what earlier paths have counted.
   * @param {number} line
   * @param {Func[]} callees
   */
  countAndMark(line, callees) {
    const { tree, counted, matched } = this;
    let samples = 0;
    for (let node = line + 1; node < tree.end[line]; node++) {
      const soFar = matched[tree.parent[node]];
      matched[node] = soFar + Number(this.func(node) === callees[soFar]);
      if (matched[node] < callees.length || counted[node]) continue;
      samples += tree.self[node];
      counted[node] = 1;
    }
    return samples;
  }

  /**
   * @param {number} line
   * @param {Func[]} callees
   * @param {number} samples
   * @returns {HotPath}
   */
  path(line, callees, samples) {
    const cause = this.causes[this.tree.func[line]];
    return { frame: cause.frame, title: titleOf(cause), callees, isRest: false, samples };
  }

  /**
   * The line's paths that have callees, until one is not worth it.
   * @param {number} line
   * @param {(samples: number) => boolean} isWorthIt
   */
  *branches(line, isWorthIt) {
    const { end, total, func } = this.tree;
    const percent = this.causes[func[line]].frame ? BRANCH_PERCENT : NATIVE_BRANCH_PERCENT;
    for (let callee = line + 1; callee < end[line]; callee = end[callee]) {
      if (!hasShare(total[callee], total[line], percent)) return;
      const callees = this.follow(callee);
      const samples = this.countAndMark(line, callees);
      if (!isWorthIt(samples)) return;
      yield this.path(line, callees, samples);
    }
  }

  /** The calls of every line of the file. */
  calls() {
    const { length, end } = this.tree;
    const paths = [];
    for (let line = 1; line < length; line = end[line]) {
      if (end[line] > line + 1) paths.push(...this.branches(line, Boolean));
    }
    return paths;
  }

  /** @param {number} leastSamples */
  hottest(leastSamples) {
    const { length, end, total } = this.tree;
    /** @type {[HotPath, number][]} With its line. */
    const found = [];
    /** @param {number} samples */
    const isWorthIt = (samples) =>
      samples >= leastSamples && (!found.length || hasShare(samples, total[0], LEAST_PERCENT));
    for (let line = 1; line < length && isWorthIt(total[line]); line = end[line]) {
      const rest = this.path(line, [], total[line]);
      for (const path of this.branches(line, isWorthIt)) {
        found.push([path, line]);
        rest.samples -= path.samples;
        rest.isRest = true;
      }
      const isLarge = !rest.isRest || hasShare(rest.samples, total[0], LEAST_REST_PERCENT);
      if (isLarge && isWorthIt(rest.samples)) found.push([rest, line]);
    }
    const kept = found.sort(([a], [b]) => b.samples - a.samples).slice(0, MOST_PATHS);
    // "The rest" means nothing once hotter lines have pushed out the line's other paths.
    return kept
      .map(([path, line]) => {
        const isAlone = kept.filter(([, other]) => other === line).length === 1;
        return path.isRest && isAlone ? this.path(line, [], total[line]) : path;
      })
      .sort((a, b) => b.samples - a.samples);
  }
}
