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
 * @param {number} first
 * @param {number} end
 * @param {Float64Array} totals
 */
function sortHottestFirst(nodes, first, end, totals) {
  if (end - first > SHORT_RUN) {
    nodes.subarray(first, end).sort((a, b) => totals[b] - totals[a] || a - b);
    return;
  }
  for (let i = first + 1; i < end; i++) {
    const node = nodes[i];
    let at = i;
    for (; at > first && totals[nodes[at - 1]] < totals[node]; at--) nodes[at] = nodes[at - 1];
    nodes[at] = node;
  }
}

/**
 * The children of node n that weigh something are `nodes[starts[n]]` to `nodes[starts[n + 1] - 1]`.
 * @param {Trie} trie
 * @param {Float64Array} self
 */
function survey({ length, parent }, self) {
  const totals = self.slice();
  const descendants = new Uint32Array(length);
  const starts = new Uint32Array(length + 1);
  for (let node = length - 1; node > 0; node--) {
    if (!totals[node]) continue;
    totals[parent[node]] += totals[node];
    descendants[parent[node]] += descendants[node] + 1;
    starts[parent[node]]++;
  }
  for (let node = 0; node < length; node++) starts[node + 1] += starts[node];
  const nodes = new Uint32Array(descendants[0]);
  for (let node = length - 1; node > 0; node--) {
    if (totals[node]) nodes[--starts[parent[node]]] = node;
  }
  return { totals, descendants, starts, nodes };
}

/**
 * @param {Trie} trie
 * @param {Float64Array} self By node of the trie.
 * @returns {Tree}
 */
export function arrange(trie, self) {
  const { totals, descendants, starts, nodes } = survey(trie, self);
  const length = descendants[0] + 1;
  const tree = {
    length,
    func: new Uint32Array(length),
    parent: new Uint32Array(length),
    depth: new Uint32Array(length),
    end: new Uint32Array(length),
    self: new Float64Array(length),
    total: new Float64Array(length),
    start: new Float64Array(length),
  };
  // Until a place is filled in, its `func` is the node of the trie that belongs there.
  for (let place = 0; place < length; place++) {
    const node = tree.func[place];
    tree.func[place] = trie.label[node];
    tree.self[place] = self[node];
    tree.total[place] = totals[node];
    sortHottestFirst(nodes, starts[node], starts[node + 1], totals);
    let next = place + 1;
    for (let i = starts[node], start = tree.start[place]; i < starts[node + 1]; i++) {
      tree.func[next] = nodes[i];
      tree.parent[next] = place;
      tree.depth[next] = tree.depth[place] + 1;
      tree.start[next] = start;
      start += totals[nodes[i]];
      next += descendants[nodes[i]] + 1;
    }
    tree.end[place] = next;
  }
  return tree;
}
