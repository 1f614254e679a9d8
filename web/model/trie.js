/* Trees that grow by (parent, label), and their weights. */
import { newSums } from "./sums.js";

/** @typedef {import("./types.js").Tree} Tree */

/**
 * @param {Uint32Array} array
 * @param {number} length
 */
function widened(array, length) {
  const wider = new Uint32Array(length);
  wider.set(array);
  return wider;
}

/** Node 0 is the root, and a parent is less than its children. */
export class Trie {
  /**
   * @param {number} rootLabel
   * @param {number} expected How many nodes to make room for.
   */
  constructor(rootLabel, expected) {
    const room = 2 ** Math.ceil(Math.log2(expected + 16));
    this.length = 1;
    this.parent = new Uint32Array(room);
    this.label = new Uint32Array(room);
    this.slots = new Uint32Array(2 * room);
    this.label[0] = rootLabel;
  }

  /**
   * @param {number} parent
   * @param {number} label
   */
  slotOf(parent, label) {
    const { slots } = this;
    const mask = slots.length - 1;
    const hash = Math.imul(Math.imul(parent, 0x9e3779b1) ^ label, 0x85ebca6b);
    let slot = (hash ^ (hash >>> 15)) & mask;
    for (let node; (node = slots[slot]); slot = (slot + 1) & mask) {
      if (this.parent[node] === parent && this.label[node] === label) break;
    }
    return slot;
  }

  grow() {
    this.parent = widened(this.parent, 2 * this.length);
    this.label = widened(this.label, 2 * this.length);
    this.slots = new Uint32Array(4 * this.length);
    for (let node = 1; node < this.length; node++) {
      this.slots[this.slotOf(this.parent[node], this.label[node])] = node;
    }
  }

  /**
   * Finds or adds it.
   * @param {number} parent
   * @param {number} label
   */
  child(parent, label) {
    if (this.length === this.parent.length) this.grow();
    const slot = this.slotOf(parent, label);
    if (!this.slots[slot]) {
      this.parent[this.length] = parent;
      this.label[this.length] = label;
      this.slots[slot] = this.length++;
    }
    return this.slots[slot];
  }
}

/** A trie's nodes in depth-first order. It is kept from one selection to the next. */
class Outline {
  /** @param {Trie} trie */
  constructor({ length, parent, label }) {
    const sizes = new Uint32Array(length).fill(1);
    for (let node = length - 1; node > 0; node--) sizes[parent[node]] += sizes[node];
    this.length = length;
    /** By node of the trie; the rest are by rank. */
    this.rank = new Uint32Array(length);
    this.func = new Uint32Array(length);
    this.parent = new Uint32Array(length);
    /** While it is built, where the next child goes. */
    this.end = new Uint32Array(length);
    this.func[0] = label[0];
    this.end[0] = 1;
    for (let node = 1; node < length; node++) {
      /** @type {number} */
      const above = this.rank[parent[node]];
      const rank = (this.rank[node] = this.end[above]);
      this.end[above] += sizes[node];
      this.end[rank] = rank + 1;
      this.func[rank] = label[node];
      this.parent[rank] = above;
    }
  }
}

/** @type {WeakMap<Trie, Outline>} */
const outlines = new WeakMap();

/**
 * The tree in which each stack has its weight at `nodes[stack]`, unless that is the root.
 * @param {Trie} trie
 * @param {Uint32Array} nodes
 * @param {import("./types.js").Sampled} sampled
 * @param {number[][]} [more] Pairs of a node and a weight.
 * @returns {Tree}
 */
export function weighTrie(trie, nodes, { stacks, weights }, more = []) {
  let outline = outlines.get(trie);
  if (outline?.length !== trie.length) outlines.set(trie, (outline = new Outline(trie)));
  const { length, rank, func, parent, end } = outline;
  const self = newSums(length);
  for (let i = 0; i < stacks.length; i++) self[rank[nodes[stacks[i]]]] += weights[stacks[i]];
  self[0] = 0;
  for (const [node, weight] of more) self[rank[node]] += weight;
  const total = self.slice();
  for (let node = length - 1; node > 0; node--) total[parent[node]] += total[node];
  return { length, func, parent, end, self, total };
}

/**
 * Those that have weight.
 * @param {Tree} tree
 * @param {number} node
 */
export function childrenOf({ end, total }, node) {
  const children = [];
  for (let child = node + 1; child < end[node]; child = end[child]) {
    if (total[child]) children.push(child);
  }
  return children;
}

/**
 * A copy in which the hottest child comes first, and no node but the root is without weight.
 * @param {Tree} tree
 * @param {number[]} tops The root's children that are wanted.
 * @param {(a: number, b: number) => number} compareLabels For nodes of equal weight.
 * @returns {Tree}
 */
export function sortTree(tree, tops, compareLabels) {
  const room = tops.reduce((sum, top) => sum + tree.end[top] - top, 1);
  const [func, parent, end] = [0, 1, 2].map(() => new Uint32Array(room));
  const [self, total] = [0, 1].map(() => new Float64Array(room));
  /** Each a node, after its parent's place. */
  const waiting = [0, 0];
  /** @type {(a: number, b: number) => number} */
  const compare = (a, b) =>
    tree.total[b] - tree.total[a] || compareLabels(tree.func[a], tree.func[b]);
  let length = 0;
  for (let node; (node = waiting.pop()) !== undefined; length++) {
    parent[length] = waiting.pop() ?? 0;
    func[length] = tree.func[node];
    self[length] = tree.self[node];
    total[length] = tree.total[node];
    end[length] = length + 1;
    const children = (node ? childrenOf(tree, node) : tops).sort(compare);
    for (let i = children.length - 1; i >= 0; i--) waiting.push(length, children[i]);
  }
  for (let place = length - 1; place > 0; place--) {
    end[parent[place]] = Math.max(end[parent[place]], end[place]);
  }
  return { length, func, parent, end, self, total };
}
