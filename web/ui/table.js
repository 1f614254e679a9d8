// A sortable table for any number of rows. Only those in sight are in the document, and their
// elements are used again, which spares the browser much of its styling and layout.

import { clamp, h, refill, runKey } from "./dom.js";

export const TABLE_ROW_HEIGHT = 24; // as --row in the style sheet
const SPARE_ROWS = 2; // at each end
let tableCount = 0;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} id
 * @property {string | HTMLElement} title
 * @property {string} width as CSS `flex`
 * @property {(row: Row) => import("./dom.js").Child | import("./dom.js").Child[]} cell
 * @property {(row: Row) => number | string} [sortBy]
 * @property {boolean} [numeric] set to the right, and largest first
 * @property {boolean} [optional] left out of a narrow window
 * @property {string} [hint]
 */

/**
 * A sort is a column's id, with "-" before it for largest first.
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {(row: Row) => string | number} keyOf
 * @property {(sort: string) => void} [onSort]
 * @property {(row: Row, event: MouseEvent | KeyboardEvent) => void} [onPick] by a click or Enter
 * @property {(row: Row) => void} [onMove] by the arrow keys
 * @property {(row: Row) => boolean} [isSelected]
 * @property {(row: Row) => string} [classOf]
 * @property {string} [whenEmpty] what to say in place of no rows
 * @property {(sorted: Row[]) => Row[]} [arrange] has the last word on the order
 */

/** @template Row */
export class Table {
  /** @param {TableOptions<Row>} options */
  constructor(options) {
    this.options = options;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row[]} As they were given. */
    this.given = [];
    this.sort = "";
    this.cursor = -1;
    this.cursorId = `table-cursor-${++tableCount}`;
    this.headings = options.columns.map((column) => this.heading(column));
    /** @type {HTMLElement[]} The elements of the rows from `first` on. */
    this.slots = [];
    this.first = 0;
    this.emptiness = h("p", { class: "table-empty" }, options.whenEmpty);
    this.body = h("div", { class: "table-body", role: "rowgroup" });
    /** @type {HTMLElement} */
    this.element = h(
      "div",
      {
        class: "table",
        role: "grid",
        tabindex: 0,
        "aria-label": options.label,
        onscroll: () => this.follow(),
        onkeydown: (event) => event.target === this.element && this.press(event),
      },
      h("div", { class: "table-head", role: "row" }, this.headings),
      this.body,
    );
    new ResizeObserver(() => this.element.clientHeight && this.follow()).observe(this.element);
  }

  /**
   * @param {Row[]} rows
   * @param {string} [sort]
   * @param {string | number} [key] of a row to move to, and to scroll to if the cursor is elsewhere
   */
  show(rows, sort = "", key = undefined) {
    const { keyOf, arrange, columns } = this.options;
    const before = this.cursor in this.rows ? keyOf(this.rows[this.cursor]) : undefined;
    if (sort !== this.sort) this.element.scrollTop = 0;
    const isInOrder = rows === this.given && sort === this.sort && !arrange;
    this.given = rows;
    this.sort = sort;
    if (!isInOrder) this.rows = arrange ? arrange(this.sorted(rows)) : this.sorted(rows);
    this.cursor = this.rows.findIndex((row) => keyOf(row) === (key ?? before));
    columns.forEach(({ id }, i) => {
      const order = sort === id ? "ascending" : sort === `-${id}` ? "descending" : "none";
      this.headings[i].setAttribute("aria-sort", order);
    });
    this.element.setAttribute("aria-rowcount", String(this.rows.length + 1));
    this.body.style.height = `${this.rows.length * TABLE_ROW_HEIGHT}px`;
    if (key !== undefined && key !== before) this.reveal(true);
    this.draw();
  }

  /** @param {Row[]} rows */
  sorted(rows) {
    const sign = this.sort.startsWith("-") ? -1 : 1;
    const sortId = this.sort.replace(/^-/, "");
    const sortBy = this.options.columns.find(({ id }) => id === sortId)?.sortBy;
    if (!sortBy) return rows;
    const keyed = rows.map((row) => ({ row, key: sortBy(row) }));
    keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
    return keyed.map(({ row }) => row);
  }

  /** @param {Column<Row>} column */
  heading(column) {
    const [first, second] = column.numeric ? ["-", ""] : ["", "-"];
    const { onSort } = this.options;
    const onclick = () => onSort?.((this.sort === first + column.id ? second : first) + column.id);
    const title = onSort && column.sortBy ? h("button", { onclick }, column.title) : column.title;
    const cell = this.cell(column, "columnheader", title);
    cell.title = column.hint ?? "";
    return cell;
  }

  /**
   * @param {Column<Row>} column
   * @param {string} role
   * @param {import("./dom.js").Child} [content]
   */
  cell({ id, numeric, optional, width }, role, content) {
    const classes = `cell${numeric ? " numeric" : ""}${optional ? " optional" : ""}`;
    return h("div", { class: classes, role, "data-column": id, style: { flex: width } }, content);
  }

  addSlot() {
    const { columns, onPick } = this.options;
    const place = this.slots.length;
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (event.target instanceof Element && event.target.closest("a")) return;
      this.cursor = this.first + place;
      onPick?.(this.rows[this.cursor], event);
    };
    const cells = columns.map((column) => this.cell(column, "gridcell"));
    this.slots.push(this.body.appendChild(h("div", { role: "row", onclick }, cells)));
  }

  /**
   * @param {HTMLElement} slot
   * @param {number} index
   */
  drawRow(slot, index) {
    const row = this.rows[index];
    const { columns, isSelected, onPick, classOf } = this.options;
    const classes = [index === this.cursor && "cursor", onPick && "pickable", classOf?.(row)];
    slot.className = ["table-row", ...classes].filter(Boolean).join(" ");
    if (index === this.cursor) slot.id = this.cursorId;
    else slot.removeAttribute("id");
    slot.style.top = `${index * TABLE_ROW_HEIGHT}px`;
    slot.setAttribute("aria-rowindex", String(index + 2));
    if (isSelected) slot.setAttribute("aria-selected", String(isSelected(row)));
    columns.forEach(({ cell }, i) => refill(slot.children[i], cell(row)));
  }

  /** The rows that belong in the document. */
  inSight() {
    const { clientHeight, scrollTop } = this.element;
    // Until they are replaced, the old rows keep it scrolled past the end of a shorter list.
    const top = Math.min(scrollTop, (this.rows.length + 1) * TABLE_ROW_HEIGHT - clientHeight);
    const first = Math.max(0, Math.floor(top / TABLE_ROW_HEIGHT) - SPARE_ROWS);
    const room = Math.ceil(clientHeight / TABLE_ROW_HEIGHT) + 2 * SPARE_ROWS;
    return { first, count: Math.min(this.rows.length - first, room) };
  }

  /** After a scroll, or a change of size. */
  follow() {
    const { first, count } = this.inSight();
    if (first !== this.first || count !== this.slots.length) this.draw();
  }

  draw() {
    const { first, count } = this.inSight();
    this.first = first;
    for (const slot of this.slots.splice(count)) slot.remove();
    while (this.slots.length < count) this.addSlot();
    this.slots.forEach((slot, place) => this.drawRow(slot, first + place));
    if (!count && this.options.whenEmpty) this.body.append(this.emptiness);
    else this.emptiness.remove();
    const hasCursor = this.cursor >= first && this.cursor < first + count;
    this.element.setAttribute("aria-activedescendant", hasCursor ? this.cursorId : "");
  }

  /** @param {boolean} [withContext] If the cursor is out of sight, it comes to the middle. */
  reveal(withContext) {
    if (this.cursor < 0) return;
    const top = this.cursor * TABLE_ROW_HEIGHT;
    const lowest = top + 2 * TABLE_ROW_HEIGHT - this.element.clientHeight;
    const { scrollTop } = this.element;
    const nearest = clamp(scrollTop, lowest, top);
    this.element.scrollTop = withContext && nearest !== scrollTop ? (lowest + top) / 2 : nearest;
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.rows.length) return;
    this.cursor = clamp(index, 0, this.rows.length - 1);
    this.reveal();
    this.draw();
    this.options.onMove?.(this.rows[this.cursor]);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const page = Math.max(1, Math.floor(this.element.clientHeight / TABLE_ROW_HEIGHT) - 2);
    const pick = () => this.cursor >= 0 && this.options.onPick?.(this.rows[this.cursor], event);
    runKey(event, {
      ArrowDown: () => this.moveTo(this.cursor + 1),
      ArrowUp: () => this.moveTo(this.cursor - 1),
      PageDown: () => this.moveTo(this.cursor + page),
      PageUp: () => this.moveTo(this.cursor - page),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(Infinity),
      Enter: pick,
      " ": pick,
    });
  }
}
