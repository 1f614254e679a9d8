/* Reads the page's own data. */
import { readChunks, unpackJson } from "./chunks.js";
import { readRecording } from "./recording.js";

/** @typedef {import("./types.js").Facts} Facts */

/** @param {string} id */
function textOf(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/**
 * What sw_page_write_json wrote.
 * @param {string} id
 */
export function loadJson(id) {
  return unpackJson(textOf(id));
}

/**
 * Throws an Error whose message is for the user.
 * @returns {Promise<{facts: Facts, recording: import("./types.js").Recording | null}>}
 */
export async function load() {
  if (typeof DecompressionStream === "undefined") {
    throw new Error("This browser is too old for the page: it lacks DecompressionStream.");
  }
  try {
    /** @type {Facts} */
    const facts = JSON.parse(textOf("stackweave-facts"));
    const logs = (facts.logs ?? []).map((index) => loadJson(`stackweave-jit-${index}`));
    facts.jit = await Promise.all(logs);
    if (facts.kind === "diff") facts.diff = await loadJson("stackweave-diff");
    if (!facts.profile) return { facts, recording: null };
    const chunks = await readChunks(textOf("stackweave-recording"));
    return { facts, recording: readRecording(chunks, facts.profile) };
  } catch (cause) {
    throw new Error(
      "This page is cut off or damaged. Copy it again, or save what is left of it with " +
        "`stackweave convert THIS.html -o NEW.html`.",
      { cause },
    );
  }
}
