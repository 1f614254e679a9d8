/* A recording's bytes as text that is safe to show, exactly as src/base/text.c makes it. */

const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const TAB_WIDTH = 8;

/** @param {number} code */
function escaped(code) {
  return `\\x${code.toString(16).padStart(2, "0")}`;
}

/** @param {Uint8Array} bytes */
function tryToDecode(bytes) {
  try {
    return strict.decode(bytes);
  } catch {
    return null;
  }
}

/**
 * Bytes that are not UTF-8 become `\xff`.
 * @param {Uint8Array} bytes
 */
export function decode(bytes) {
  const whole = tryToDecode(bytes);
  if (whole !== null) return whole;
  let text = "";
  for (let at = 0; at < bytes.length;) {
    const first = bytes[at];
    const size = first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    const character = tryToDecode(bytes.subarray(at, at + size));
    text += character ?? escaped(first);
    at += character === null ? 1 : size;
  }
  return text;
}

/** @param {string} text */
export function printable(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x80 ? escaped(code) : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/** @param {string} line */
export function expandTabs(line) {
  return line
    .split("\t")
    .reduce((left, right) => left + " ".repeat(TAB_WIDTH - (left.length % TAB_WIDTH)) + right);
}
