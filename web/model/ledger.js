/* Samples or time by key, such as the stack, in any range. The spans are cut into blocks, with
 * running sums at each cut, so only the blocks at the ends of a range are gone through. */
import { STATE_COUNT } from "./types.js";

/** @typedef {import("./types.js").Spans} Spans */
/** @typedef {{from: number, to: number}} Range */
/** @typedef {"samples" | "ns" | "sampled ns"} Unit The last leaves out spans without a sample. */

const MOST_BLOCKS = 64;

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
 * @param {Spans} spans
 * @param {number} span
 * @param {Range} range
 */
function nsIn({ time, duration }, span, { from, to }) {
  return Math.max(Math.min(time[span] + duration[span], to) - Math.max(time[span], from), 0);
}

/** @type {Record<Unit, {whole: (spans: Spans) => Uint32Array | Float64Array, cut: typeof nsIn}>} */
const UNITS = {
  samples: { whole: ({ count }) => count, cut: samplesIn },
  ns: { whole: ({ duration }) => duration, cut: nsIn },
  "sampled ns": {
    whole: ({ count, duration }) =>
      count.includes(0) ? duration.map((ns, span) => count[span] && ns) : duration,
    cut: (spans, span, range) => samplesIn(spans, span, range) && nsIn(spans, span, range),
  },
};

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
   * @param {Unit} unit
   */
  constructor(spans, keys, keyCount, unit) {
    const { indexes, accounts } = openAccounts(spans, keys, keyCount);
    this.spans = spans;
    this.keys = keys;
    this.accounts = accounts;
    this.amounts = UNITS[unit].whole(spans);
    this.amountIn = UNITS[unit].cut;
    /** By account, what comes before each block, and then the whole. */
    this.sums = [new Float64Array(accounts.length)];
    /** @type {{first: number, end: number, from: number, to: number}[]} Spans, and their times. */
    this.blocks = [];
    // So the sums take at most 16 bytes a span.
    const size = Math.ceil(Math.max(accounts.length / 2, spans.length / MOST_BLOCKS));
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
    const { keys, amounts } = this;
    const { time, duration, state } = this.spans;
    const sums = this.sums[this.blocks.length].slice();
    let from = Infinity;
    let to = 0;
    for (let i = first; i < end; i++) {
      sums[indexes[keys[i] * STATE_COUNT + state[i]]] += amounts[i];
      from = Math.min(from, time[i]);
      to = Math.max(to, time[i] + duration[i]);
    }
    this.sums.push(sums);
    this.blocks.push({ first, end, from, to });
  }

  /**
   * @param {Float64Array} result
   * @param {number} first A block.
   * @param {number} end
   * @param {number} states
   */
  addBlocks(result, first, end, states) {
    const { accounts } = this;
    const [before, after] = [this.sums[first], this.sums[end]];
    for (let i = 0; i < accounts.length; i++) {
      // It multiplies, as no processor could predict a branch.
      const counts = (states >> (accounts[i] % STATE_COUNT)) & 1;
      result[(accounts[i] / STATE_COUNT) | 0] += counts * (after[i] - before[i]);
    }
  }

  /**
   * For a block that lies within the range, whose times need not be read.
   * @param {Float64Array} result
   * @param {{first: number, end: number}} block
   * @param {Uint8Array} statesOf By thread.
   */
  addWholeSpans(result, { first, end }, statesOf) {
    const { keys, amounts } = this;
    const { thread, state } = this.spans;
    for (let i = first; i < end; i++) {
      const states = statesOf[thread[i]];
      if (states) result[keys[i]] += ((states >> state[i]) & 1) * amounts[i];
    }
  }

  /**
   * @param {Float64Array} result
   * @param {{first: number, end: number}} block
   * @param {Range} range
   * @param {Uint8Array} statesOf By thread.
   */
  addSpans(result, { first, end }, range, statesOf) {
    const { keys, spans, amounts } = this;
    const { time, duration, thread, state } = spans;
    const { from, to } = range;
    for (let i = first; i < end; i++) {
      const states = statesOf[thread[i]];
      if (!states) continue;
      const start = time[i];
      const stop = start + duration[i];
      if (start >= to || stop < from) continue;
      const counts = (states >> state[i]) & 1;
      if (start >= from && stop <= to) result[keys[i]] += counts * amounts[i];
      else if (counts) result[keys[i]] += this.amountIn(spans, i, range);
    }
  }

  /**
   * @param {Range} range
   * @param {Uint8Array} statesOf By thread, a bit for each state that counts. If they differ,
   *   every span in the range is gone through.
   * @param {Float64Array} result By key; it is added to.
   */
  addUp(range, statesOf, result) {
    const { blocks } = this;
    const areAlike = statesOf.every((states) => states === statesOf[0]);
    const isWhole = (/** @type {number} */ index) =>
      blocks[index]?.from >= range.from && blocks[index].to < range.to;
    for (let index = 0; index < blocks.length; index++) {
      const block = blocks[index];
      if (isWhole(index) && !areAlike) {
        this.addWholeSpans(result, block, statesOf);
      } else if (isWhole(index)) {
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
