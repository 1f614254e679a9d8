/* Keeps the few values that were last asked for. */

/** @template T */
export class Recent {
  /** @param {number} count */
  constructor(count) {
    this.count = count;
    /** @type {Map<string, T>} The oldest first. */
    this.kept = new Map();
  }

  /**
   * @param {string} key
   * @param {() => T} make
   */
  get(key, make) {
    const value = this.kept.get(key) ?? make();
    this.kept.delete(key);
    this.kept.set(key, value);
    if (this.kept.size > this.count) this.kept.delete([...this.kept.keys()][0]);
    return value;
  }
}
