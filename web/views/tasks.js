// asyncio: where tasks waited, each under the task that awaits it, and what blocked the loop.

import { encodeRange, encodeThreads } from "../page/selection.js";
import { profileTab } from "../page/types.js";
import { code } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { formatCount, formatMoment, formatSeconds } from "../ui/format.js";
import { Table } from "../ui/table.js";
import { meter, muted } from "../ui/widgets.js";
import { funcLabel, sourceOf, threadTitle, toFrame } from "./names.js";
import { stallsOf } from "./stalls.js";

/** @typedef {import("../model/types.js").Frame} Frame */
/** @typedef {import("../model/types.js").TaskGroup} TaskGroup */
/** @typedef {import("../page/types.js").ProfilePage} ProfilePage */

/**
 * A loop's heading; or a group's, with its `share` of the loop's largest; or one of its frames.
 * @typedef {{key: number, depth: number, loop?: string, group?: TaskGroup, share?: number,
 *   frame?: Frame}} TaskRow
 */

const PHASES = {
  waiting: "",
  ready: "ready to run",
  running: "running",
  moving: "moving too fast",
};
const DEEPEST_INDENT = 16;

/** @param {number} tasks */
function formatAverage(tasks) {
  if (tasks < 0.005) return "<0.01";
  return tasks < 99.95 ? tasks.toFixed(tasks < 0.995 ? 2 : 1) : formatCount(tasks);
}

/** @param {ProfilePage} page */
function taskRows({ view, recording }) {
  /** @type {TaskRow[]} */
  const rows = [];
  const add = (/** @type {Omit<TaskRow, "key">} */ row) => rows.push({ key: rows.length, ...row });
  const loops = view.tasks();
  for (const { thread, groups } of loops) {
    const most = groups.reduce((found, { tasks }) => Math.max(found, tasks), 0);
    if (loops.length > 1) add({ depth: 0, loop: threadTitle(recording.threads[thread]) });
    for (const group of groups) {
      const depth = 2 * group.depth;
      add({ depth, group, share: group.tasks / most });
      for (const frame of group.frames) add({ depth: depth + 1, frame });
    }
  }
  return rows;
}

/** @param {TaskRow} row */
function taskLabel({ depth, loop, group, frame }) {
  const style = { "margin-left": `${14 * Math.min(depth, DEEPEST_INDENT)}px` };
  if (frame) return h("span", { style }, funcLabel(frame.func, frame.line));
  if (!group) return h("b", {}, `The loop of ${loop}`);
  const phase = PHASES[group.phase] && h("span", { class: "tag" }, PHASES[group.phase]);
  return h("span", { style }, h("b", {}, group.name ? `Task ${group.name}` : "Task"), phase);
}

/**
 * @template {{frame?: Frame}} Row
 * @param {ProfilePage} page
 * @returns {import("../ui/table.js").Column<Row>}
 */
function sourceColumn(page) {
  const cell = (/** @type {Row} */ { frame }) => frame && code(sourceOf(page, frame).trim());
  return { id: "text", title: "", width: "0 0 55%", optional: true, cell };
}

/**
 * @param {ProfilePage} page
 * @returns {Table<TaskRow>}
 */
function taskTable(page) {
  return new Table({
    label: "Tasks",
    columns: [
      {
        id: "tasks",
        title: "Tasks",
        hint: "How many waited here, on average: 0.5 is one task for half of the time",
        width: "0 0 96px",
        numeric: true,
        cell: ({ group, share = 0 }) => group && meter(share, formatAverage(group.tasks)),
      },
      {
        id: "name",
        title: "Awaiting, outermost first",
        width: "1 1 0",
        cell: taskLabel,
      },
      sourceColumn(page),
    ],
    whenEmpty: "No task waited in this selection.",
    keyOf: ({ key }) => key,
    classOf: ({ frame }) => (frame ? "" : "task-group"),
    onPick: ({ frame }) => frame && page.state.set({ ...toFrame(page, frame), mode: "tasks" }),
  });
}

/**
 * @param {ProfilePage} page
 * @returns {Table<import("./stalls.js").Stall>}
 */
function stallTable(page) {
  return new Table({
    label: "Stalls",
    columns: [
      {
        id: "duration",
        title: "For",
        width: "0 0 96px",
        numeric: true,
        cell: ({ duration }) => h("b", {}, formatSeconds(duration / 1e9)),
      },
      {
        id: "time",
        title: "At",
        width: "0 0 80px",
        numeric: true,
        cell: ({ time }) => formatMoment(time / 1e9, 0.001),
      },
      {
        id: "name",
        title: "In",
        width: "1 1 0",
        cell: ({ frame }) => frame && funcLabel(frame.func, frame.line),
      },
      sourceColumn(page),
    ],
    keyOf: ({ span }) => span,
    onPick: ({ time, duration, thread }) => {
      const range = encodeRange({ from: time, to: time + duration });
      page.state.set({
        tab: "flame",
        mode: "wall",
        zoom: "",
        threads: encodeThreads([thread]),
        ...range,
      });
    },
  });
}

/** @param {ProfilePage} page */
function createTasks(page) {
  const [tasks, stalls] = [taskTable(page), stallTable(page)];
  const stallPane = h(
    "section",
    { class: "pane stalls" },
    h("h2", {}, "Steps that blocked the loop", muted("Click one to see what ran in it")),
    stalls.element,
  );
  const taskPane = h(
    "section",
    { class: "pane" },
    h("h2", {}, "Where tasks waited"),
    tasks.element,
  );
  const show = () => {
    const found = stallsOf(page.view);
    stallPane.hidden = !found.length;
    stallPane.style.setProperty("--rows", String(found.length));
    stalls.show(found);
    tasks.show(taskRows(page));
  };
  return { element: h("div", {}, stallPane, taskPane), show };
}

export const tasksTab = profileTab({
  id: "tasks",
  title: "Tasks",
  ignoresMode: true,
  explains: ["blocked_loop"],
  isOffered: ({ recording }) => recording.taskSpans.length > 0,
  create: createTasks,
});
