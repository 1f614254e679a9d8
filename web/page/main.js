// Starts the page.

import { load } from "../model/load.js";
import { fill } from "../ui/dom.js";
import { notice } from "../ui/widgets.js";
import { Shell } from "./shell.js";
import { TABS } from "./tabs.js";

async function start() {
  try {
    new Shell(await load(), TABS).start();
  } catch (error) {
    const reason = error instanceof Error ? error.message : String(error);
    fill(document.body, notice("This page cannot be shown", reason));
  }
  document.body.dataset.ready = "";
}

if (document.readyState === "loading") addEventListener("DOMContentLoaded", start);
else start();
