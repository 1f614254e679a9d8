/* From the records that src/format/html.c embeds to a Recording. They come from a finished profile,
 * so each table is in order and no row is replaced. */
import { Cursor } from "./chunks.js";
import { readSpans } from "./columns.js";
import { decode, expandTabs, printable } from "./text.js";
import { FLAG, KIND } from "./types.js";

/** @typedef {import("./types.js").Func} Func */
/** @typedef {import("./types.js").Recording} Recording */

/** @type {import("./types.js").Mode[]} */
const MODES = ["wall", "cpu", "gil"];

/**
 * As src/profile/label.c.
 * @param {Pick<Func, "name" | "file" | "path" | "library" | "line" | "origin">} parts
 * @returns {Func}
 */
function makeFunc({ name, file, path, library, line, origin }) {
  name ||= "[no name]";
  const text = !file ? name : line > 0 ? `${name} (${file}:${line})` : `${name} (${file})`;
  const brief = library && name.startsWith("0x") ? text : name;
  const flags = { kernel: false, compiled: false, generated: false };
  return { id: -1, text, name, brief, file, path, library, line, origin, ...flags };
}

/** @param {string} name */
export function makeMarker(name) {
  return makeFunc({ name, file: "", path: "", library: "", line: 0, origin: "marker" });
}

class Reader {
  /** @param {import("./types.js").ProfileFacts} facts */
  constructor(facts) {
    this.facts = facts;
    this.raw = [""];
    this.strings = [""];
    /** @type {Map<string, Func>} */
    this.funcs = new Map();
    this.callers = [0];
    this.stackFrames = [0];
    /** @type {Uint8Array[]} */
    this.spans = [];
    /** @type {Uint8Array[]} */
    this.taskSpans = [];
    /** @type {Omit<Recording, "funcs" | "stacks" | "spans" | "taskSpans" | "length">} */
    this.result = {
      frames: [],
      processes: [],
      threads: [],
      memory: [],
      rises: [],
      source: new Map(),
      standIns: {
        all: this.intern(makeMarker("all")),
        interpreter: this.intern(makeMarker("[interpreter]")),
        native: this.intern(makeMarker("[native code]")),
        empty: this.intern(makeMarker("[no frames]")),
      },
      elapsed: 0,
      startUnixMs: 0,
      rateHz: 0,
      engine: "",
      mode: "wall",
      lacksTimes: false,
    };
  }

  /** @param {Func} func */
  intern(func) {
    const known = this.funcs.get(func.text);
    if (known) return known;
    func.id = this.funcs.size;
    this.funcs.set(func.text, func);
    return func;
  }

  /** @param {Cursor} record */
  text(record) {
    return this.strings[record.number()];
  }

  /** @param {Cursor} record */
  string(record) {
    const text = decode(record.take(record.number()));
    this.raw.push(text);
    this.strings.push(printable(text));
  }

  /** @param {Cursor} record */
  frame(record) {
    const kind = record.number();
    const flags = record.number();
    const name = this.text(record);
    const path = this.text(record);
    const short = this.text(record);
    const library = this.text(record);
    const line = path ? Math.max(record.number() | 0, 0) : 0;
    const first = path ? Math.max(record.number() | 0, 0) : 0;
    const file = !path ? library : this.facts.fullFilenames ? path : short || path;
    const python = flags & FLAG.library ? "library" : "python";
    const origin = kind === KIND.python ? python : kind === KIND.native ? "native" : "marker";
    const func = this.intern(makeFunc({ name, file, path, library, line: first, origin }));
    func.kernel ||= Boolean(flags & FLAG.kernel);
    func.compiled ||= Boolean(flags & FLAG.compiled);
    this.result.frames.push({ func, path, line, kind, flags });
  }

  /** @param {Cursor} record */
  stack(record) {
    this.callers.push(this.callers.length - record.number());
    this.stackFrames.push(record.number());
  }

  /** @param {Cursor} record */
  process(record) {
    this.result.processes[record.number()] = {
      pid: record.number() | 0,
      parentPid: record.number() | 0,
      command: this.text(record),
      runtime: this.text(record),
    };
  }

  /** @param {Cursor} record */
  thread(record) {
    this.result.threads[record.number()] = {
      process: record.number(),
      tid: record.number() | 0,
      name: this.text(record),
    };
  }

  /** @param {Cursor} record */
  recording(record) {
    this.result.startUnixMs = record.number() / 1e6;
    this.result.rateHz = record.number();
    this.result.engine = this.text(record);
    this.result.mode = MODES[record.number()] ?? "wall";
    this.result.lacksTimes = Boolean(record.number());
  }

  /** @param {Cursor} record */
  sourceLine(record) {
    const path = this.text(record);
    const lines = this.result.source.get(path) ?? new Map();
    lines.set(record.number() | 0, printable(expandTabs(this.raw[record.number()])));
    this.result.source.set(path, lines);
  }

  /** @param {Cursor} record */
  memory(record) {
    const reading = { process: record.number(), time: record.number(), bytes: record.number() };
    this.result.memory.push(reading);
  }

  /** @param {Cursor} record */
  rise(record) {
    this.result.rises.push({
      thread: record.number(),
      stack: record.number(),
      time: record.number(),
      growth: record.number(),
      peak: this.facts.risesAtPeak[this.result.rises.length],
    });
  }
}

/** @type {Record<number, ((reader: Reader, record: Cursor) => unknown) | undefined>} */
const RECORDS = {
  1: (reader, record) => reader.string(record),
  2: (reader, record) => reader.frame(record),
  3: (reader, record) => reader.stack(record),
  5: (reader, record) => reader.process(record),
  6: (reader, record) => reader.thread(record),
  8: (reader, record) => reader.recording(record),
  9: (reader, record) => (reader.result.elapsed = record.number()),
  11: (reader, record) => reader.sourceLine(record),
  12: (reader, record) => reader.memory(record),
  13: (reader, record) => reader.rise(record),
  22: (reader, record) => reader.spans.push(record.take(record.end - record.at)),
  23: (reader, record) => reader.taskSpans.push(record.take(record.end - record.at)),
};

/** @param {import("./types.js").Spans} spans */
function lastEnd({ length, time, duration }) {
  let end = 0;
  for (let i = 0; i < length; i++) end = Math.max(end, time[i] + duration[i]);
  return end;
}

/**
 * Frames do not say whether a perf map named them. But Python always has a file, so in a recording
 * without a registered VM, a function that has none is from such a map.
 * @param {Func[]} funcs
 * @param {Pick<Recording, "processes">} recording
 */
function markGenerated(funcs, { processes }) {
  const runtimes = processes.map(({ runtime }) => runtime).filter(Boolean);
  if (!runtimes.length || !runtimes.every((each) => /^(CPython |PyPy |JIT$)/.test(each))) return;
  for (const func of funcs) func.generated = func.origin === "python" && !func.path;
}

/**
 * @param {Uint8Array[]} chunks
 * @param {import("./types.js").ProfileFacts} facts
 * @returns {Recording}
 */
export function readRecording(chunks, facts) {
  const reader = new Reader(facts);
  for (const chunk of chunks) {
    for (const cursor = new Cursor(chunk); cursor.at < chunk.length; cursor.at = cursor.end) {
      cursor.end = chunk.length;
      const kind = cursor.number();
      cursor.end = cursor.number() + cursor.at;
      RECORDS[kind]?.(reader, cursor);
    }
  }
  const { result } = reader;
  const spans = readSpans(reader.spans, result.threads.length);
  const funcs = [...reader.funcs.values()];
  markGenerated(funcs, result);
  return {
    ...result,
    funcs,
    stacks: { caller: new Uint32Array(reader.callers), frame: new Uint32Array(reader.stackFrames) },
    spans,
    taskSpans: readSpans(reader.taskSpans, result.threads.length),
    length: Math.max(result.elapsed, lastEnd(spans)),
  };
}
