// The frame around the tabs. Every change goes through the state, and comes back as one `show`.

import { Strip } from "../timeline/strip.js";
import { fill, h } from "../ui/dom.js";
import { hideTooltip } from "../ui/tooltip.js";
import { notice } from "../ui/widgets.js";
import { explainEmptiness } from "../views/empty.js";
import { FilterBar } from "./filters.js";
import { heading } from "./heading.js";
import { createHelp } from "./help.js";
import { pressAnywhere } from "./keys.js";
import { SearchBox } from "./search.js";
import { currentView } from "./selection.js";
import { State } from "./state.js";
import { hasSamples } from "./types.js";

/** @typedef {import("./types.js").Page} Page */
/** @typedef {import("./types.js").ProfilePage} ProfilePage */
/** @typedef {import("./types.js").Tab} Tab */

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

export class Shell {
  /**
   * @param {Pick<Page, "facts" | "recording">} data
   * @param {Tab[]} tabs
   */
  constructor({ facts, recording }, tabs) {
    const state = new State(() => this.show());
    this.search = new SearchBox(state);
    const sayMatched = (/** @type {string} */ text) => (this.search.matched.textContent = text);
    /** @type {Page} */
    this.page = { facts, recording, state, view: null, search: null, tabs: [], sayMatched };
    this.profile = recording && /** @type {ProfilePage} */ (this.page);
    if (this.profile) this.page.view = currentView(this.profile);
    this.tabs = this.page.tabs = tabs.filter((tab) => tab.isOffered(this.page));
    /** @type {Tab | undefined} */
    this.tab = undefined;
    /** @type {Map<Tab, import("./types.js").Panel>} */
    this.panels = new Map();
    const sampled = hasSamples(this.page) ? this.profile : null;
    this.filterBar = sampled && new FilterBar(sampled);
    this.strip = sampled && !sampled.recording.lacksTimes ? new Strip(sampled) : null;
    this.filters = h("div", {}, this.filterBar?.element, this.strip?.element);
    this.links = this.tabs.map(({ title }, i) => h("a", { "aria-keyshortcuts": i + 1 }, title));
    this.emptiness = h("div", { class: "panel scroll" });
    this.main = h("main", {}, this.emptiness);
    this.help = createHelp(facts.version);
  }

  start() {
    // In the summary, the counts of faults follow a line about samples.
    const remarks = (this.page.facts.profile?.remarks ?? []).map((text) =>
      text.replace(/^[\d,]+ (late|lost|torn|with)\b/, "Samples: $&"),
    );
    fill(
      document.body,
      h(
        "header",
        { class: "top" },
        heading(this.page),
        tool("◐", "Light or dark", () => this.switchTheme()),
        tool("?", "Keys", () => this.help.showModal()),
      ),
      h("div", { class: "tabs" }, h("nav", {}, this.links), this.search.element),
      this.filters,
      this.main,
      remarks.length > 0 && h("footer", {}, h("b", {}, "Caveats"), remarks.join(" · ")),
      this.help,
    );
    addEventListener("keydown", (event) => pressAnywhere(this, event));
    addEventListener("click", (event) => this.followLink(event));
    PREFERS_DARK.addEventListener("change", () => this.show());
    this.show();
  }

  /**
   * At once, and also where the page has no address of its own.
   * @param {MouseEvent} event
   */
  followLink(event) {
    const link = event.target instanceof Element && event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.page.state.follow(link.getAttribute("href") ?? "#", "push");
  }

  isDark() {
    const theme = this.page.state.get("theme");
    return theme === "dark" || (theme !== "light" && PREFERS_DARK.matches);
  }

  switchTheme() {
    const dark = !this.isDark();
    const theme = dark === PREFERS_DARK.matches ? "" : dark ? "dark" : "light";
    this.page.state.set({ theme }, "replace");
  }

  show() {
    const { page, profile, tabs } = this;
    const before = this.tab;
    const focused = document.activeElement;
    const tab = (this.tab = tabs.find(({ id }) => id === page.state.get("tab")) ?? tabs.at(0));
    document.documentElement.dataset.theme = this.isDark() ? "dark" : "light";
    hideTooltip();
    if (profile) page.view = currentView(profile);
    this.search.show();
    this.search.element.hidden = !tab?.searches;
    page.search = this.search.test;
    for (const [index, link] of this.links.entries()) {
      link.href = page.state.link({ tab: index ? tabs[index].id : "" });
      link.ariaCurrent = tabs[index] === tab ? "page" : null;
    }
    this.filters.hidden = !tab?.filters;
    if (tab?.filters) this.filterBar?.show(Boolean(tab.ignoresMode));
    if (tab?.filters) this.strip?.show();
    const panel = this.showPanel(tab);
    const lostFocus = focused === document.body ? tab !== before : !isVisible(focused);
    if (before && lostFocus) focusIn(panel);
  }

  /** @param {Tab | undefined} tab */
  showPanel(tab) {
    const { profile, emptiness } = this;
    const isEmpty = !tab || (tab.needsSamples && !profile?.view.samples);
    const panel = isEmpty ? undefined : this.panelOf(tab);
    const element = panel?.element ?? emptiness;
    for (const each of this.main.children) each.toggleAttribute("hidden", each !== element);
    if (panel) panel.show();
    else fill(emptiness, profile ? explainEmptiness(profile) : notice("There is nothing to show"));
    return element;
  }

  /** @param {Tab} tab */
  panelOf(tab) {
    let panel = this.panels.get(tab);
    if (!panel) {
      this.panels.set(tab, (panel = tab.create(this.page)));
      panel.element.classList.add("panel");
      this.main.append(panel.element);
    }
    return panel;
  }
}

/**
 * @param {string} sign
 * @param {string} title
 * @param {() => void} onclick
 */
function tool(sign, title, onclick) {
  return h("button", { class: "tool", title, "aria-label": title, onclick }, sign);
}

/** @param {Element | null} element */
function isVisible(element) {
  return element?.isConnected && !element.closest("[hidden]");
}

/**
 * So that the keyboard goes on from what has just been opened.
 * @param {HTMLElement} panel
 */
function focusIn(panel) {
  const candidates = [
    ...panel.querySelectorAll("[data-main]"),
    ...panel.querySelectorAll("[tabindex='0'], a"),
  ];
  const first = candidates.find(isVisible);
  if (first instanceof HTMLElement) first.focus({ preventScroll: true });
}
