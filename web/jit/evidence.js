// Where a finding about the JIT points in the logs.

import { toTrace } from "./names.js";

/** @typedef {import("../model/types.js").Finding} Finding */
/** @typedef {import("./types.js").JitLog} JitLog */

/** As evidence names a trace. */
export const TRACE_NAME = /\b(loop|entry|bridge) (\d+)\b/;

/**
 * The log in which a source line costs most, and its index there.
 * @param {JitLog[]} logs
 * @param {{file: string, line: number}} place
 */
export function findLine(logs, { file, line }) {
  const found = logs.flatMap((log) => {
    const at = log.lines.findIndex((each) => file && each.file === file && each.line === line);
    return log.lines[at]?.trace >= 0 ? [{ log, at }] : [];
  });
  return found.sort((a, b) => b.log.lines[b.at].cost - a.log.lines[a.at].cost).at(0);
}

/**
 * To the trace that it names, in the process of the finding's line; or else to its own line.
 * @param {JitLog[]} logs
 * @param {Finding} finding
 * @param {Finding["evidence"][number]} evidence
 * @returns {import("../page/state.js").Changes | null}
 */
export function toCompiled(logs, finding, evidence) {
  const [, role, id] = TRACE_NAME.exec(evidence.text) ?? [];
  const place = role && !evidence.file ? finding.evidence.find(({ file }) => file) : evidence;
  const found = place && finding.kind.startsWith("jit_") && findLine(logs, place);
  if (!found) return null;
  const { log, at } = found;
  const named = log.traces.findIndex((trace) => trace.role === role && String(trace.id) === id);
  const trace = named >= 0 ? named : log.lines[at].trace;
  return { tab: "jit", log: log.index, ...toTrace(log, trace, { at }) };
}
