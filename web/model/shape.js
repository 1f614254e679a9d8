/* Which frames of each stack are shown, and the call tree that they make. None of it depends on the
 * samples, so it is kept while the mode, the time and the threads change. It follows
 * src/profile/placer.c and selection.c. */
import { once } from "./once.js";
import { Recent } from "./recent.js";
import { Trie, weighTrie } from "./trie.js";
import { FLAG, KIND } from "./types.js";

/** @typedef {import("./types.js").Frame} Frame */
/** @typedef {import("./types.js").Recording} Recording */
/** @typedef {Pick<import("./types.js").Selection, "native" | "internals" | "fold">} Showing */

const SHAPES_KEPT = 4;

/**
 * @param {Frame} frame
 * @param {Showing} showing
 */
function shows({ kind, flags }, { native, internals }) {
  if (flags & FLAG.internal && !internals) return false;
  return native || (kind !== KIND.native && !(flags & FLAG.forNative));
}

/** @param {Frame} frame */
function isOwn({ kind, flags }) {
  return kind === KIND.python && !(flags & FLAG.library);
}

/**
 * @param {Frame} frame
 * @param {Frame | undefined} above The last one that is shown.
 */
function survivesFolding(frame, above) {
  if (isOwn(frame) || (frame.kind === KIND.marker && !frame.flags)) return true;
  return !above || isOwn(above) || above.kind === KIND.marker;
}

/**
 * By stack, whether its last frame is shown.
 * @param {Recording} recording
 * @param {Showing} showing
 */
function findShown({ frames, stacks: { caller, frame } }, showing) {
  const passes = Uint8Array.from(frames, (each) => Number(shows(each, showing)));
  const shown = new Uint8Array(caller.length);
  const lastShown = new Uint32Array(caller.length);
  for (let stack = 1; stack < caller.length; stack++) {
    const above = lastShown[caller[stack]];
    shown[stack] = passes[frame[stack]];
    if (
      showing.fold &&
      !survivesFolding(frames[frame[stack]], above ? frames[above - 1] : undefined)
    ) {
      shown[stack] = 0;
    }
    lastShown[stack] = shown[stack] ? frame[stack] + 1 : above;
  }
  return shown;
}

export class Shape {
  /**
   * @param {Recording} recording
   * @param {Showing} showing
   */
  constructor(recording, showing) {
    const { caller, frame } = recording.stacks;
    const funcs = Uint32Array.from(recording.frames, (each) => each.func.id);
    this.recording = recording;
    this.native = showing.native;
    this.shown = findShown(recording, showing);
    this.trie = new Trie(recording.standIns.all.id, caller.length);
    /** By stack; 0 if it shows nothing. */
    this.nodes = new Uint32Array(caller.length);
    for (let stack = 1; stack < caller.length; stack++) {
      const above = this.nodes[caller[stack]];
      this.nodes[stack] = this.shown[stack] ? this.trie.child(above, funcs[frame[stack]]) : above;
    }
  }

  /**
   * So that a sample with nothing to show still counts.
   * @param {number} stack
   */
  standIn(stack) {
    const { standIns, frames, stacks } = this.recording;
    if (!stack) return this.trie.child(0, standIns.empty.id);
    if (!this.native) return this.trie.child(0, standIns.native.id);
    const interpreter = this.trie.child(0, standIns.interpreter.id);
    return this.trie.child(interpreter, frames[stacks.frame[stack]].func.id);
  }

  /** @param {import("./types.js").Sampled} sampled */
  tree(sampled) {
    const { nodes } = this;
    const { stacks } = sampled;
    for (let i = 0; i < stacks.length; i++) nodes[stacks[i]] ||= this.standIn(stacks[i]);
    return weighTrie(this.trie, nodes, sampled);
  }
}

/**
 * @param {Recording} recording
 * @param {Showing} showing
 */
export function shapeOf(recording, showing) {
  /** @type {Recent<Shape>} */
  const shapes = once(recording, "shapes", () => new Recent(SHAPES_KEPT));
  const key = [showing.native, showing.internals, showing.fold].join();
  return shapes.get(key, () => new Shape(recording, showing));
}
