"""Who waits for what in a dump, and which waits can never end."""

import json
import re

import pytest

from support.cores import MAKERS, small
from support.dumps import by_name, dump_json, run_dump
from support.targets import PROGRAMS, attempts, compile_c, running, script

SOURCE = (PROGRAMS / "stuck.py").read_text().splitlines()
LINES = {
    match[1]: number
    for number, line in enumerate(SOURCE, 1)
    if (match := re.search(r"# at ([\w-]+)$", line))
}


def pair(name, kinds, first, second):
    return {f"{name}-1": (kinds[0], second), f"{name}-2": (kinds[-1], first)}


# Each cycle maps a thread's name to the kind and the name of what it waits for, which the next
# thread has.
CYCLES = [
    pair("plain", ["lock"], "plain_a", "plain_b"),
    pair("reentrant", ["rlock"], "reentrant_a", "reentrant_b"),
    pair("pure", ["rlock"], "pure_a", "pure_b"),
    pair("contained", ["lock"], "named['cache']", "slotted.guard"),
    pair("mutex", ["mutex"], "Mutex.memory", "Mutex.memory"),
    pair("robust", ["mutex"], "Mutex.memory", "Mutex.memory"),
    pair("account", ["lock"], "Account.lock", "Account.lock"),
    pair("wrapped", ["lock"], "wrapped", "wrapped_guard"),
    pair("logging", ["lock", "rlock"], "handler.lock", "handler_guard"),
    pair("join", ["thread", "lock"], "joined", None),
    pair("rwlock", ["lock", "rwlock"], "table_lock", "table_guard"),
    {"ring-1": ("rlock", "ring[1]"), "ring-2": ("lock", "ring[2]"), "ring-3": ("lock", "ring[0]")},
    {"self-1": ("lock", "once")},
    {"class-1": ("lock", "Slotted.shared")},
    {"queue-1": ("lock", "jobs.mutex")},
    {"native-1": ("thread", None), "unlisted": None},
]


def cycles_on(python):
    if python.version < (3,):
        return [
            *CYCLES,
            pair("condition", ["lock"], "changed._Condition__lock", "changed_guard"),
            pair("import", ["lock", "import"], None, "import_guard"),
        ]
    return [
        *CYCLES,
        pair("condition", ["lock"], "changed._lock", "changed_guard"),
        pair("import", ["lock", "import"], "stuck_import", "import_guard"),
        pair("future", ["future"], "both[0]", "both[1]"),
        pair("pool", ["queued_future"], "part", "part"),
    ]


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    output = tmp_path_factory.mktemp("mutexes") / "libmutexes.so"
    flags = ["-O0", "-g", "-shared", "-fPIC", "-pthread", "-D_GNU_SOURCE"]
    return compile_c(output, *flags, PROGRAMS / "mutexes.c")


def scene(python, name, library, **options):
    return running(small(script(python, "stuck.py", name, library)), **options)


def dump_text(stackweave, *arguments):
    return run_dump(stackweave, *arguments).stdout


class Dump:
    def __init__(self, stackweave, *arguments):
        self.threads = dump_json(stackweave, *arguments)
        self.names = {thread["os_thread_id"]: thread["thread_name"] for thread in self.threads}
        self.by_name = by_name(self.threads)
        found = {json.dumps(each) for thread in self.threads for each in thread["findings"]}
        self.findings = [json.loads(each) for each in sorted(found)]

    def name(self, tid):
        """Without C frames, a thread that runs no Python is not listed."""
        return tid and self.names.get(tid, "unlisted")

    def wait(self, name):
        """The kind, the name and the owner's name."""
        wait = self.by_name.get(name, {}).get("wait")
        return wait and (wait["kind"], wait["name"], self.name(wait["owner"]))

    def involved(self):
        """The kind of each finding, and the names of its threads."""
        return sorted(
            (finding["kind"], sorted(self.name(each["tid"]) for each in finding["evidence"]))
            for finding in self.findings
        )

    def line(self, name):
        thread = self.by_name[name]
        [finding] = thread["findings"]
        [own] = [each for each in finding["evidence"] if each["tid"] == thread["os_thread_id"]]
        assert own["file"].endswith("stuck.py")
        return own["line"]


def settled(stackweave, pid, waits, findings):
    """The first dump in which the threads are in these waits, and that has so many findings.
    None before it may have more."""
    try:
        for _ in attempts("the threads to wait"):
            dump = Dump(stackweave, "-p", pid, "--no-native")
            assert len(dump.findings) <= findings, dump.findings
            seen = {name: dump.wait(name) for name in waits}, len(dump.findings)
            if seen == (waits, findings):
                return dump
    except pytest.fail.Exception:
        assert seen == (waits, findings)
        raise


def waits_in(cycles):
    return {
        name: (*wait, [*cycle, *cycle][index + 1])
        for cycle in cycles
        for index, (name, wait) in enumerate(cycle.items())
        if wait
    }


def await_cycles(stackweave, python, pid):
    waits = waits_in(cycles_on(python)) | {"follower": ("thread", None, "plain-2")}
    return settled(stackweave, pid, waits, findings=len(cycles_on(python)))


def check_cycles(python, dump):
    expected = [[*cycle, *["follower"] * ("plain-1" in cycle)] for cycle in cycles_on(python)]
    assert dump.involved() == sorted(("deadlock", sorted(names)) for names in expected)
    for name in "plain-1", "reentrant-2", "pure-1", "condition-2", "ring-3", "self-1", "wrapped-1":
        assert dump.line(name) == LINES["nest-second"]
        assert dump.by_name[name]["wait"]["taken_at"]["line"] == LINES["nest-first"]
    assert dump.line("logging-2") == LINES["log"]
    assert dump.line("join-1") == LINES["join"]
    assert dump.by_name["join-2"]["wait"]["taken_at"]["line"] == LINES["hold"]


def test_every_cycle_is_named_with_its_threads_locks_and_lines(stackweave, python, library):
    with scene(python, "cycles", library) as process:
        check_cycles(python, await_cycles(stackweave, python, process.pid))


@pytest.mark.pythons(names=["2.7", "3.14"])
@pytest.mark.parametrize("maker", MAKERS)
def test_a_core_shows_the_same_cycles(stackweave, python, library, maker, tmp_path):
    with scene(python, "cycles", library, cwd=tmp_path) as process:
        live = await_cycles(stackweave, python, process.pid)
        core = MAKERS[maker](process, tmp_path)
    dump = Dump(stackweave, "--core", core, "--no-native")
    core.unlink()
    check_cycles(python, dump)
    assert dump.involved() == live.involved()
    for name in waits_in(cycles_on(python)):
        assert dump.by_name[name]["wait"] == live.by_name[name]["wait"]


@pytest.mark.pythons(newest=1)
def test_the_text_opens_with_the_deadlocks(stackweave, python, library):
    with scene(python, "cycles", library) as process:
        dump = await_cycles(stackweave, python, process.pid)
        text = dump_text(stackweave, "-p", process.pid)
    who = {name: f'"{name}" ({tid})' for tid, name in dump.names.items()}
    first, second = (f"stuck.py:{LINES[name]}" for name in ("nest-first", "nest-second"))
    wait = f"waits for Lock `plain_b`, held by {who['plain-2']} since {first}"
    assert text.index("Deadlock: 2 threads wait for each other\n") < text.index("MainThread")
    assert f"  {who['plain-1']} in nest ({second}) {wait}\n" in text
    assert re.search(rf'^Thread \d+ "plain-1".*{re.escape(wait)}$', text, re.MULTILINE)
    assert f"  Stuck behind: {who['follower']} in " in text
    assert "Deadlock: 3 threads wait for each other\n" in text
    assert "Deadlock: a thread waits for itself\n" in text
    assert f"waits for Lock `once`, held by itself since {first}\n" in text
    assert len(set(re.findall(r"Lock `Account.lock` \((0x\w+)\)", text))) == 2
    assert re.search(r"in take_index \(mutexes.c:\d+\) waits for mutex `index_mutex`", text), text


def healthy_waits(python):
    old = python.version < (3,)
    waits = {
        "follower": ("thread", None, "plain-2"),
        "plain-2": ("lock", "plain_a", "plain-1"),
        "reentrant-2": ("rlock", "reentrant_a", "reentrant-1"),
        "pure-2": ("rlock", "pure_a", "pure-1"),
        "contained-2": ("lock", "named['cache']", "contained-1"),
        "mutex-2": ("mutex", "Mutex.memory", "mutex-1"),
        "robust-2": ("mutex", "Mutex.memory", "robust-1"),
        "ring-1": ("rlock", "ring[1]", "ring-2"),
        "ring-2": ("lock", "ring[2]", "ring-3"),
        "account-1": ("lock", "Account.lock", "account-2"),
        "wrapped-1": ("lock", "wrapped_guard", "wrapped-2"),
        "logging-1": ("lock", "handler_guard", "logging-2"),
        "join-1": ("thread", None, "join-2"),
        "join-2": ("lock", "joined", "join-1"),
        "rwlock-1": ("lock", "table_guard", "rwlock-2"),
        "native-1": ("thread", None, "unlisted"),
        "import-1": ("lock", "import_guard", "import-2"),
        "event": ("event", "event", None),
        "odd": ("event", "odd['\\x1b[2J\"']", None),
        "timed-event": ("event", "event", None),
        "condition": ("condition", "condition", None),
        "semaphore": ("semaphore", "semaphore", None),
        "get": ("queue_get", "empty", None),
        "put": ("queue_put", "full", None),
        "tasks": ("queue_join", "unfinished", None),
        "signal": ("lock", "signal_lock", None),
        "shared": ("shared_lock", "lock", None),
        "child": ("child", None, None),
        "piped": ("child", None, None),
        # These have a `with` block on some stack, or had one, and yet no known holder.
        "own-signal": ("lock", "own_signal", None),
        "lender": ("thread", None, "borrower"),
        "borrower": ("lock", "lock", None),
        "managed-lender": ("thread", None, "managed-borrower"),
        "managed-borrower": ("lock", "lock", None),
        "notified": ("condition", "lent", None),
        "notifier": ("lock", "lent._Condition__lock" if old else "lent._lock", None),
        "after-block": ("lock", "unclaimed", None),
    }
    newer = {
        "barrier": ("barrier", "barrier", None),
        "future": ("future", "promise", None),
        "future-1": ("future", "both[1]", "future-2"),
        "pool-1": ("future", "part", None),
        "pool-2": ("future", "part", None),
        "simple": ("queue_get", "source", None),
        "futures": ("futures", None, None),
        "idle": ("work", None, None),
        "timed-1": ("lock", "timed_b", "timed-2"),
        "timed-2": ("lock", "timed_a", "timed-1"),
    }
    return waits if old else waits | newer


def test_threads_that_merely_wait_are_explained_and_get_no_finding(stackweave, python, library):
    waits = healthy_waits(python)
    with scene(python, "twins", library) as process:
        dump = settled(stackweave, process.pid, waits, findings=0)
        text = dump_text(stackweave, "-p", process.pid, "--no-native")
    timed = {name for name in waits if dump.by_name[name]["wait"]["has_timeout"]}
    assert timed == {"timed-event", "timed-1", "join-1"} & set(waits)
    for name in "child", "piped":
        assert dump.by_name[name]["wait"]["child"] == process.facts[name]
    assert "Deadlock" not in text
    assert "\x1b" not in text
    assert f"waits for child process {process.facts['child']}\n" in text
    assert "waits for an item from Queue `empty`\n" in text
    assert "waits for Lock `signal_lock`, whose holder is unknown\n" in text


@pytest.mark.pythons(free_threaded=False)
def test_a_thread_that_blocks_with_the_gil_starves_the_owner(stackweave, python, library):
    waits = {"blocker": ("mutex", "cache_mutex", "keeper"), "keeper": ("gil", None, "blocker")}
    with scene(python, "gil", library) as process:
        dump = settled(stackweave, process.pid, waits, findings=1)
    [(kind, names)] = dump.involved()
    assert (kind, set(names) - {"MainThread"}) == ("deadlock", set(waits))
    assert (dump.line("blocker"), dump.line("keeper")) == (LINES["block"], LINES["keep"])
    assert "Py_BEGIN_ALLOW_THREADS" in dump.findings[0]["advice"]


@pytest.mark.pythons(names=["2.7", "3.14", "3.14t"])
def test_an_owner_that_does_not_want_the_gil_is_no_deadlock(stackweave, python, library):
    waits = {"blocker": ("mutex", "cache_mutex", "keeper"), "keeper": None}
    with scene(python, "gil_twin", library) as process:
        settled(stackweave, process.pid, waits, findings=0)


@pytest.mark.pythons(free_threaded=True)
def test_a_collection_suspends_the_owner_of_a_mutex(stackweave, python, library):
    waits = {
        "blocker": ("mutex", "cache_mutex", "keeper"),
        "keeper": ("stop_the_world", None, "blocker"),
    }
    with scene(python, "world", library) as process:
        [(kind, names)] = settled(stackweave, process.pid, waits, findings=1).involved()
    assert kind == "deadlock"
    assert set(waits) <= set(names)


def test_the_wait_for_threads_at_exit_can_close_a_cycle(stackweave, python, library):
    cycle = {"MainThread": ("thread", None), "worker": ("rlock", "reentrant_a")}
    with scene(python, "shutdown", library) as process:
        dump = settled(stackweave, process.pid, waits_in([cycle]), findings=1)
    assert dump.involved() == [("deadlock", sorted(cycle))]


@pytest.mark.pythons(names=["2.7", "3.4", "3.12", "3.13", "3.15", "3.14t"])
def test_a_lock_whose_owner_has_ended_is_abandoned(stackweave, python, library):
    waits = {
        "reentrant": ("rlock", "reentrant_a", None),
        "pure": ("rlock", "pure_a", None),
        "mutex": ("mutex", "Mutex.memory", None),
    }
    with scene(python, "ended", library) as process:
        dump = settled(stackweave, process.pid, waits, findings=3)
        text = dump_text(stackweave, "-p", process.pid, "--no-native")
    assert dump.involved() == [("abandoned_lock", [name]) for name in sorted(waits)]
    assert "Abandoned lock: its owner no longer exists\n" in text
    assert "waits for RLock `pure_a`, held by a thread that no longer exists\n" in text


@pytest.mark.pythons(names=["2.7", "3.12", "3.14t"])
def test_unknown_holders_are_a_deadlock_once_every_thread_is_stuck(stackweave, python, library):
    waits = {
        "left": ("lock", "plain_b", None),
        "right": ("lock", "plain_a", None),
        "MainThread": ("thread", None, "right"),
    }
    with scene(python, "standstill", library) as process:
        dump = settled(stackweave, process.pid, waits, findings=1)
    assert dump.involved() == [("deadlock", sorted(waits))]
    assert dump.findings[0]["title"] == "Deadlock: every thread is stuck behind one of 2 locks"
    with scene(python, "standstill_twin", library) as process:
        settled(stackweave, process.pid, waits, findings=0)


def test_a_lock_that_was_held_across_fork_is_abandoned(stackweave, python, library):
    with scene(python, "forks", library) as process:
        kinds = {process.facts[kind]: kind for kind in ("lock", "rlock", "mutex")}
        for _ in attempts("the children to wait"):
            dump = Dump(stackweave, "-p", process.pid, "-s", "--no-native")
            waits = {each["pid"]: each["wait"] for each in dump.threads if each["wait"]}
            if {pid: wait["kind"] for pid, wait in waits.items()} == kinds and len(
                dump.findings
            ) == 3:
                break
    assert process.facts["free"] in dump.names
    titles = {each["evidence"][0]["tid"]: (each["kind"], each["title"]) for each in dump.findings}
    reasons = {"lock": "no thread is left to release it"}
    assert titles == {
        pid: (
            "abandoned_lock",
            f"Abandoned lock in process {pid}: {reasons.get(kind, 'its owner no longer exists')}",
        )
        for pid, kind in kinds.items()
    }


@pytest.mark.pythons(names=["2.7", "3.14", "3.14t"])
@pytest.mark.parametrize("options", [[], ["--nonblocking"]], ids=["stopping", "nonblocking"])
def test_locks_that_change_hands_never_look_deadlocked(stackweave, python, library, options):
    with scene(python, "busy", library) as process:
        waits = 0
        for count, _ in enumerate(attempts("contended locks")):
            dump = Dump(stackweave, "-p", process.pid, "--no-native", *options)
            assert not dump.findings
            waits += any((each["wait"] or {}).get("name") for each in dump.threads)
            if waits and count >= 10:
                break
