// The page's one tooltip. Screen readers announce it, which is how they read a canvas.

import { clamp, fill, h } from "./dom.js";

const TOOLTIP_GAP = 14;
const tooltip = h("div", { class: "tooltip", role: "status", hidden: true });

/**
 * @param {number} x in the window
 * @param {number} y
 * @param {import("./dom.js").Child[]} content
 */
export function showTooltip(x, y, content) {
  if (!tooltip.isConnected) document.body.append(tooltip);
  fill(tooltip, content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const top = y + TOOLTIP_GAP + height < innerHeight ? y + TOOLTIP_GAP : y - TOOLTIP_GAP - height;
  const left = clamp(x + TOOLTIP_GAP, 4, innerWidth - width - 4);
  tooltip.style.transform = `translate(${Math.round(left)}px, ${Math.round(Math.max(top, 0))}px)`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

/**
 * Rows of a name and its figures, in columns.
 * @param {import("./dom.js").Child[][]} rows
 */
export function tooltipFigures(rows) {
  const cells = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((cell) => h("td", {}, cell)),
    ),
  );
  return h("table", {}, cells);
}
