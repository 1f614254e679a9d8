/* Stacks regrouped by what a user would blame: the root's children are lines of Python, and beneath
 * each are the functions that it calls. src/profile/causes.c gives the reasons. */
import { makeMarker } from "./recording.js";
import { Trie, weighTrie } from "./trie.js";
import { FLAG, KIND } from "./types.js";

/** @typedef {import("./types.js").Frame} Frame */
/** @typedef {import("./types.js").Func} Func */
/** @typedef {{func: Func, frame: Frame | null}} Cause */

/**
 * Where a stack is counted.
 * @typedef {object} Place
 * @property {Frame | null} line To blame.
 * @property {number} node Of a callee beneath the line, or 0.
 * @property {number} callee The cause that is its innermost function, or 0.
 * @property {number} activity
 */

const CALLING = 0;
const FINDING_MODULE = 1;
const IMPORTING = 2;
const COLLECTING = 3;

const IMPORTER = /<frozen importlib\.|<frozen zipimport>|\/importlib\/_bootstrap/;
const PLUMBING =
  /^(__futex_|do_futex_wait|__new_sem_wait_slow|__lll_lock|__(internal_)?syscall_cancel)/;

/**
 * @param {string} name
 * @param {string} whole
 */
function isPartOf(name, whole) {
  return name.startsWith(whole) && /^($|\.|_impl$)/.test(name.slice(whole.length));
}

/** @param {Frame} frame */
function isCollector({ kind, flags, func: { name, library } }) {
  if (kind !== KIND.native) return Boolean(flags & FLAG.collector);
  const isOldName = isPartOf(name, "collect") && library.includes("python");
  return isOldName || isPartOf(name, "gc_collect_main") || isPartOf(name, "_PyGC_Collect");
}

/** @param {Frame} frame */
function packageImported({ kind, func }) {
  if (kind !== KIND.python || func.name !== "<module>") return "";
  return func.file.replace(/^<frozen /, "").split(/[/.<>]/)[0];
}

/** @param {Func} func */
function isAnonymous({ name, origin }) {
  return name.startsWith("<") && (origin === "python" || origin === "library");
}

export class Causes {
  /**
   * @param {import("./shape.js").Shape} shape
   * @param {boolean} innermost Blames the innermost line, even a library's under the user's own.
   */
  constructor({ recording, shown, native }, innermost) {
    const { caller, frame } = recording.stacks;
    this.recording = recording;
    this.native = native;
    this.innermost = innermost;
    /** @type {Cause[]} What the labels of the trie stand for. */
    this.causes = [{ func: recording.standIns.all, frame: null }];
    /** @type {Map<string | Frame, number>} */
    this.labels = new Map();
    /** By function. */
    this.callees = new Uint32Array(recording.funcs.length);
    this.trie = new Trie(0, 1024);
    /** @type {Place[]} By frame: where that blames itself. */
    const starts = recording.frames.map((line) => ({
      line,
      node: 0,
      callee: 0,
      activity: CALLING,
    }));
    const importers = recording.frames.map((each) => {
      return each.kind === KIND.python && IMPORTER.test(each.path);
    });
    /** @type {Place[]} By stack. */
    this.places = [{ line: null, node: 0, callee: 0, activity: CALLING }];
    for (let stack = 1; stack < caller.length; stack++) {
      const above = this.places[caller[stack]];
      const [last, isImporter] = [recording.frames[frame[stack]], importers[frame[stack]]];
      if (!shown[stack]) this.places.push(above);
      else if (this.takesTheBlame(above, last, isImporter)) this.places.push(starts[frame[stack]]);
      else this.places.push(this.extend(above, last, isImporter));
    }
    /** By stack, once it is known. */
    this.nodes = new Uint32Array(caller.length);
  }

  /**
   * @param {string | Frame} key
   * @param {() => Cause} make
   */
  label(key, make) {
    const label = this.labels.get(key) ?? this.causes.push(make()) - 1;
    this.labels.set(key, label);
    return label;
  }

  /** @param {string} name */
  marker(name) {
    return this.label(`marker\n${name}`, () => ({ func: makeMarker(name), frame: null }));
  }

  /**
   * A row names a callee without its file and line, so one label stands for all of that name.
   * @param {Frame} frame
   */
  callee(frame) {
    const { func } = frame;
    if (this.callees[func.id]) return this.callees[func.id];
    const key = `callee\n${func.brief}\n${isAnonymous(func) ? func.file : ""}`;
    return (this.callees[func.id] = this.label(key, () => ({ func, frame })));
  }

  /** @param {Frame} frame */
  lineNode(frame) {
    let label = this.labels.get(frame);
    if (label === undefined) {
      const { func } = frame;
      const key = `line\n${func.name}\n${this.innermost ? frame.path : func.file}\n${frame.line}`;
      label = this.label(key, () => ({ func, frame }));
      this.labels.set(frame, label);
    }
    return this.trie.child(0, label);
  }

  /**
   * @param {Place} place
   * @param {Frame} frame
   * @param {boolean} isImporter
   */
  takesTheBlame({ line }, frame, isImporter) {
    if (frame.kind !== KIND.python) return false;
    const isUnderOwn = line !== null && !(line.flags & FLAG.library);
    return this.innermost || (!isImporter && !(isUnderOwn && frame.flags & FLAG.library));
  }

  /**
   * Any activity but calling comes straight after the line, whatever came between.
   * @param {Place} place
   * @param {number} activity
   * @param {number} callee
   * @returns {Place}
   */
  enter({ line, node }, activity, callee) {
    if (!line) return { line, node: 0, callee, activity };
    const parent = (activity === CALLING && node) || this.lineNode(line);
    return { line, node: this.trie.child(parent, callee), callee, activity };
  }

  /**
   * @param {Place} place
   * @param {Frame} frame
   * @param {boolean} isImporter
   */
  extend(place, frame, isImporter) {
    const { activity } = place;
    const imported = activity <= FINDING_MODULE && packageImported(frame);
    if (imported) return this.enter(place, IMPORTING, this.marker(`import ${imported}`));
    if (activity === CALLING && isImporter) {
      return this.enter(place, FINDING_MODULE, this.marker("import"));
    }
    const isMarker = frame.flags & FLAG.collector;
    if ((activity === CALLING || (activity === COLLECTING && isMarker)) && isCollector(frame)) {
      return this.enter(place, COLLECTING, this.callee(frame));
    }
    if (activity !== CALLING || frame.flags & FLAG.inlined) return place;
    const caller = this.causes[place.callee].func;
    const { name } = frame.func;
    const isWithinC = frame.kind === KIND.native && caller.origin === "native";
    if (isWithinC && (isPartOf(name, caller.brief) || PLUMBING.test(name))) return place;
    return this.enter(place, CALLING, this.callee(frame));
  }

  /**
   * For a stack that has no Python.
   * @param {number} stack
   * @param {string} program What stands for its line.
   */
  nodeOfProgram(stack, program) {
    const process = this.trie.child(0, this.marker(program));
    const { callee } = this.places[stack];
    const label = callee || (stack && this.native ? this.marker("[interpreter]") : 0);
    return label ? this.trie.child(process, label) : process;
  }

  /**
   * Its `func` are indexes in `causes`.
   * @param {import("./types.js").Sampled} sampled
   * @param {(stack: number) => Iterable<[string, number]>} programsOf Divides a stack's weight.
   */
  tree(sampled, programsOf) {
    const { nodes } = this;
    /** @type {number[][]} Nodes and weights. */
    const ofPrograms = [];
    for (let i = 0; i < sampled.stacks.length; i++) {
      const stack = sampled.stacks[i];
      if (nodes[stack]) continue;
      const { line, node } = this.places[stack];
      if (line) {
        nodes[stack] = node || this.lineNode(line);
        continue;
      }
      for (const [program, weight] of programsOf(stack)) {
        ofPrograms.push([this.nodeOfProgram(stack, program), weight]);
      }
    }
    return weighTrie(this.trie, nodes, sampled, ofPrograms);
  }
}
