// Lies over a picture of time, and turns dragging and keys into the range that every view counts.

import { encodeRange, isWhole } from "../page/selection.js";
import { clamp, h, runKey } from "../ui/dom.js";
import { hideTooltip, showTooltip } from "../ui/tooltip.js";

/** @typedef {import("../page/selection.js").Range} Range */
/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */
/**
 * `anchor` is the end that stays. `isLive` holds while the views keep up with the pointer.
 * @typedef {{anchor: number, x: number, range: Range | null, isLive: boolean}} Drag
 */

const LEAST_DRAG = 3;
const GRIP = 6;
const SLOWEST_LIVE_MS = 60;
const SHORTEST_NS = 1e3;

export class Brush {
  /**
   * @param {ProfilePage} page
   * @param {(pixel: Range, event: PointerEvent) => import("../ui/dom.js").Child[]} describe
   */
  constructor(page, describe) {
    this.page = page;
    this.describe = describe;
    /** The time that it covers. */
    this.shown = { from: 0, to: page.recording.length };
    /** @type {Drag | null} */
    this.drag = null;
    this.window = h("div", { class: "brush-window" });
    this.element = h(
      "div",
      {
        class: "brush",
        onpointerdown: (event) => this.begin(event),
        onpointermove: (event) => (this.drag ? this.move(event, this.drag) : this.hover(event)),
        onpointerup: () => this.finish(),
        onpointercancel: () => (this.drag?.range ? this.finish() : (this.drag = null)),
        onpointerleave: hideTooltip,
        onkeydown: (event) => this.press(event),
      },
      this.window,
    );
  }

  /** The range that is counted. */
  get range() {
    const { from, to } = this.page.view.selection;
    return { from, to: Math.min(to, this.page.recording.length) };
  }

  get pixelNs() {
    return (this.shown.to - this.shown.from) / this.element.clientWidth;
  }

  /** @param {PointerEvent} event */
  timeAt({ clientX }) {
    const { from, to } = this.shown;
    return clamp(
      from + (clientX - this.element.getBoundingClientRect().left) * this.pixelNs,
      from,
      to,
    );
  }

  /**
   * Rounded, for the sake of the address.
   * @param {Range} range
   * @param {import("../page/state.js").Entry} entry
   */
  choose({ from, to }, entry) {
    const step = Math.max(
      10 ** Math.floor(Math.log10(Math.min(this.pixelNs, (to - from) / 10))),
      1,
    );
    const round = (/** @type {number} */ time) => Math.round(time / step) * step;
    const end = to < this.page.recording.length ? round(to) : Infinity;
    this.page.state.set(encodeRange({ from: round(from), to: end }), entry);
  }

  /**
   * If the pointer is on one end of the range, the other end.
   * @param {PointerEvent} event
   */
  oppositeEnd(event) {
    const { from, to } = this.range;
    const isNear = (/** @type {number} */ end) =>
      Math.abs(this.timeAt(event) - end) < GRIP * this.pixelNs;
    if (isWhole(this.page.view.selection)) return undefined;
    return isNear(to) ? from : isNear(from) ? to : undefined;
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const from = this.timeAt(event);
    const content = this.describe({ from, to: from + this.pixelNs }, event);
    this.element.classList.toggle("on-end", this.oppositeEnd(event) !== undefined);
    if (content.length) showTooltip(event.clientX, event.clientY, content);
    else hideTooltip();
  }

  /** @param {PointerEvent} event */
  begin(event) {
    if (event.button) return;
    const anchor = this.oppositeEnd(event) ?? this.timeAt(event);
    this.drag = { anchor, x: event.clientX, range: null, isLive: true };
    this.element.setPointerCapture(event.pointerId);
    hideTooltip();
  }

  /**
   * @param {PointerEvent} event
   * @param {Drag} drag
   */
  move(event, drag) {
    const time = this.timeAt(event);
    if (time === drag.anchor || (!drag.range && Math.abs(event.clientX - drag.x) < LEAST_DRAG))
      return;
    drag.range = { from: Math.min(time, drag.anchor), to: Math.max(time, drag.anchor) };
    const start = performance.now();
    if (drag.isLive) this.choose(drag.range, "preview");
    else this.show(this.shown);
    drag.isLive &&= performance.now() - start < SLOWEST_LIVE_MS;
  }

  /** A click without a drag brings back all the time. */
  finish() {
    const { drag } = this;
    this.drag = null;
    if (drag?.range) this.choose(drag.range, "push");
    else if (drag) this.page.state.set(encodeRange(null));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { from, to } = this.range;
    const { length } = this.page.recording;
    const size = to - from;
    /** @type {(start: number, wanted: number) => void} */
    const place = (start, wanted) => {
      const kept = clamp(wanted, SHORTEST_NS, length);
      const first = clamp(start, 0, length - kept);
      this.choose({ from: first, to: first + kept }, "replace");
    };
    const step = (/** @type {number} */ by) =>
      event.shiftKey ? place(from, Math.min(size + by, length - from)) : place(from + by, size);
    const narrow = () => place(from + size / 4, size / 2);
    runKey(event, {
      ArrowLeft: () => step(-size / 4),
      ArrowRight: () => step(size / 4),
      Home: () => place(0, size),
      End: () => place(length, size),
      "+": narrow,
      "=": narrow,
      "-": () => place(from - size / 2, 2 * size),
    });
  }

  /** @param {Range} shown */
  show(shown) {
    this.shown = shown;
    const { from, to } = this.drag?.range ?? this.range;
    const percent = (/** @type {number} */ ns) =>
      `${clamp((100 * ns) / (shown.to - shown.from), -1, 101)}%`;
    this.window.hidden = from <= shown.from && to >= shown.to;
    this.window.style.left = percent(from - shown.from);
    this.window.style.right = percent(shown.to - to);
  }
}
