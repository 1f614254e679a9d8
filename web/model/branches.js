/* A call tree from either end, a node at a time. A flame graph shows a few hundred of its nodes, so
 * the others are never sorted, and inverted they are never made. */

/** @typedef {import("./types.js").Tree} Tree */

/**
 * @typedef {object} Branch
 * @property {number} label A function's id.
 * @property {number} total
 * @property {number} self
 * @property {number} depth 0 for the root.
 * @property {number} first With `end`, the run of nodes or of stacks that it stands for.
 * @property {number} end
 */

/** @type {(a: Branch, b: Branch) => number} */
const hottestFirst = (a, b) => b.total - a.total;

export class TopDown {
  /** @param {Tree} tree */
  constructor(tree) {
    this.tree = tree;
    this.root = this.branch(0, 0);
  }

  /**
   * @param {number} node
   * @param {number} depth
   * @returns {Branch}
   */
  branch(node, depth) {
    const { func, total, self, end } = this.tree;
    const label = func[node];
    return { label, total: total[node], self: self[node], depth, first: node, end: end[node] };
  }

  /**
   * The hottest first.
   * @param {Branch} parent
   * @param {number} least
   */
  children(parent, least) {
    const { total, end } = this.tree;
    const children = [];
    for (let node = parent.first + 1; node < parent.end; node = end[node]) {
      if (total[node] && total[node] >= least) children.push(this.branch(node, parent.depth + 1));
    }
    return children.sort(hottestFirst);
  }

  /**
   * Returns a test of whether a match is beneath a branch.
   * @param {Uint8Array} matches By function.
   */
  leadsTo(matches) {
    const { length, func, parent, total } = this.tree;
    const leads = new Uint8Array(length);
    for (let node = length - 1; node > 0; node--) {
      if (total[node]) leads[parent[node]] |= leads[node] | matches[func[node]];
    }
    return (/** @type {Branch} */ { first }) => leads[first] > 0;
  }
}

/** Each branch is a run of stacks, which is sorted by the next caller when it is first opened. */
export class Inverted {
  /** @param {Tree} tree */
  constructor(tree) {
    const { length, func, self, total } = tree;
    const stacks = [];
    for (let node = 1; node < length; node++) if (self[node]) stacks.push(node);
    this.tree = tree;
    /** The node at which each ends. */
    this.stacks = new Uint32Array(stacks);
    /** The node of each that no branch stands for yet, or 0 if there is none left. */
    this.callers = this.stacks.slice();
    /** @type {Branch} */
    this.root = {
      label: func[0],
      total: total[0],
      self: 0,
      depth: 0,
      first: 0,
      end: stacks.length,
    };
    /** @type {Map<Branch, Branch[]>} */
    this.opened = new Map();
  }

  /**
   * Sums the stacks by their next caller. Each `end` is, for now, a count of stacks.
   * @param {Branch} branch
   */
  group({ first, end, depth }) {
    const { stacks, callers } = this;
    const { func, parent, self } = this.tree;
    /** @type {Map<number, Branch>} */
    const children = new Map();
    for (let i = first; i < end; i++) {
      if (!callers[i]) continue;
      const label = func[callers[i]];
      let child = children.get(label);
      if (!child) {
        child = { label, total: 0, self: 0, depth: depth + 1, first: 0, end: 0 };
        children.set(label, child);
      }
      child.total += self[stacks[i]];
      if (!parent[callers[i]]) child.self += self[stacks[i]];
      child.end++;
    }
    return children;
  }

  /**
   * Gives each child its run. Stacks that have no more callers go last.
   * @param {Branch} branch
   */
  open(branch) {
    const { func, parent } = this.tree;
    const children = this.group(branch);
    const stacks = this.stacks.slice(branch.first, branch.end);
    const callers = this.callers.slice(branch.first, branch.end);
    let next = branch.first;
    for (const child of children.values()) {
      child.first = next;
      next += child.end;
      child.end = child.first;
    }
    for (let i = 0; i < stacks.length; i++) {
      const child = callers[i] ? children.get(func[callers[i]]) : undefined;
      const place = child ? child.end++ : next++;
      this.stacks[place] = stacks[i];
      this.callers[place] = parent[callers[i]];
    }
    return [...children.values()];
  }

  /**
   * The hottest first.
   * @param {Branch} parent
   * @param {number} least
   */
  children(parent, least) {
    const children = this.opened.get(parent) ?? this.open(parent);
    this.opened.set(parent, children);
    return children.filter(({ total }) => total >= least).sort(hottestFirst);
  }

  /**
   * Returns a test of whether a match is beneath a branch.
   * @param {Uint8Array} matches By function.
   */
  leadsTo(matches) {
    const { length, func, parent } = this.tree;
    /** By node, how many frames there are from it to its outermost match, both included. */
    const reach = new Uint32Array(length);
    for (let node = 1; node < length; node++) {
      reach[node] = reach[parent[node]] ? reach[parent[node]] + 1 : matches[func[node]];
    }
    return (/** @type {Branch} */ { first, end, depth }) => {
      for (let i = first; i < end; i++) if (reach[this.stacks[i]] > depth) return true;
      return false;
    };
  }
}
