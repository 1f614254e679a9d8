// The keys that work anywhere on the page. help.js lists them.

import { runKey } from "../ui/dom.js";

const TAKES_TEXT = "input:not([type=checkbox], [type=radio]), select, textarea";

/** What Escape undoes, the first that is there. */
const UNDONE = [["q"], ["zoom"], ["from", "to"], ["threads"]];

/** @param {import("./state.js").State} state */
function undo(state) {
  const keys = UNDONE.find((group) => group.some((key) => state.get(key)));
  if (keys) state.set(Object.fromEntries(keys.map((key) => [key, ""])));
}

/**
 * @param {import("./shell.js").Shell} shell
 * @param {KeyboardEvent} event
 */
export function pressAnywhere(shell, event) {
  const { target } = event;
  if (shell.help.open || (target instanceof Element && target.matches(TAKES_TEXT))) return;
  const { state, view } = shell.page;
  const tabKeys = shell.tabs.map(({ id }, index) => [index + 1, () => state.set({ tab: id })]);
  runKey(event, {
    ...Object.fromEntries(tabKeys),
    ...(shell.tab?.searches && { "/": () => shell.search.input.select() }),
    "?": () => shell.help.showModal(),
    t: () => shell.switchTheme(),
    Escape: () => undo(state),
    ...(view &&
      shell.tab?.filters && {
        c: () => state.set({ mode: "cpu" }),
        w: () => state.set({ mode: "wall" }),
        g: () => state.set({ mode: "gil" }),
        n: () => state.set({ c: Number(!view.selection.native) }),
        l: () => state.set({ fold: Number(!view.selection.fold) }),
        i: () => state.set({ invert: state.get("invert") === "1" ? "" : 1, zoom: "" }),
      }),
  });
}
