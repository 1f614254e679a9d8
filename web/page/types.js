// What the shell and its tabs know of each other.

/**
 * @typedef {object} Page
 * @property {import("../model/types.js").Facts} facts
 * @property {import("../model/types.js").Recording | null} recording
 * @property {import("../model/view.js").View | null} view What the filters leave of the recording.
 * @property {import("./state.js").State} state
 * @property {((text: string) => boolean) | null} search Null while the search box is empty.
 * @property {Tab[]} tabs Those that are offered.
 * @property {(text: string) => void} sayMatched Shows it beside the search box.
 */

/**
 * A page that has a recording.
 * @typedef {Page & {recording: import("../model/types.js").Recording,
 *   view: import("../model/view.js").View,
 *   facts: {profile: import("../model/types.js").ProfileFacts}}} ProfilePage
 */

/**
 * @typedef {object} Panel
 * @property {HTMLElement} element It fills what the shell leaves of the window.
 * @property {() => void} show Called while it is visible, after each change of the state or theme.
 */

/**
 * @template [P=Page]
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} title
 * @property {(page: P) => boolean} isOffered
 * @property {boolean} [searches] It gets the search box.
 * @property {boolean} [filters] It gets the modes, the switches and the strip of time.
 * @property {boolean} [ignoresMode] Of the filters, only the time and the threads apply.
 * @property {boolean} [needsSamples] The shell explains an empty selection in its place.
 * @property {string[]} [explains] The kinds of findings that link to it.
 * @property {(page: P) => Panel} create Called when it is first shown.
 */

/** @param {Page} page */
export function hasSamples({ recording }) {
  return Boolean(recording?.spans.length || recording?.taskSpans.length);
}

/**
 * A tab for pages with samples.
 * @param {Tab<ProfilePage>} tab
 * @returns {Tab}
 */
export function profileTab(tab) {
  return {
    ...tab,
    filters: true,
    isOffered: (page) => hasSamples(page) && tab.isOffered(/** @type {ProfilePage} */ (page)),
    create: (page) => tab.create(/** @type {ProfilePage} */ (page)),
  };
}
