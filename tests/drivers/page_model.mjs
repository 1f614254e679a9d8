// page_model.mjs PAGE SELECTIONS: what web/model makes of a page, in the shapes of `report --json`.
import { readFileSync } from "node:fs";
import { lineKey } from "../../web/model/lines.js";
import { load } from "../../web/model/load.js";
import { STATE } from "../../web/model/types.js";
import { View, wholeSelection } from "../../web/model/view.js";

const html = readFileSync(process.argv[2], "utf8");
globalThis.document = {
    getElementById: (id) => ({ textContent: html.split(` id="${id}">`)[1].split("</script>")[0] }),
};
const { facts, recording } = await load();

const named = ({ name, file, line, origin }) => ({ name, file, line, kind: origin });

/** `leads` says whether a function of C is beneath. */
function nodes(tree) {
    const leadsToC = tree.leadsTo(Uint8Array.from(recording.funcs, (f) => f.origin === "native"));
    const rows = [];
    const visit = (branch, parent) => {
        for (const child of tree.children(branch, 0)) {
            const { label, self, total } = child;
            const row = { ...named(recording.funcs[label]), parent, self, total };
            visit(child, rows.push({ ...row, leads: leadsToC(child) }) - 1);
        }
    };
    visit(tree.root, null);
    return rows;
}

function line(view, { frame, self, native, total, selfNs }) {
    const calls = view.callsIn(frame.path).get(lineKey(frame)) ?? [];
    return {
        ...named(frame.func),
        line: frame.line,
        source: recording.source.get(frame.path)?.get(frame.line) ?? null,
        self,
        native,
        total,
        self_seconds: selfNs / 1e9,
        calls: calls.map(({ callees, samples }) => ({ name: callees.at(-1).name, samples })),
    };
}

function thread({ thread: index, ns }) {
    const seconds = (...states) => states.reduce((sum, state) => sum + ns[state], 0) / 1e9;
    return {
        tid: recording.threads[index].tid,
        gil: seconds(STATE.gil, STATE.blockedWithGil),
        no_gil: seconds(STATE.noGil),
        gil_wait: seconds(STATE.gilWait),
        blocked: seconds(STATE.blocked),
    };
}

function describe({ tid, to, ...changes }) {
    const chosen = recording.threads.flatMap((each, index) => (each.tid === tid ? [index] : []));
    const selection = { ...wholeSelection(facts.profile), ...changes, to: to ?? Infinity };
    const view = new View(recording, { ...selection, threads: tid ? new Set(chosen) : null });
    return {
        samples: view.samples,
        functions: view
            .functions()
            .map(({ func, self, total }) => ({ ...named(func), self, total })),
        nodes: nodes(view.branches(false)),
        inverted: nodes(view.branches(true)),
        lines: view.lines().map((row) => line(view, row)),
        threads: view.threads().map(thread),
        tasks: view.tasks().flatMap(({ groups }) => groups.map(({ tasks }) => tasks)),
        hot: view.hotPaths().map(({ title, samples }) => ({ title, samples })),
    };
}

const views = JSON.parse(process.argv[3]).map(describe);
process.stdout.write(JSON.stringify({ findings: facts.profile.findings, views }));
