// The page's first line: what was recorded.

import { h } from "../ui/dom.js";
import { formatCount, formatCountOf, formatSeconds } from "../ui/format.js";

/** @param {import("../model/types.js").Recording} recording */
function particulars({ processes, threads, elapsed, rateHz, engine, startUnixMs }) {
  const runtimes = new Set(processes.map(({ runtime }) => runtime).filter(Boolean));
  const hasPyPy = [...runtimes].some((runtime) => runtime.startsWith("PyPy"));
  const engines = engine === "bpf" && hasPyPy ? "bpf (pause for PyPy)" : engine;
  const source = engine === "several sources" ? `from ${engine}` : `engine ${engines}`;
  const start = new Date(startUnixMs);
  return [
    elapsed && formatSeconds(elapsed / 1e9),
    [...runtimes].slice(0, 2).join(", ") +
      (runtimes.size > 2 ? ` and ${runtimes.size - 2} more` : ""),
    processes.length > 1 && formatCountOf(processes.length, "process", "processes"),
    threads.length > processes.length && formatCountOf(threads.length, "thread"),
    rateHz && `${formatCount(rateHz)} Hz${engine ? `, ${source}` : ""}`,
    start.getTime() && `${start.toISOString().slice(0, 16).replace("T", " ")} UTC`,
  ].filter(Boolean);
}

/**
 * Without the folders of the program and its script, which would push their names out of sight.
 * @param {string} command
 */
function briefCommand(command) {
  return command
    .split(" ")
    .map((word, index) => (index < 2 ? word.replace(/^\/[\w./+-]*\/(?=[\w.+-]+$)/, "") : word))
    .join(" ");
}

/** @param {import("./types.js").Page} page */
export function heading({ facts, recording }) {
  const title = facts.title || "A profile";
  const text = recording ? particulars(recording).join(" · ") : "";
  const brief = facts.kind === "diff" ? title : briefCommand(title);
  return [h("h1", { title }, brief), h("p", { class: "particulars", title: text }, text)];
}
