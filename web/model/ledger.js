/* Samples and time by key, such as the stack, in any range. The spans are cut into blocks, with
 * running sums at each cut, so only the blocks at the ends of a range are gone through. */
import { STATE_COUNT } from "./types.js";

/** @typedef {import("./types.js").Spans} Spans */
/** @typedef {{from: number, to: number}} Range */
/** @typedef {{samples: Float64Array, ns: Float64Array}} Weights */

const MOST_BLOCKS = 64;

/** @param {number} length */
export function noWeights(length) {
  return { samples: new Float64Array(length), ns: new Float64Array(length) };
}

/**
 * They are counted up to each end of the range, so that ranges which meet lose and double none.
 * @param {Spans} spans
 * @param {number} span
 * @param {Range} range
 */
export function samplesIn(spans, span, { from, to }) {
  const start = spans.time[span];
  const length = spans.duration[span];
  const count = spans.count[span];
  if (start >= to || start + length < from) return 0;
  if (start >= from && start + length <= to) return count;
  const first = Math.max(from - start, 0);
  const last = Math.min(to - start, length);
  return Math.round((count * last) / length) - Math.round((count * first) / length);
}

/**
 * An account is a key and a state that occur together, as `key * STATE_COUNT + state`.
 * @param {Spans} spans
 * @param {Uint32Array} keys
 * @param {number} keyCount
 */
function openAccounts({ length, state }, keys, keyCount) {
  const indexes = new Uint32Array(keyCount * STATE_COUNT);
  for (let i = 0; i < length; i++) indexes[keys[i] * STATE_COUNT + state[i]] = 1;
  const accounts = [];
  for (let account = 0; account < indexes.length; account++) {
    if (indexes[account]) indexes[account] = accounts.push(account) - 1;
  }
  return { indexes, accounts: new Uint32Array(accounts) };
}

export class Ledger {
  /**
   * @param {Spans} spans
   * @param {Uint32Array} keys By span.
   * @param {number} keyCount
   */
  constructor(spans, keys, keyCount) {
    const { indexes, accounts } = openAccounts(spans, keys, keyCount);
    this.spans = spans;
    this.keys = keys;
    this.keyCount = keyCount;
    this.accounts = accounts;
    /** By account, what comes before each block, and then the whole. */
    this.sums = [noWeights(accounts.length)];
    /** @type {{first: number, end: number, from: number, to: number}[]} Spans, and their times. */
    this.blocks = [];
    // So the sums take no more room than the spans do.
    const size = Math.max(accounts.length, Math.ceil(spans.length / MOST_BLOCKS));
    for (let first = 0; first < spans.length; first += size) {
      this.addBlock(first, Math.min(first + size, spans.length), indexes);
    }
  }

  /**
   * @param {number} first
   * @param {number} end
   * @param {Uint32Array} indexes By account.
   */
  addBlock(first, end, indexes) {
    const { keys } = this;
    const { time, duration, count, state } = this.spans;
    const samples = this.sums[this.blocks.length].samples.slice();
    const ns = this.sums[this.blocks.length].ns.slice();
    let from = Infinity;
    let to = 0;
    for (let i = first; i < end; i++) {
      const index = indexes[keys[i] * STATE_COUNT + state[i]];
      samples[index] += count[i];
      ns[index] += duration[i];
      from = Math.min(from, time[i]);
      to = Math.max(to, time[i] + duration[i]);
    }
    this.sums.push({ samples, ns });
    this.blocks.push({ first, end, from, to });
  }

  /**
   * @param {Weights} result
   * @param {number} first A block.
   * @param {number} end
   * @param {number} states
   */
  addBlocks({ samples, ns }, first, end, states) {
    const { accounts } = this;
    const [before, after] = [this.sums[first], this.sums[end]];
    for (let i = 0; i < accounts.length; i++) {
      if (!((states >> (accounts[i] % STATE_COUNT)) & 1)) continue;
      const key = (accounts[i] / STATE_COUNT) | 0;
      samples[key] += after.samples[i] - before.samples[i];
      ns[key] += after.ns[i] - before.ns[i];
    }
  }

  /**
   * @param {Weights} result
   * @param {{first: number, end: number}} block
   * @param {Range} range
   * @param {Uint8Array} statesOf By thread.
   */
  addSpans({ samples, ns }, { first, end }, range, statesOf) {
    const { keys, spans } = this;
    const { time, duration, count, thread, state } = spans;
    const { from, to } = range;
    for (let i = first; i < end; i++) {
      const start = time[i];
      const stop = start + duration[i];
      if (start >= to || stop < from || !((statesOf[thread[i]] >> state[i]) & 1)) continue;
      const isInside = start >= from && stop <= to;
      samples[keys[i]] += isInside ? count[i] : samplesIn(spans, i, range);
      ns[keys[i]] += isInside ? duration[i] : Math.min(stop, to) - Math.max(start, from);
    }
  }

  /**
   * @param {Range} range
   * @param {Uint8Array} statesOf By thread, a bit for each state that counts. If they differ,
   *   every span in the range is gone through.
   */
  addUp(range, statesOf) {
    const { blocks } = this;
    const result = noWeights(this.keyCount);
    const areAlike = statesOf.every((states) => states === statesOf[0]);
    const isWhole = (/** @type {number} */ index) =>
      areAlike && blocks[index]?.from >= range.from && blocks[index].to < range.to;
    for (let index = 0; index < blocks.length; index++) {
      const block = blocks[index];
      if (isWhole(index)) {
        const first = index;
        while (isWhole(index + 1)) index++;
        this.addBlocks(result, first, index + 1, statesOf[0]);
      } else if (block.from < range.to && block.to >= range.from) {
        this.addSpans(result, block, range, statesOf);
      }
    }
    return result;
  }
}
