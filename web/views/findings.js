// The findings, each with links to its evidence.

import { TRACE_NAME, toCompiled } from "../jit/evidence.js";
import { UNFILTERED, encodeThreads } from "../page/selection.js";
import { code } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { toFunction, toSource } from "./names.js";

/** @typedef {import("../model/types.js").Finding} Finding */
/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

/**
 * By kind, the mode in which a finding's evidence is counted. A loop is often blocked by a sleep.
 * @type {Record<string, string | undefined>}
 */
const MODES = { gil: "gil", blocked_loop: "wall", hot_line: "cpu", collector: "cpu" };

/** What a line of evidence leads to: "job.py:18", "job.py query", a thread with its id, a trace. */
const SUBJECTS = [
  /^(called from |)(\S+:\d+|\S+\.py \S+|.*\(\d+\))(.*)$/,
  /^(.*?)\b((?:loop|entry|bridge) \d+)(.*)$/,
  /^()(.*)()$/,
];

/**
 * A finding is about the whole recording, so its links undo the filters.
 * @param {ProfilePage} page
 * @param {Finding} finding
 * @param {import("../page/state.js").Changes} changes
 */
function linkFrom({ state }, { kind }, changes) {
  return state.link({ ...UNFILTERED, q: "", zoom: "", fold: "", mode: MODES[kind], ...changes });
}

/**
 * @param {ProfilePage} page
 * @param {Finding["evidence"][number]} evidence
 * @returns {import("../page/state.js").Changes | null}
 */
function destination({ tabs, recording }, { text, file, line, tid }) {
  const offers = (/** @type {string} */ id) => tabs.some((tab) => tab.id === id);
  if (file && line && offers("source")) return toSource(file, line);
  const named = (/** @type {import("../model/types.js").Func} */ { path, name }) =>
    path === file && `${text} `.includes(` ${name} `);
  const func = file && recording.funcs.find(named);
  if (func) return toFunction(func);
  const threads = recording.threads.flatMap((thread, index) => (thread.tid === tid ? [index] : []));
  if (!tid || !threads.length || !offers("timeline")) return null;
  return { tab: "timeline", mode: "wall", threads: encodeThreads(threads) };
}

/**
 * @param {Finding["evidence"][number]} evidence
 * @param {string | undefined} source The text of its line.
 * @param {string | null} href
 */
export function evidenceItem(evidence, source, href) {
  const text = evidence.text.trim();
  const isQuote = source?.trim().startsWith(text.replace(/(…|\.\.\.)$/, ""));
  const parts = href && SUBJECTS.map((pattern) => pattern.exec(text)).find(Boolean);
  const [, before, subject, after] = parts || ["", text];
  const content = isQuote ? code(text) : [before, h("span", { class: "subject" }, subject), after];
  const row = href ? h("a", { href }, content) : content;
  return h("li", { class: evidence.text.startsWith(" ") && "indented" }, row);
}

/**
 * @param {Finding} finding
 * @param {HTMLElement[]} items Its evidence.
 * @param {HTMLElement[]} [links]
 */
export function cardOf({ title, advice }, items, links = []) {
  return h(
    "article",
    { class: "finding" },
    h("header", {}, h("h3", {}, title), links),
    h("ul", {}, items),
    advice && h("p", { class: "advice" }, advice),
  );
}

/**
 * What the tab that explains a finding is to point out.
 * @param {ProfilePage} page
 * @param {Finding} finding
 */
function focusOf({ facts }, finding) {
  if (finding.kind === "collector") return { fn: "[garbage collector]" };
  const place = finding.evidence.find((each) => each.file && each.line);
  const telling = finding.evidence.find(({ text }) => TRACE_NAME.test(text)) ?? place;
  const trace = telling && toCompiled(facts.jit, finding, telling);
  return trace ?? { file: place?.file, line: place?.line };
}

/**
 * @param {ProfilePage} page
 * @param {Finding} finding
 */
export function findingCard(page, finding) {
  const tabs = page.tabs.filter(({ explains }) => explains?.includes(finding.kind));
  const links = tabs.map(({ id, title }) => {
    const href = linkFrom(page, finding, { ...focusOf(page, finding), tab: id });
    return h("a", { class: "onward", href }, `${title} →`);
  });
  const items = finding.evidence.map((evidence) => {
    const changes = destination(page, evidence) ?? toCompiled(page.facts.jit, finding, evidence);
    const source = page.recording.source.get(evidence.file)?.get(evidence.line);
    return evidenceItem(evidence, source, changes && linkFrom(page, finding, changes));
  });
  return cardOf(finding, items, links);
}
