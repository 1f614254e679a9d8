// The page's tabs, in order. The first that is offered opens.

import { diffTab } from "../diff/diff.js";
import { jitTab } from "../jit/jit.js";
import { timelineTab } from "../timeline/timeline.js";
import { flameTab } from "../views/flame_panel.js";
import { functionsTab } from "../views/functions.js";
import { overviewTab } from "../views/overview.js";
import { sourceTab } from "../views/source.js";
import { tasksTab } from "../views/tasks.js";

/** @type {import("./types.js").Tab[]} */
export const TABS = [
  diffTab,
  jitTab("jit"),
  overviewTab,
  flameTab,
  timelineTab,
  functionsTab,
  sourceTab,
  tasksTab,
  jitTab("profile"),
];
