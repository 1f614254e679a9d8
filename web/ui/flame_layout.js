// Where a flame graph's boxes go. Only those wide enough to see are ever asked for, so the work
// follows the size of the window and not that of the profile.

/**
 * @typedef {object} FlameNode
 * @property {number} label tells it from its siblings, and is the same after any filtering
 * @property {number} total
 * @property {number} self
 */

/**
 * @template {FlameNode} N
 * @typedef {object} FlameTree
 * @property {N} root
 * @property {(node: N, least: number) => N[]} children those whose total is at least `least`, and
 *   more than 0; largest first
 */

/**
 * @template {FlameNode} N
 * @typedef {object} Box
 * @property {N} node
 * @property {Box<N> | null} parent
 * @property {number} x
 * @property {number} width
 * @property {number} row or -1, for a caller of the zoomed node that is left out
 * @property {number} crumbs the width of its children that are too narrow to have boxes
 * @property {boolean} isCaller it is above the zoomed node
 * @property {number} skipped how many further callers it stands for
 */

const NARROWEST_BOX = 1.5;
const MOST_CALLERS = 6;

/** @template {FlameNode} N */
export class FlameLayout {
  /**
   * @param {FlameTree<N>} tree
   * @param {number[]} path labels from the root to the zoomed node. One that is not there is passed
   *   over, so a zoom outlives hiding some of its frames.
   * @param {number} width
   */
  constructor(tree, path, width) {
    this.tree = tree;
    const chain = [tree.root];
    for (const label of path) {
      const child = tree.children(chain[chain.length - 1], 0).find((node) => node.label === label);
      if (child) chain.push(child);
    }
    /** @type {Box<N>[][]} */
    this.rows = [];
    const skipped = Math.max(0, chain.length - 1 - MOST_CALLERS);
    /** @type {Box<N> | null} */
    let parent = null;
    for (const [depth, node] of chain.entries()) {
      const row = depth > 0 && depth <= skipped ? -1 : this.rows.length;
      const isCaller = depth < chain.length - 1;
      parent = { node, parent, x: 0, width, row, crumbs: 0, isCaller, skipped: 0 };
      if (depth === skipped + 1) parent.skipped = skipped;
      if (row >= 0) this.rows.push([parent]);
    }
    this.zoomed = /** @type {Box<N>} */ (parent);
    this.scale = width / this.zoomed.node.total;
    this.isWhole = !this.zoomed.node.total;
  }

  /** @param {number} rowCount */
  growTo(rowCount) {
    while (!this.isWhole && this.rows.length < rowCount) {
      /** @type {Box<N>[]} */
      const boxes = [];
      for (const parent of this.rows[this.rows.length - 1]) this.addChildren(parent, boxes);
      if (boxes.length) this.rows.push(boxes);
      else this.isWhole = true;
    }
  }

  /**
   * @param {Box<N>} parent
   * @param {Box<N>[]} boxes
   */
  addChildren(parent, boxes) {
    const row = this.rows.length;
    let x = parent.x;
    for (const node of this.tree.children(parent.node, NARROWEST_BOX / this.scale)) {
      const width = node.total * this.scale;
      boxes.push({ node, parent, x, width, row, crumbs: 0, isCaller: false, skipped: 0 });
      x += width;
    }
    parent.crumbs = parent.x + parent.width - parent.node.self * this.scale - x;
  }

  /**
   * @param {number} row
   * @param {number} x
   */
  boxAt(row, x) {
    return this.rows[row]?.find((box) => x >= box.x && x < box.x + box.width);
  }

  /** @param {number[]} path */
  boxOn(path) {
    let box = this.zoomed;
    const above = pathOf(box).length;
    for (let depth = above; depth > path.length && box.parent; depth--) box = box.parent;
    for (const label of path.slice(above)) {
      this.growTo(box.row + 2);
      const child = this.rows[box.row + 1]?.find((b) => b.parent === box && b.node.label === label);
      if (!child) break;
      box = child;
    }
    return box.row < 0 ? this.zoomed : box;
  }
}

/**
 * The labels from the root, which is left out, down to a box.
 * @param {Box<FlameNode>} box
 */
export function pathOf(box) {
  const path = [];
  for (let at = box; at.parent; at = at.parent) path.push(at.node.label);
  return path.reverse();
}

/**
 * For the URL: "3.a.b*200", where the last label comes 200 times.
 * @param {number[]} path
 */
export function encodePath(path) {
  const parts = [];
  for (let start = 0, end = 0; start < path.length; start = end) {
    while (path[end] === path[start]) end++;
    parts.push(path[start].toString(36) + (end - start > 1 ? `*${end - start}` : ""));
  }
  return parts.join(".");
}

/** @param {string} text */
export function decodePath(text) {
  const longest = 1 << 17;
  /** @type {number[]} */
  const path = [];
  for (const [, label, times] of text.matchAll(/([0-9a-z]+)(?:\*(\d+))?/g)) {
    const end = Math.min(path.length + Number(times ?? 1), longest);
    while (path.length < end) path.push(parseInt(label, 36));
  }
  return path;
}
