// Colours one line of Python. A recording has single lines, so strings that span several stay plain.

import { h } from "./dom.js";

const KEYWORDS =
  "and as assert async await break class continue def del elif else except finally for from " +
  "global if import in is lambda nonlocal not or pass raise return try while with yield " +
  "None True False";

const TOKENS = new RegExp(
  [
    "(?<comment>#.*)",
    String.raw`(?<string>(?:\b[rbfut]{1,2})?(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'))`,
    String.raw`\b(?<keyword>${KEYWORDS.replaceAll(" ", "|")})\b`,
    String.raw`\b(?<number>\d[\w.]*)`,
  ].join("|"),
  "g",
);

/** @param {string} line */
export function code(line) {
  const parts = [];
  let at = 0;
  for (const { 0: token, index, groups = {} } of line.matchAll(TOKENS)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    parts.push(line.slice(at, index), h("span", { class: `code-${kind}` }, token));
    at = index + token.length;
  }
  return h("code", { class: "code", title: line.trim() }, parts, line.slice(at));
}
