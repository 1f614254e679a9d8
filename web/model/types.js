/* The shapes of the page's data. Every text is printable, but is not HTML. Times are nanoseconds
 * since the recording began. */

/** @typedef {"cpu" | "wall" | "gil"} Mode */
/** @typedef {"python" | "library" | "native" | "marker"} Origin `python` is the user's own. */

/**
 * What the C side worked out, for the whole recording. src/view/page_profile.c writes it.
 * @typedef {object} Facts
 * @property {"profile" | "diff" | "jit"} kind The command that it is made for.
 * @property {string} title The command, or the names of the files.
 * @property {string} version
 * @property {ProfileFacts} [profile] Only with this is there a Recording.
 * @property {import("../diff/types.js").Diff} [diff]
 * @property {import("../jit/types.js").JitLog[]} jit The JIT logs of the busiest processes.
 * @property {number[]} [logs] Their indexes in the recording.
 * @property {number} [logCount] How many that has in all.
 */

/**
 * @typedef {object} ProfileFacts
 * @property {{mode: Mode, native: boolean, internals: boolean, weight: Weight}} start
 *   The view that the command line asked for.
 * @property {boolean} fullFilenames
 * @property {boolean} knowsStates If not, every mode counts the same.
 * @property {boolean} knowsLines
 * @property {boolean} freeThreaded Then a state with the GIL means "in Python".
 * @property {Record<Mode, {counts: string, whyEmpty: string}>} modes
 *   The summary's sentence, and why the mode counts no sample ("" if it counts some).
 * @property {string[]} remarks Late and lost samples, and other things that limit the truth.
 * @property {Finding[]} findings The gravest first, as `report --json` has them.
 * @property {number[]} risesAtPeak
 */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} title
 * @property {string} advice
 * @property {{text: string, file: string, line: number, tid: number}[]} evidence
 *   `file` is a Frame's `path`. It is "", and the numbers are 0, where there is nothing to link to.
 */

/**
 * Frames that read the same but for their line.
 * @typedef {object} Func
 * @property {number} id Its index in `Recording.funcs`.
 * @property {string} text `name (file:line)`. No two have the same, so it suits a URL.
 * @property {string} name
 * @property {string} brief The name; or the whole text, for a function without a symbol.
 * @property {string} file As shown: short. The library, for C without line information.
 * @property {string} path The whole path, or "".
 * @property {string} library "" but for C.
 * @property {number} line Its first, or 0.
 * @property {Origin} origin
 * @property {boolean} kernel It is C in the kernel.
 * @property {boolean} compiled Some of its frames ran as a JIT's code.
 * @property {boolean} generated It is machine code that a perf map names, with no file.
 */

/**
 * @typedef {object} Frame
 * @property {Func} func
 * @property {string} path
 * @property {number} line Or 0.
 * @property {number} kind One of KIND.
 * @property {number} flags Of FLAG.
 */

/** @typedef {{pid: number, parentPid: number, command: string, runtime: string}} Process */
/** @typedef {{process: number, tid: number, name: string}} Thread `process` is an index. */

/**
 * Span i is `count[i]` samples in a row, of one thread, stack and state.
 * @typedef {object} Spans
 * @property {number} length
 * @property {Float64Array} time
 * @property {Float64Array} duration 0 if the file does not say.
 * @property {Uint32Array} count
 * @property {Uint32Array} thread
 * @property {Uint32Array} stack
 * @property {Uint8Array} state One of STATE.
 */

/**
 * @typedef {object} Recording
 * @property {Func[]} funcs
 * @property {Frame[]} frames
 * @property {{caller: Uint32Array, frame: Uint32Array}} stacks
 *   Stack 0 is the empty one, and a caller is less than its callees.
 * @property {Process[]} processes
 * @property {Thread[]} threads Some may have no span.
 * @property {Spans} spans
 * @property {Spans} taskSpans State 0 is an await chain, and 1 a step that stalled the loop.
 * @property {{process: number, time: number, bytes: number}[]} memory Each holds until the next.
 * @property {{thread: number, stack: number, time: number, growth: number, peak: number}[]} rises
 * @property {Map<string, Map<number, string>>} source By path and line. Tabs are spaces.
 * @property {Record<"interpreter" | "native" | "empty" | "all", Func>} standIns
 * @property {number} length
 * @property {number} elapsed
 * @property {number} startUnixMs Or 0.
 * @property {number} rateHz
 * @property {string} engine
 * @property {Mode} mode What it does not count was not recorded.
 * @property {boolean} lacksTimes Spans are laid end to end, so a timeline would mislead.
 */

/**
 * @typedef {"samples" | "tasks" | "growth" | "peak"} Weight
 *   Or await chains' samples; or bytes by which memory rose, or those still there at its peak.
 */

/**
 * @typedef {object} Selection
 * @property {Mode} mode
 * @property {number} from
 * @property {number} to Infinity for the end.
 * @property {ReadonlySet<number> | null} threads Indexes; null for all.
 * @property {boolean} native
 * @property {boolean} internals
 * @property {boolean} fold Of each run of frames that are not the user's, keeps the first.
 * @property {Weight} weight
 */

/**
 * Nodes in depth-first order; some may have no weight. Node 0 is "all". The first child of node i
 * is i + 1, and a node's next sibling is its `end`.
 * @typedef {object} Tree
 * @property {number} length
 * @property {Uint32Array} func Ids.
 * @property {Uint32Array} parent
 * @property {Uint32Array} end One past its last descendant.
 * @property {Float64Array} self
 * @property {Float64Array} total
 */

/**
 * @typedef {object} Sampled
 * @property {Float64Array} weights By stack.
 * @property {Uint32Array} stacks Those that have weight.
 * @property {number} total
 */

/** @typedef {{func: Func, self: number, total: number}} FunctionRow */
/** @typedef {{func: Func, samples: number}} Neighbour */

/**
 * A line of Python, as `report lines` has it.
 * @typedef {object} LineRow
 * @property {Frame} frame Gives its path, line and function.
 * @property {number} self As the innermost Python, so with the C that it calls.
 * @property {number} native The part of `self` that is in C.
 * @property {number} total
 * @property {number} selfNs
 */

/**
 * A line and what it spends its time in, as `record`'s summary has it.
 * @typedef {object} HotPath
 * @property {Frame | null} frame Null for a process without Python.
 * @property {string} title "job.py:18 query"
 * @property {Func[]} callees None; or the work; or the way in and the work. An import's id is -1.
 * @property {boolean} isRest Just those samples of the line that no other path counts.
 * @property {number} samples
 */

/**
 * @typedef {object} ThreadRow
 * @property {number} thread
 * @property {Float64Array} ns By STATE.
 * @property {Float64Array} samples By STATE.
 */

/**
 * Like asyncio tasks. They come in depth-first order, each under the group that awaits it.
 * @typedef {object} TaskGroup
 * @property {number} tasks How many there were on average.
 * @property {string} name A pattern, or "".
 * @property {"waiting" | "ready" | "running" | "moving"} phase
 * @property {Frame[]} frames Outermost first.
 * @property {number} depth
 */

/** @typedef {{thread: number, groups: TaskGroup[]}} TaskLoop */

export const KIND = { python: 0, native: 1, marker: 2 };

export const FLAG = {
  internal: 1,
  inlined: 2,
  library: 4,
  forNative: 8,
  compiled: 32,
  collector: 64,
  kernel: 128,
};

export const STATE = { gil: 0, noGil: 1, gilWait: 2, blocked: 3, blockedWithGil: 4, unknown: 5 };
export const STATE_COUNT = 6;
