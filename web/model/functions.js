/* Totals by function. A sample counts once in each, however deep the recursion. */
import { childrenOf } from "./trie.js";

/** @typedef {import("./types.js").Func} Func */
/** @typedef {import("./types.js").Tree} Tree */

/**
 * @param {Tree} tree
 * @param {number} funcCount
 */
function sumByFunction(tree, funcCount) {
  const { length, func, end, self: ownOf, total: totalOf } = tree;
  const self = new Float64Array(funcCount);
  const total = new Float64Array(funcCount);
  const sums = { self, total };
  const countedUntil = new Uint32Array(funcCount);
  for (let node = 1; node < length; node++) {
    const id = func[node];
    self[id] += ownOf[node];
    if (node < countedUntil[id]) continue;
    total[id] += totalOf[node];
    countedUntil[id] = end[node];
  }
  return sums;
}

/**
 * By falling `self`.
 * @param {Tree} tree
 * @param {Func[]} funcs
 * @returns {import("./types.js").FunctionRow[]}
 */
export function totalsOf(tree, funcs) {
  const { self, total } = sumByFunction(tree, funcs.length);
  return funcs
    .filter(({ id }) => total[id])
    .map((func) => ({ func, self: self[func.id], total: total[func.id] }))
    .sort((a, b) => b.self - a.self || b.total - a.total || (a.func.text < b.func.text ? -1 : 1));
}

/** Sums subtrees, given depth first, by function; but not one in another of the same function. */
class Tally {
  /** @param {Tree} tree */
  constructor(tree) {
    this.tree = tree;
    /** @type {Map<number, {samples: number, until: number}>} */
    this.sums = new Map();
  }

  /**
   * @param {number} id
   * @param {number} node
   */
  add(id, node) {
    const { samples, until } = this.sums.get(id) ?? { samples: 0, until: 0 };
    if (node < until) return;
    this.sums.set(id, { samples: samples + this.tree.total[node], until: this.tree.end[node] });
  }

  /** @param {Func[]} funcs */
  rows(funcs) {
    const rows = [...this.sums].map(([id, { samples }]) => ({ func: funcs[id], samples }));
    return rows.sort((a, b) => b.samples - a.samples);
  }
}

/**
 * @param {Tree} tree
 * @param {Func[]} funcs
 * @param {Func} func
 * @returns {Record<"callers" | "callees", import("./types.js").Neighbour[]>}
 */
export function neighboursOf(tree, funcs, { id }) {
  const callers = new Tally(tree);
  const callees = new Tally(tree);
  const { func, parent, total } = tree;
  const called = [];
  for (let node = 0; (node = func.indexOf(id, node + 1)) > 0;) {
    if (parent[node] && total[node]) callers.add(func[parent[node]], node);
    called.push(childrenOf(tree, node));
  }
  // In depth-first order, which recursion has upset.
  for (const node of Uint32Array.from(called.flat()).sort()) callees.add(func[node], node);
  return { callers: callers.rows(funcs), callees: callees.rows(funcs) };
}

/**
 * The weight of the samples that have a function which passes the test.
 * @param {Tree} tree
 * @param {Func[]} funcs
 * @param {(func: Func) => boolean} test
 */
export function weightMatching(tree, funcs, test) {
  const matches = funcs.map((func) => test(func));
  let weight = 0;
  for (let node = 1; node < tree.length;) {
    const isMatch = matches[tree.func[node]];
    if (isMatch) weight += tree.total[node];
    node = isMatch ? tree.end[node] : node + 1;
  }
  return weight;
}
