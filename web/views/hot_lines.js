// The hottest lines and the C under them, as `record`'s summary has them.

import { View } from "../model/view.js";
import { code } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { formatPercent } from "../ui/format.js";
import { muted } from "../ui/widgets.js";
import { shareMeter } from "./amounts.js";
import { calleeLinks, sourceOf, toFrame } from "./names.js";

/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

/**
 * @param {ProfilePage} page
 * @param {import("../model/types.js").HotPath} path
 */
function hotRow(page, { frame, title, callees, isRest, samples }) {
  const line = frame ? h("a", { href: page.state.link(toFrame(page, frame)) }, title) : title;
  const rest = isRest && muted(" (the rest)");
  return h(
    "li",
    {},
    shareMeter(page.view, samples),
    h("span", { class: "path" }, line, rest, calleeLinks(page, callees)),
    code(sourceOf(page, frame).trim()),
  );
}

/**
 * For a program that mostly waits, the running code is not where its time goes.
 * @param {ProfilePage} page
 */
function waitingHint({ facts, recording, state, view }) {
  const { selection } = view;
  if (selection.mode !== "cpu" || selection.weight !== "samples") return null;
  const length = Math.min(selection.to, recording.length) - selection.from;
  if (!facts.profile.knowsStates || recording.lacksTimes || view.ns >= length / 2) return null;
  if (new View(recording, { ...selection, mode: "wall" }).samples === view.samples) return null;
  return h(
    "p",
    { class: "muted" },
    `It ran for only ${formatPercent(view.ns, length)} of the time. `,
    h("a", { href: state.link({ mode: "wall" }) }, "See where it waited"),
  );
}

/** @param {ProfilePage} page */
export function hotLines(page) {
  const rows = page.view.hotPaths().map((path) => hotRow(page, path));
  const none = h("p", { class: "muted" }, "No line has enough samples to stand out.");
  return [rows.length ? h("ul", { class: "hot-lines" }, rows) : none, waitingHint(page)];
}
