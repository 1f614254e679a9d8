// A JIT log in a page, as src/view/page_log.c and page_trace.c write it. Traces, lines and
// operations refer to each other by index, and -1 is none.

/**
 * A source line. Code that is not Python has no file.
 * @typedef {object} Line
 * @property {string} file
 * @property {string} scope
 * @property {number} line
 * @property {string} source Without its indentation; or "".
 * @property {number} cost In the log's measure.
 * @property {number} ops Compiled for it, in all traces; as are `guards` and `bridges`.
 * @property {number} guards
 * @property {number} bridges
 * @property {number} trace Where most of its cost is.
 */

/**
 * @typedef {object} Trace
 * @property {number} id
 * @property {"loop" | "entry" | "bridge"} role
 * @property {number} parent
 * @property {number} parentOp The guard that it leaves from, in its parent's `asm`.
 * @property {string} guard That guard's name.
 * @property {number} line Where it starts, or leaves its parent.
 * @property {string} driver
 * @property {number} entries
 * @property {number} hotness How often its hottest part ran.
 * @property {number} cost
 * @property {number} ops
 * @property {0 | 1} aborted
 * @property {0 | 1} picked By the query of `jit -q`.
 * @property {0 | 1} listed The page has its Listing.
 */

/**
 * @typedef {object} JitLog
 * @property {number} index
 * @property {number} pid Or 0.
 * @property {"samples" | "runs" | "size"} measure Or operations run, or operations compiled.
 * @property {0 | 1} hasCounters
 * @property {string} warning
 * @property {string} whyNoCode
 * @property {import("../model/types.js").Finding[]} findings For a page that has no profile.
 * @property {Line[]} lines
 * @property {Trace[]} traces A bridge comes after its parent.
 * @property {[stack: number, trace: number, op: number, line: number][]} hits
 */

/**
 * @typedef {[line: number, bytecode: string, result: string, name: string, args: string,
 *   descr: string, failArgs: string, toTrace: number, toOp: number, runs: number]} Op
 */

/**
 * One that has no operation lies after the last, where failed guards leave.
 * @typedef {[op: number, address: string, text: string, toTrace: number, toOp: number]} Instruction
 */

/** @typedef {"noopt" | "opt" | "asm"} StageName */
/** @typedef {{passes: [firstOp: number, inputs: string][], ops: Op[]}} Stage */
/** @typedef {Record<StageName, Stage> & {code: Instruction[]}} Listing */

/** @type {Record<JitLog["measure"], {title: string, hint: string}>} */
export const MEASURES = {
  samples: { title: "Samples", hint: "Its share of all the samples that the filters leave" },
  runs: { title: "Work", hint: "Its share of the operations that ran, by the JIT's counters" },
  size: { title: "Size", hint: "Its share of the operations compiled; the log has no counters" },
};
