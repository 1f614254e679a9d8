// Builds elements. Children become text nodes and never markup, so a recording's text stays text.

/** @typedef {Node | string | number | false | null | undefined} Child */
/**
 * `on...` is a listener, `style` holds CSS properties, and `false` or `undefined` is left out.
 * @typedef {Record<string, string | number | boolean | undefined | Record<string, string>
 *   | ((event: any) => unknown)>} Attributes
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (typeof value === "object") {
      for (const [property, text] of Object.entries(value)) {
        element.style.setProperty(property, text);
      }
    } else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  appendAll(element, children);
  return element;
}

/**
 * @param {ParentNode} parent
 * @param {(Child | Child[])[]} children
 */
function appendAll(parent, children) {
  for (const child of children) {
    if (Array.isArray(child)) appendAll(parent, child);
    else if (child || child === 0) parent.append(child instanceof Node ? child : String(child));
  }
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  appendAll(fragment, children);
  element.replaceChildren(fragment);
}

/**
 * As `fill`, but a text that takes the place of a text keeps its node, and so its box.
 * @param {Element} element
 * @param {Child | Child[]} content
 */
export function refill(element, content) {
  const { firstChild, lastChild } = element;
  if (typeof content === "string" && firstChild instanceof Text && firstChild === lastChild) {
    if (firstChild.data !== content) firstChild.data = content;
  } else if (content instanceof Node) {
    element.replaceChildren(content);
  } else if (firstChild || content || content === 0) {
    fill(element, content);
  }
}

/**
 * Gives a canvas a size in CSS pixels, sharp on any screen, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  const [columns, rows] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== columns) canvas.width = columns;
  if (canvas.height !== rows) canvas.height = rows;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/** @type {Map<string, string>} */
const themeValues = new Map();

/**
 * The present value of a custom property of the style sheet, for drawing on a canvas.
 * @param {string} name without its dashes
 */
export function themeValue(name) {
  const root = document.documentElement;
  const key = `${root.dataset.theme} ${name}`;
  const value = themeValues.get(key) ?? getComputedStyle(root).getPropertyValue(`--${name}`).trim();
  themeValues.set(key, value);
  return value;
}

/**
 * Runs the action for the pressed key, if it has one. The browser keeps its own shortcuts.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => unknown>} actions by `event.key`
 */
export function runKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/**
 * Calls back when an element that is shown has another width.
 * @param {HTMLElement} element
 * @param {() => void} redraw
 */
export function onNewWidth(element, redraw) {
  let width = 0;
  new ResizeObserver(() => {
    const before = width;
    width = element.clientWidth || width;
    if (before && width !== before) redraw();
  }).observe(element);
}
