/* Room for a sum for each stack or node, of which there may be hundreds of thousands. */

/**
 * Fresh memory is 0 already. But a page of it that is read before it is written, as by `+=`, faults
 * twice, and the faults take longer than the adding.
 * @param {number} length
 */
export function newSums(length) {
  return new Float64Array(length).fill(0);
}
