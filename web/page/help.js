// The dialog that lists the keys.

import { h } from "../ui/dom.js";

/** @type {[string, [string, string][]][]} */
const SECTIONS = [
  [
    "Anywhere",
    [
      ["1 2 3 …", "Go to a tab"],
      ["/", "Search"],
      ["c w g", "Count CPU, wall or GIL time"],
      ["n", "Show or hide C frames"],
      ["l", "Fold libraries"],
      ["i", "Invert the flame graph"],
      ["t", "Light or dark"],
      ["Esc", "Undo the search, then the zoom, the range and the threads"],
    ],
  ],
  [
    "Flame graph",
    [
      ["← ↑ ↓ →", "Move"],
      ["Enter Backspace", "Zoom in, and out by one"],
      ["s f", "Go to the function's source, or to its callers"],
    ],
  ],
  [
    "Strip of time",
    [
      ["+ -", "Narrow or widen the range"],
      ["← →", "Move the range; with Shift, only its end"],
    ],
  ],
  [
    "Tables",
    [
      ["↑ ↓ Home End", "Move"],
      ["Enter", "Open the row, or count only this thread; with Shift, this thread too"],
    ],
  ],
];

/** @param {string} version */
export function createHelp(version) {
  const rows = SECTIONS.flatMap(([title, keys]) => [
    h("h3", {}, title),
    ...keys.flatMap(([names, action]) => [
      h(
        "div",
        {},
        names.split(" ").map((name) => h("kbd", {}, name)),
      ),
      h("div", {}, action),
    ]),
  ]);
  const close = h("button", { class: "button", onclick: () => dialog.close() }, "Close");
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: "help", "aria-label": "Keys", closedby: "any" },
    h("header", {}, h("h2", {}, "Keys"), close),
    h("div", { class: "keys" }, rows),
    h("p", { class: "muted" }, `The address keeps the view. Made by stackweave ${version}.`),
  );
  return dialog;
}
