// @ts-check
// Zoom and search for the flame graph that src/view/flamegraph.c writes, which embeds this file.
"use strict";

/**
 * @typedef {object} Tree
 * @property {number} rowHeight
 * @property {boolean} [bytes] The weights are bytes, and not samples.
 * @property {[text: string, name: string, origin: string][]} labels
 * @property {[parent: number, label: number, self: number][]} nodes In depth-first order.
 * @property {[style: string, note: string, was: number, is: number, real: number][]} [changes]
 *   By node, if the graph compares two profiles; `was` and `is` are percentages.
 */

/**
 * @typedef {object} Frame
 * @property {number} parent
 * @property {number} label
 * @property {number} depth
 * @property {number} start Samples to its left.
 * @property {number} total
 * @property {number} end One past its last descendant.
 */

(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const HTML = "http://www.w3.org/1999/xhtml";
  const NARROWEST_PIXELS = 0.5;
  const PADDING_PIXELS = 3;
  const HINT = "Click a frame to zoom. Esc resets.";

  /** @param {string} id */
  const byId = (id) => /** @type {Element} */ (document.getElementById(id));

  /**
   * @param {Node} parent
   * @param {string} namespace
   * @param {string} name
   * @param {Record<string, string | number>} attributes
   * @param {string} [text]
   */
  function add(parent, namespace, name, attributes, text = "") {
    const element = document.createElementNS(namespace, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, `${value}`);
    element.textContent = text;
    return parent.appendChild(element);
  }

  /** @param {Tree["nodes"]} nodes */
  function layOut(nodes) {
    /** @type {Frame[]} */
    const frames = [];
    let start = 0;
    for (const [parent, label, self] of nodes) {
      const depth = frames.length ? frames[parent].depth + 1 : 0;
      frames.push({ parent, label, depth, start, total: self, end: frames.length + 1 });
      start += self;
    }
    for (let index = frames.length - 1; index > 0; index--) {
      const parent = frames[frames[index].parent];
      parent.total += frames[index].total;
      parent.end = Math.max(parent.end, frames[index].end);
    }
    return frames;
  }

  /** @param {string} name */
  function withoutBrackets(name) {
    let depth = 0;
    let bare = "";
    for (const character of name) {
      if ("(<".includes(character)) depth++;
      if (!depth) bare += character;
      if (depth && ")>".includes(character)) depth--;
    }
    return bare;
  }

  /**
   * Gives up the file first, then parameters and qualifiers, and the function's own name last.
   * @param {string} text
   * @param {string} name
   * @param {number} room In characters.
   */
  function shorten(text, name, room) {
    if (room < 3) return "";
    // In Python's `f.<locals>.<lambda>` the brackets are the name, and no template's parameters.
    const nested = name.includes(".<");
    const bare = nested ? name.replaceAll(".<locals>", "") : withoutBrackets(name) || name;
    const last = /^[\w.+-]+\+0x/.test(name) ? name : bare.split(/::|\./).pop() || bare;
    const fitting = [text, name, bare, last].find((choice) => choice.length <= room);
    return fitting ?? `${[...last].slice(0, room - 1).join("")}…`;
  }

  /** @type {Tree} */
  const tree = JSON.parse(byId("tree").textContent ?? "");
  const frames = layOut(tree.nodes);
  const page = document.documentElement;
  const canvas = /** @type {SVGSVGElement} */ (byId("frames"));
  const top = canvas.y.baseVal.value;

  const bar = add(page, SVG, "foreignObject", { x: "1%", y: top - 28, width: "98%", height: 27 });
  const controls = add(bar, HTML, "div", { id: "controls" });
  const reset = add(controls, HTML, "button", { id: "reset" }, "Reset zoom");
  const search = /** @type {HTMLInputElement} */ (
    add(controls, HTML, "input", {
      id: "search",
      type: "search",
      placeholder: "Search text or regex",
      "aria-label": "Search",
    })
  );
  const matched = add(controls, HTML, "span", { id: "matched", role: "status" });
  const details = add(controls, HTML, "span", { id: "details" }, HINT);

  let focus = 0;
  let matches = tree.labels.map(() => false);

  function measureCharacter() {
    const probe = /** @type {SVGTextElement} */ (add(canvas, SVG, "text", {}, "0123456789"));
    const width = probe.getComputedTextLength() / 10;
    probe.remove();
    return width || 7;
  }

  /** @param {number} bytes */
  function describeBytes(bytes) {
    const unit = Number(bytes >= 1000 * 1024) + Number(bytes >= 1000 * 1024 ** 2);
    return `${(bytes / 1024 ** (unit + 1)).toFixed(unit)} ${["KiB", "MiB", "GiB"][unit]}`;
  }

  /** @param {number} samples */
  function describeShare(samples) {
    const percent = ((100 * samples) / frames[0].total).toFixed(2);
    if (tree.bytes) return `${describeBytes(samples)}, ${percent}%`;
    return `${samples.toLocaleString("en-US")} sample${samples === 1 ? "" : "s"}, ${percent}%`;
  }

  /** @param {number} index */
  function describe(index) {
    const { label, total } = frames[index];
    return `${tree.labels[label][0]} (${tree.changes?.[index][1] ?? describeShare(total)})`;
  }

  /** @param {number[]} indexes Of frames, none beneath another. */
  function describeSum(indexes) {
    /** @param {(index: number) => number} part */
    const sum = (part) => indexes.reduce((total, index) => total + part(index), 0);
    const changes = tree.changes;
    if (!changes) return describeShare(sum((index) => frames[index].total));
    const [was, is] = [sum((index) => changes[index][2]), sum((index) => changes[index][3])];
    return `${was.toFixed(2)}% → ${is.toFixed(2)}%`;
  }

  /** @param {number} index */
  function pointsOf(index) {
    const [, , was = 0, is = 0, real] = tree.changes?.[index] ?? [];
    return real ? `${is > was ? "+" : ""}${(is - was).toFixed(1)} ` : "";
  }

  /**
   * @param {Node} parent
   * @param {number} index
   * @param {number} left As a share of the graph's width, like `width`.
   * @param {number} width
   * @param {number} room In characters.
   */
  function drawFrame(parent, index, left, width, room) {
    const frame = frames[index];
    const [text, name, origin] = tree.labels[frame.label];
    const style = tree.changes?.[index][0] ?? origin;
    const element = add(parent, SVG, "svg", {
      class: `${matches[frame.label] ? "match" : style}${index < focus ? " above" : ""}`,
      x: `${100 * left}%`,
      y: frame.depth * tree.rowHeight,
      width: `${100 * width}%`,
      height: tree.rowHeight,
      "data-frame": index,
    });
    add(element, SVG, "title", {}, describe(index));
    add(element, SVG, "rect", { width: "100%", height: "100%" });
    const points = pointsOf(index).length + name.length <= room ? pointsOf(index) : "";
    const caption = points + shorten(text, name, Math.floor(room) - points.length);
    if (caption) add(element, SVG, "text", { x: PADDING_PIXELS, y: 13 }, caption);
  }

  function draw() {
    const pixels = canvas.width.baseVal.value;
    const characterPixels = measureCharacter();
    const shown = frames[focus];
    const drawing = document.createDocumentFragment();
    let depth = 0;
    for (let index = 0; index < shown.end; ) {
      const frame = frames[index];
      const width = Math.min(frame.total / shown.total, 1);
      if (frame.end <= focus || width * pixels < NARROWEST_PIXELS) {
        index = frame.end;
        continue;
      }
      const left = Math.max(frame.start - shown.start, 0) / shown.total;
      drawFrame(drawing, index++, left, width, (width * pixels - PADDING_PIXELS) / characterPixels);
      depth = Math.max(depth, frame.depth);
    }
    canvas.replaceChildren(drawing);
    page.setAttribute("height", `${top + (depth + 2) * tree.rowHeight}`);
    reset.toggleAttribute("disabled", focus === 0);
  }

  /** @param {number} index */
  function zoom(index) {
    focus = index;
    draw();
  }

  /**
   * A pasted label such as `f (job.py:3)` should find itself, so the plain text matches too.
   * @param {string} query
   * @returns {(text: string) => boolean}
   */
  function matcher(query) {
    /** @param {string} text */
    const contains = (text) => text.toLowerCase().includes(query.toLowerCase());
    // As an expression, a marker's name such as "[interpreter]" would match nearly everything.
    if (/^\[[^\]]*\]$/.test(query)) return contains;
    try {
      const pattern = new RegExp(query, "i");
      return (text) => contains(text) || pattern.test(text);
    } catch {
      return contains;
    }
  }

  function find() {
    const test = matcher(search.value);
    matches = tree.labels.map(([text], label) => label > 0 && search.value !== "" && test(text));
    const outermost = [];
    for (let index = 0; index < frames.length; ) {
      const frame = frames[index];
      // Skipping what lies beneath a match counts each sample once.
      if (matches[frame.label]) outermost.push(index);
      index = matches[frame.label] ? frame.end : index + 1;
    }
    matched.textContent = search.value && `Matched: ${describeSum(outermost)}`;
    draw();
  }

  /** @param {Event} event */
  function frameAt(event) {
    const element = /** @type {Element} */ (event.target).closest("[data-frame]");
    return Number(element?.getAttribute("data-frame") ?? focus);
  }

  canvas.addEventListener("click", (event) => zoom(frameAt(event)));
  canvas.addEventListener("mouseover", (event) => {
    details.textContent = describe(frameAt(event));
  });
  canvas.addEventListener("mouseleave", () => {
    details.textContent = HINT;
  });
  reset.addEventListener("click", () => zoom(0));
  search.addEventListener("input", find);
  window.addEventListener("resize", draw);
  window.addEventListener("keydown", (event) => {
    const findKey = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (event.key === "Escape") {
      search.value = "";
      focus = 0;
      find();
    } else if (findKey || (event.key === "/" && event.target !== search)) {
      event.preventDefault();
      search.select();
    }
  });
  canvas.classList.add("live");
  canvas.classList.toggle("compared", "changes" in tree);
  draw();
})();
