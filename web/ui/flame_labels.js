// Fits a function's name into a box. What qualifies the name goes before any of the name does.

const LONGEST_LABEL = 300;
/** @type {Map<string, number>} */
const glyphWidths = new Map();

/**
 * By adding up glyphs, since measuring thousands of texts would take longer than drawing them.
 * @param {CanvasRenderingContext2D} context always with the same font
 * @param {string} text
 */
export function textWidth(context, text) {
  let width = 0;
  for (const glyph of text) {
    let known = glyphWidths.get(glyph);
    if (known === undefined) glyphWidths.set(glyph, (known = context.measureText(glyph).width));
    width += known;
  }
  return width;
}

/**
 * `run` of `Pool.<locals>.run`, `sort` of `std::sort<T*>(T*, T*)`, and `lex` of `lex.part.0`.
 * @param {string} name
 */
function bareName(name) {
  if (name.startsWith("[")) return name;
  let bare = name.replace(/(\.(part|isra|constprop|cold|lto_priv|llvm|\d+))+$|::h[\da-f]{16}$/, "");
  if (bare.includes("::")) {
    for (let before = ""; before !== bare;) {
      before = bare;
      bare = bare.replace(/<[^<>]*>|\([^()]*\)( const)?/g, "");
    }
  }
  return bare.split(/::|\./).pop() || name;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room in pixels
 */
export function fitName(context, name, room) {
  if (name.length <= LONGEST_LABEL && textWidth(context, name) <= room) return name;
  const bare = bareName(name.slice(0, 10 * LONGEST_LABEL));
  const ellipsis = textWidth(context, "…");
  const width = textWidth(context, bare);
  if (width + ellipsis <= room) return name.startsWith(bare) ? `${bare}…` : `…${bare}`;
  if (width <= room) return bare;
  let kept = "";
  let left = room - ellipsis;
  for (const glyph of bare) {
    left -= textWidth(context, glyph);
    if (left < 0) break;
    kept += glyph;
  }
  return kept.length > 1 ? `${kept}…` : "";
}
