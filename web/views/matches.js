// The functions that a search matches, and their share.

import { once } from "../model/once.js";
import { formatPercent } from "../ui/format.js";
import { amountParts } from "./amounts.js";

/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

/**
 * By function, whether it matches; or null without a search. Also tells the matched share.
 * @param {ProfilePage} page
 */
export function showMatches({ search, recording, view, sayMatched }) {
  if (!search) return null;
  const matches = once(search, "matches", () =>
    Uint8Array.from(recording.funcs, (func) =>
      Number(func !== recording.standIns.all && (search(func.text) || search(func.name))),
    ),
  );
  const weight = view.matched(({ id }) => matches[id] > 0);
  const share = `${formatPercent(weight, view.samples)} matched`;
  sayMatched(weight ? `${share} · ${amountParts(view, weight).at(-1)}` : "No match");
  return matches;
}
