// Numbers as the page writes them, the same in every locale.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} count */
export function formatCount(count) {
  return GROUPED.format(count);
}

/**
 * "1 sample", "1,200 samples".
 * @param {number} count
 * @param {string} noun
 * @param {string} [plural]
 */
export function formatCountOf(count, noun, plural = `${noun}s`) {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatPercent(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} seconds */
export function formatSeconds(seconds) {
  if (!seconds) return "0 s";
  if (seconds < 0.0009995) return `${(seconds * 1e6).toFixed(0)} µs`;
  if (seconds < 0.9995) return `${(seconds * 1e3).toFixed(seconds < 0.00995 ? 1 : 0)} ms`;
  return `${seconds < 99.95 ? seconds.toPrecision(3) : formatCount(seconds)} s`;
}

/**
 * A moment, with enough digits to tell it from one that is `step` seconds away.
 * @param {number} seconds
 * @param {number} step
 */
export function formatMoment(seconds, step) {
  const digits = Math.ceil(-Math.log10(step) - 1e-9);
  return `${seconds.toFixed(Math.max(0, Math.min(digits, 6)))} s`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}
