// The findings, each with links to its evidence.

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

/** What a line of evidence leads to: "job.py:18", "job.py query", or a thread with its id. */
const SUBJECT = /^(called from |)(\S+:\d+|\S+\.py \S+|.*\(\d+\)|.*)(.*)$/;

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
 * @param {ProfilePage} page
 * @param {Finding} finding
 * @param {Finding["evidence"][number]} evidence
 */
function evidenceRow(page, finding, evidence) {
  const text = evidence.text.trim();
  const source = page.recording.source.get(evidence.file)?.get(evidence.line)?.trim();
  const isQuote = source?.startsWith(text.replace(/(…|\.\.\.)$/, ""));
  const changes = destination(page, evidence);
  const [, before, subject, after] = (changes && SUBJECT.exec(text)) || ["", text];
  const content = isQuote ? code(text) : [before, h("span", { class: "subject" }, subject), after];
  const row = changes ? h("a", { href: linkFrom(page, finding, changes) }, content) : content;
  return h("li", { class: evidence.text.startsWith(" ") && "indented" }, row);
}

/**
 * What the tab that explains a finding is to point out.
 * @param {Finding} finding
 */
function focusOf({ kind, evidence }) {
  if (kind === "collector") return { fn: "[garbage collector]" };
  const { file, line } = evidence.find((each) => each.file && each.line) ?? {};
  return { file, line };
}

/**
 * @param {ProfilePage} page
 * @param {Finding} finding
 */
export function findingCard(page, finding) {
  const tabs = page.tabs.filter(({ explains }) => explains?.includes(finding.kind));
  const links = tabs.map(({ id, title }) => {
    const href = linkFrom(page, finding, { ...focusOf(finding), tab: id });
    return h("a", { class: "onward", href }, `${title} →`);
  });
  return h(
    "article",
    { class: "finding" },
    h("header", {}, h("h3", {}, finding.title), links),
    h(
      "ul",
      {},
      finding.evidence.map((evidence) => evidenceRow(page, finding, evidence)),
    ),
    finding.advice && h("p", { class: "advice" }, finding.advice),
  );
}
