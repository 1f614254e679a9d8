// How functions, lines and threads are written, and the links that lead to them.

import { h } from "../ui/dom.js";
import { muted } from "../ui/widgets.js";
import { kindSwatch } from "./kinds.js";

/** @typedef {import("../model/types.js").Frame} Frame */
/** @typedef {import("../model/types.js").Func} Func */
/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

/**
 * Without the tag of an extension module, which is the same for all: "_json.so".
 * @param {string} library
 */
export function briefLibrary(library) {
  return library.replace(/\.(cpython-\d+|pypy\d+)[\w-]*\.so$/, ".so");
}

/**
 * "job.py:18", or a library.
 * @param {Func} func
 * @param {number} [line]
 */
export function placeOf(func, line = func.line) {
  return func.file && line > 0 ? `${func.file}:${line}` : briefLibrary(func.file);
}

/**
 * @param {Func} func
 * @param {number} [line]
 */
export function funcLabel(func, line) {
  const place = h("span", { class: "place" }, placeOf(func, line));
  const name = h("span", { class: "name" }, func.name);
  return h("span", { title: func.text }, kindSwatch(func), name, " ", place);
}

/** @param {import("../model/types.js").Thread} thread */
export function threadTitle({ name, tid }) {
  if (!tid) return name || "A thread";
  return name ? `${name} (${tid})` : `Thread ${tid}`;
}

/**
 * Whether the Source tab can show its lines.
 * @param {ProfilePage} page
 * @param {Func} func
 */
export function hasSource({ facts }, { origin, path }) {
  return facts.profile.knowsLines && Boolean(path) && (origin === "python" || origin === "library");
}

/**
 * @param {string} file The whole path.
 * @param {number} line
 */
export function toSource(file, line) {
  return { tab: "source", file, line, q: "" };
}

/** @param {Func} func */
export function toFunction(func) {
  return { tab: "functions", fn: func.text, q: "" };
}

/**
 * To the frame's line, or else to its function.
 * @param {ProfilePage} page
 * @param {Frame} frame
 */
export function toFrame(page, { func, path, line }) {
  return hasSource(page, func) && line ? toSource(path, line) : toFunction(func);
}

/**
 * Empties the brackets of C++ and Rust templates, as the summary does.
 * @param {Func} func
 */
function calleeName({ brief, origin }) {
  if (origin !== "native" || /operator|[/"]/.test(brief)) return brief;
  let depth = 0;
  const kept = [...brief].filter((character, index) => {
    if (depth && character === ">") depth--;
    const isOutside = !depth;
    if (index && character === "<") depth++;
    return isOutside;
  });
  return kept.join("");
}

/**
 * "→ sqlite3_step → sqlite3VdbeExec", each a link.
 * @param {ProfilePage} page
 * @param {Func[]} callees
 * @param {number} [tabindex]
 */
export function calleeLinks({ state }, callees, tabindex) {
  return callees.flatMap((func) => {
    const attributes = { class: "callee", title: func.text, tabindex };
    return [
      muted(" → "),
      func.id < 0
        ? h("span", {}, func.brief)
        : h("a", { ...attributes, href: state.link(toFunction(func)) }, calleeName(func)),
    ];
  });
}

/**
 * @param {ProfilePage} page
 * @param {Frame | null} frame
 */
export function sourceOf({ recording }, frame) {
  return (frame && recording.source.get(frame.path)?.get(frame.line)) ?? "";
}
