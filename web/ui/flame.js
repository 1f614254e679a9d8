// A flame graph on a canvas, callers above callees, for the mouse and the keyboard. It draws any
// tree, and leaves the colours, the words and what a zoom means to its owner.

import { h, prepareCanvas, runKey, themeValue } from "./dom.js";
import { fitName, textWidth } from "./flame_labels.js";
import { FlameLayout, pathOf } from "./flame_layout.js";
import { formatCountOf } from "./format.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {import("./flame_layout.js").FlameNode} FlameNode */
/** @template {FlameNode} N @typedef {import("./flame_layout.js").Box<N>} Box */

/** @typedef {{fill: string, ink: string, edge?: string}} Paint Of a box, its text and its foot. */

/**
 * @template {FlameNode} N
 * @typedef {object} FlameContent
 * @property {import("./flame_layout.js").FlameTree<N>} tree
 * @property {number[]} zoom
 * @property {(node: N) => {name: string, place: string}} words
 * @property {(node: N) => Paint} paint
 * @property {(node: N) => import("./dom.js").Child[]} tooltip
 * @property {(node: N) => Record<string, () => void>} [keys] for the node under the cursor
 */

const FLAME_ROW_HEIGHT = 20;
const ROWS_AHEAD = 200; // laid out beneath the window, so that there is somewhere to scroll to
const NARROWEST_LABEL = 26;
const LABEL_MARGIN = 4;
const EDGE_HEIGHT = 3;

/** @template {FlameNode} N */
export class Flame {
  /** @param {(path: number[]) => void} onZoom */
  constructor(onZoom) {
    this.onZoom = onZoom;
    /** @type {{content: FlameContent<N>, layout: FlameLayout<N>} | undefined} */
    this.shown = undefined;
    /** @type {Box<N> | undefined} */
    this.cursor = undefined;
    this.size = "";
    this.canvas = h("canvas", {
      onpointermove: (event) => this.point(this.boxUnder(event), event),
      onpointerleave: () => this.point(undefined),
      onclick: (event) => this.zoomTo(this.boxUnder(event)),
    });
    this.outline = h("div", { class: "flame-cursor", hidden: true });
    this.sheet = h("div", { class: "flame-sheet" }, this.canvas, this.outline);
    this.element = h(
      "div",
      {
        class: "flame",
        role: "application",
        tabindex: 0,
        "data-main": true,
        "aria-label": "Flame graph. Arrow keys move, Enter zooms in and Escape zooms out.",
        onscroll: () => this.draw(),
        onkeydown: (event) => this.press(event),
        onblur: () => this.point(undefined),
      },
      this.sheet,
    );
    new ResizeObserver(() => {
      const isStale = this.element.clientWidth && this.size !== this.measure();
      if (this.shown && isStale) this.show(this.shown.content);
    }).observe(this.element);
  }

  measure() {
    return `${this.element.clientWidth} ${this.element.clientHeight}`;
  }

  /**
   * Returns the node that is zoomed to.
   * @param {FlameContent<N>} content
   */
  show(content) {
    const cursorPath = this.cursor && pathOf(this.cursor);
    if (String(content.zoom) !== String(this.shown?.content.zoom)) this.element.scrollTop = 0;
    const layout = new FlameLayout(content.tree, content.zoom, this.element.clientWidth);
    this.shown = { content, layout };
    this.size = this.measure();
    this.draw();
    this.point(undefined);
    if (cursorPath && this.element.matches(":focus-visible")) this.moveTo(layout.boxOn(cursorPath));
    return layout.zoomed.node;
  }

  draw() {
    if (!this.shown) return;
    const { layout, content } = this.shown;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.element;
    const first = Math.floor(scrollTop / FLAME_ROW_HEIGHT);
    const end = Math.ceil((scrollTop + height) / FLAME_ROW_HEIGHT);
    layout.growTo(end + ROWS_AHEAD);
    this.sheet.style.height = `${Math.max(height, (layout.rows.length + 1) * FLAME_ROW_HEIGHT)}px`;
    this.canvas.style.height = `${height}px`;
    const context = prepareCanvas(this.canvas, width, height);
    context.translate(0, -scrollTop);
    context.font = `12px ${themeValue("sans")}`;
    context.textRendering = "optimizeSpeed"; // no kerning, so the widths of glyphs add up
    context.textBaseline = "middle";
    context.fillStyle = themeValue("line");
    for (const box of layout.rows.slice(Math.max(first - 1, 0), end).flat()) {
      if (box.crumbs < 1) continue;
      const right = box.x + box.width - box.node.self * layout.scale;
      fillRow(context, box.row + 1, right - box.crumbs, box.crumbs);
    }
    drawBoxes(context, layout.rows.slice(first, end).flat(), content);
  }

  /** @param {MouseEvent} event */
  boxUnder(event) {
    const row = Math.floor((event.offsetY + this.element.scrollTop) / FLAME_ROW_HEIGHT);
    return this.shown?.layout.boxAt(row, event.offsetX);
  }

  /**
   * @param {Box<N> | undefined} box
   * @param {{clientX: number, clientY: number}} [at]
   */
  point(box, at) {
    this.cursor = box;
    this.outline.hidden = !box;
    this.canvas.style.cursor = box ? "pointer" : "";
    if (!box || !at || !this.shown) return hideTooltip();
    this.outline.style.inset = `${box.row * FLAME_ROW_HEIGHT}px auto auto ${box.x}px`;
    this.outline.style.width = `${Math.max(box.width - 1, 2)}px`;
    showTooltip(at.clientX, at.clientY, this.shown.content.tooltip(box.node));
  }

  /** @param {Box<N> | undefined} box */
  moveTo(box) {
    if (!box) return;
    const { element } = this;
    const top = box.row * FLAME_ROW_HEIGHT;
    const lowest = top + 2 * FLAME_ROW_HEIGHT - element.clientHeight;
    if (element.scrollTop < lowest) this.draw();
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, lowest));
    const corner = element.getBoundingClientRect();
    const clientY = corner.top + top - element.scrollTop + FLAME_ROW_HEIGHT / 2;
    this.point(box, { clientX: corner.left + box.x, clientY });
  }

  /** @param {Box<N> | null | undefined} box */
  zoomTo(box) {
    if (box) this.onZoom(pathOf(box));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.shown) return;
    const { layout, content } = this.shown;
    const box = this.cursor ?? layout.zoomed;
    const down = (/** @type {number} */ rows) => {
      layout.growTo(box.row + rows + 1);
      let at = box;
      while (rows--) at = layout.rows[at.row + 1]?.find((child) => child.x === at.x) ?? at;
      this.moveTo(at);
    };
    const up = (/** @type {number} */ rows) =>
      this.moveTo(layout.boxAt(Math.max(box.row - rows, 0), box.x + box.width / 2));
    const beside = (/** @type {number} */ step) =>
      this.moveTo(layout.rows[box.row][layout.rows[box.row].indexOf(box) + step]);
    const page = Math.ceil(this.element.clientHeight / FLAME_ROW_HEIGHT);
    runKey(event, {
      ArrowDown: () => down(1),
      ArrowUp: () => up(1),
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      PageDown: () => down(page),
      PageUp: () => up(page),
      Home: () => up(Infinity),
      End: () => down(1 << 17),
      Enter: () => this.zoomTo(box),
      Backspace: () => this.zoomTo(layout.zoomed.parent),
      ...content.keys?.(box.node),
    });
  }
}

/**
 * On whole pixels, with one left free as the border.
 * @param {CanvasRenderingContext2D} context
 * @param {number} row
 * @param {number} x
 * @param {number} width
 * @param {number} [height] up from the row's foot
 */
function fillRow(context, row, x, width, height = FLAME_ROW_HEIGHT - 1) {
  const left = Math.round(x);
  const columns = Math.max(Math.round(x + width) - left - 1, 1);
  context.fillRect(left, (row + 1) * FLAME_ROW_HEIGHT - 1 - height, columns, height);
}

/**
 * @template {FlameNode} N
 * @param {CanvasRenderingContext2D} context
 * @param {Box<N>[]} boxes
 * @param {FlameContent<N>} content
 */
function drawBoxes(context, boxes, content) {
  const callerInk = themeValue("text");
  let color = "";
  const use = (/** @type {string} */ wanted) => {
    if (wanted !== color) context.fillStyle = color = wanted;
  };
  for (const box of boxes) {
    const { fill, ink, edge } = content.paint(box.node);
    use(fill);
    if (box.isCaller) context.globalAlpha = 0.3;
    fillRow(context, box.row, box.x, box.width);
    if (edge) {
      use(edge);
      fillRow(context, box.row, box.x, box.width, EDGE_HEIGHT);
    }
    if (box.isCaller) context.globalAlpha = 1;
    if (box.width < NARROWEST_LABEL) continue;
    use(box.isCaller ? callerInk : ink);
    drawLabel(context, box, content.words(box.node));
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box<FlameNode>} box
 * @param {{name: string, place: string}} words
 */
function drawLabel(context, box, { name, place }) {
  const x = Math.round(box.x) + LABEL_MARGIN;
  const y = (box.row + 0.5) * FLAME_ROW_HEIGHT;
  const room = box.width - 2 * LABEL_MARGIN;
  const text = fitName(context, name, room);
  context.fillText(text, x, y);
  const note = box.skipped
    ? `${place}  (under ${formatCountOf(box.skipped, "more caller")})`
    : place;
  const indent = textWidth(context, text) + 2 * LABEL_MARGIN;
  if (text !== name || !note || indent + textWidth(context, note) > room) return;
  context.globalAlpha = 0.72;
  context.fillText(note, x + indent, y);
  context.globalAlpha = 1;
}
