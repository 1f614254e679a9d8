/* Spans from the records that hold them in columns (src/format/weave_columns.c). */
import { Cursor } from "./chunks.js";

/** @typedef {import("./types.js").Spans} Spans */

/**
 * A column is its width, and then that many planes of one byte a span, the lowest first.
 * @param {Cursor} cursor
 * @param {Uint8Array | Uint32Array | Float64Array} column
 */
function readColumn(cursor, column) {
  const length = column.length;
  const width = cursor.number();
  column.set(cursor.take(length));
  for (let plane = 1, scale = 256; plane < width; plane++, scale *= 256) {
    const bytes = cursor.take(length);
    for (let i = 0; i < length; i++) column[i] += bytes[i] * scale;
  }
}

/**
 * Until now, each time is a zigzag-coded step from the end of its thread's previous span.
 * @param {Spans} spans
 * @param {number} threadCount
 */
function addUpSteps({ length, time, duration, thread }, threadCount) {
  const ends = new Float64Array(threadCount);
  for (let i = 0; i < length; i++) {
    const half = time[i] / 2;
    time[i] = ends[thread[i]] + (Number.isInteger(half) ? half : -half - 0.5);
    ends[thread[i]] = time[i] + duration[i];
  }
}

/**
 * @param {Uint8Array[]} records
 * @param {number} threadCount
 * @returns {Spans}
 */
export function readSpans(records, threadCount) {
  const length = records.reduce((sum, record) => sum + new Cursor(record).number(), 0);
  const spans = {
    length,
    thread: new Uint32Array(length),
    state: new Uint8Array(length),
    count: new Uint32Array(length),
    stack: new Uint32Array(length),
    time: new Float64Array(length),
    duration: new Float64Array(length),
  };
  const columns = [spans.thread, spans.state, spans.count, spans.stack, spans.time, spans.duration];
  let first = 0;
  for (const record of records) {
    const cursor = new Cursor(record);
    const end = first + cursor.number();
    for (const column of columns) readColumn(cursor, column.subarray(first, end));
    first = end;
  }
  addUpSteps(spans, threadCount);
  return spans;
}
