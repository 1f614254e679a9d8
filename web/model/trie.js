/* Trees that grow by (parent, label), and their arrangement for drawing. */

/** @typedef {import("./types.js").Tree} Tree */

const SHORT_RUN = 12;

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

/**
 * Nodes of equal weight stay in their order.
 * @param {Uint32Array} nodes
 * @param {number} count
 * @param {Float64Array} totals
 */
function sortHottestFirst(nodes, count, totals) {
  if (count > SHORT_RUN) {
    nodes.subarray(0, count).sort((a, b) => totals[b] - totals[a] || a - b);
    return;
  }
  for (let i = 1; i < count; i++) {
    const node = nodes[i];
    let at = i;
    for (; at > 0 && totals[nodes[at - 1]] < totals[node]; at--) nodes[at] = nodes[at - 1];
    nodes[at] = node;
  }
}

/**
 * A trie's nodes in depth-first order, which puts each near its parent in memory. That makes
 * `arrange` several times as fast, and it is called for every new selection.
 */
class Outline {
  /** @param {Trie} trie */
  constructor({ length, parent, label }) {
    const sizes = new Uint32Array(length).fill(1);
    for (let node = length - 1; node > 0; node--) sizes[parent[node]] += sizes[node];
    this.length = length;
    /** By node of the trie; the rest are by rank. */
    this.rank = new Uint32Array(length);
    this.label = new Uint32Array(length);
    /** While it is built, where the next child goes. */
    this.end = new Uint32Array(length);
    this.label[0] = label[0];
    this.end[0] = 1;
    for (let node = 1; node < length; node++) {
      /** @type {number} */
      const above = this.rank[parent[node]];
      const rank = (this.rank[node] = this.end[above]);
      this.end[above] += sizes[node];
      this.end[rank] = rank + 1;
      this.label[rank] = label[node];
    }
    // Room to work in, since fresh memory costs as much as the work does.
    this.self = new Float64Array(length);
    this.totals = new Float64Array(length);
    this.weightsFrom = new Float64Array(length + 1);
    this.sizes = sizes;
    this.countsFrom = new Uint32Array(length + 1);
    this.children = new Uint32Array(length);
  }
}

/**
 * Fills in each node's weight with all beneath it, and how many of those nodes have any. What is
 * beneath a node is a run of nodes, so both are differences of running sums.
 * @param {Outline} outline
 */
function survey({ length, end, self, totals, sizes, weightsFrom, countsFrom }) {
  for (let node = length - 1, weight = 0, count = 0; node >= 0; node--) {
    weightsFrom[node] = weight += self[node];
    const total = (totals[node] = weight - weightsFrom[end[node]]);
    countsFrom[node] = count += total > 0 || !node ? 1 : 0;
    sizes[node] = count - countsFrom[end[node]];
  }
}

/**
 * @param {number} length
 * @returns {Tree}
 */
function emptyTree(length) {
  const [func, parent, end] = [0, 1, 2].map(() => new Uint32Array(length));
  const [self, total] = [0, 1].map(() => new Float64Array(length));
  return { length, func, parent, end, self, total };
}

/** @param {Outline} outline */
function arrangeOutline({ label, end, self, totals, sizes, children }) {
  const tree = emptyTree(sizes[0]);
  // Until a place is filled in, its `func` is the node of the outline that belongs there.
  for (let place = 0; place < tree.length; place++) {
    const node = tree.func[place];
    tree.func[place] = label[node];
    tree.self[place] = self[node];
    tree.total[place] = totals[node];
    tree.end[place] = place + sizes[node];
    let count = 0;
    for (let child = node + 1; child < end[node]; child = end[child]) {
      if (totals[child]) children[count++] = child;
    }
    if (count > 1) sortHottestFirst(children, count, totals);
    for (let i = 0, next = place + 1; i < count; next += sizes[children[i++]]) {
      tree.func[next] = children[i];
      tree.parent[next] = place;
    }
  }
  return tree;
}

/** @type {WeakMap<Trie, Outline>} */
const outlines = new WeakMap();

/**
 * The tree in which item i weighs `weights[i]` at the node `nodes[i]`, unless that is the root.
 * @param {Trie} trie
 * @param {Uint32Array} nodes
 * @param {Float64Array} weights
 * @param {number[][]} [more] Pairs of a node and a weight.
 */
export function arrange(trie, nodes, weights, more = []) {
  let outline = outlines.get(trie);
  if (outline?.length !== trie.length) outlines.set(trie, (outline = new Outline(trie)));
  const self = outline.self.fill(0);
  for (let i = 0; i < weights.length; i++) {
    if (weights[i] && nodes[i]) self[outline.rank[nodes[i]]] += weights[i];
  }
  for (const [node, weight] of more) self[outline.rank[node]] += weight;
  survey(outline);
  return arrangeOutline(outline);
}
