// Small controls and marks that several views share.

import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

let choiceCount = 0;

/**
 * One choice of a few. They are radio buttons, so the arrow keys work.
 * @param {string} label
 * @param {{id: string, title: string, hint?: string, disabled?: boolean}[]} options
 * @param {(id: string) => void} choose
 */
export function createChoice(label, options, choose) {
  const name = `choice-${++choiceCount}`;
  const inputs = options.map(({ id, disabled }) =>
    h("input", { type: "radio", name, value: id, disabled, onchange: () => choose(id) }),
  );
  const labels = options.map(({ title, hint }, i) => h("label", { title: hint }, inputs[i], title));
  return {
    element: h("div", { class: "choice", role: "radiogroup", "aria-label": label }, labels),
    /** @param {string} id */
    show(id) {
      for (const input of inputs) input.checked = input.value === id;
    },
  };
}

/**
 * @param {string} title
 * @param {string} hint
 * @param {(on: boolean) => void} change
 */
export function createSwitch(title, hint, change) {
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "checkbox", onchange: () => change(input.checked) });
  return {
    element: h("label", { class: "switch", title: hint }, input, title),
    /** @param {boolean} on */
    show(on) {
      input.checked = on;
    },
  };
}

/** @param {string} text */
export function muted(text) {
  return h("span", { class: "muted" }, text);
}

/**
 * @param {string} color the name of a custom property
 * @param {string} [meaning]
 */
export function swatch(color, meaning) {
  return h("i", { class: "swatch", title: meaning, style: { background: `var(--${color})` } });
}

/** @param {{color: string, title: string}[]} entries */
export function legend(entries) {
  const items = entries.map(({ color, title }) => h("span", {}, swatch(color), title));
  return h("div", { class: "legend" }, items);
}

/**
 * A figure with a bar behind it.
 * @param {number} share from 0 to 1
 * @param {Child} text
 */
export function meter(share, text) {
  return h("span", { class: "meter", style: { "--share": `${100 * (share || 0)}%` } }, text);
}

/**
 * Says why there is nothing to see, and what to do about it.
 * @param {string} title
 * @param {...(Child | Child[])} paragraphs
 */
export function notice(title, ...paragraphs) {
  const texts = paragraphs.filter(Boolean).map((paragraph) => h("p", {}, paragraph));
  return h("div", { class: "notice" }, h("h2", {}, title), texts);
}
