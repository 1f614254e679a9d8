/* Works each answer out once. */

/** @type {WeakMap<object, Map<string, unknown>>} */
const answers = new WeakMap();

/**
 * @template T
 * @param {object} owner The answer is kept as long as this is.
 * @param {string} question
 * @param {() => T} work
 * @returns {T}
 */
export function once(owner, question, work) {
  const known = answers.get(owner) ?? new Map();
  answers.set(owner, known);
  if (!known.has(question)) known.set(question, work());
  return known.get(question);
}
