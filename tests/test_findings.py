"""Each finding, and a healthy twin that gets none: with known numbers, and on real programs."""

import re

import pytest

from support import weave
from support.reports import marked_line
from support.weave import BLOCKED, GIL_WAIT, Recording, library, marker, native, own

COLLECTOR = marker("[garbage collector]", weave.COLLECTOR)
two_pythons = pytest.mark.pythons(names=["2.7", "3.14"])


def evidence(finding):
    return [each["text"] for each in finding["evidence"]]


def spread(recording, samples, **options):
    """Adds work in which no line stands out."""
    for line in range(100, 110):
        recording.add(samples // 10, own("even", line), **options)
    return recording


def threads(*names):
    recording = Recording()
    for index, name in enumerate(names):
        recording.thread(index, 0, 100 + index, name)
    return recording


def test_the_hot_line_comes_first_with_its_source_and_the_c_under_it(reporter):
    recording = weave.job().source(18, "\treturn db.execute(sql).fetchall()")
    assert reporter.text(recording).startswith(
        "\njob.py:18 query takes 50% of the running time\n"
        "  return db.execute(sql).fetchall()\n"
        "  82% of that is in sqlite3VdbeExec (libsqlite3.so.0), under sqlite3_step\n"
        "  The time is inside the call: "
    )
    for view in ("flat", "tree", "lines", "threads"):
        (finding,) = reporter.json(recording, view)["findings"]
        assert finding["kind"] == "hot_line"
        assert (finding["evidence"][0]["file"], finding["evidence"][0]["line"]) == (
            "/app/job.py",
            18,
        )


def test_a_hot_line_names_each_large_callee_and_is_not_blamed_for_the_collector(reporter):
    line = own("f", 1)
    recording = Recording().add(400, line, native("a", "x.so")).add(300, line, native("b", "x.so"))
    finding = reporter.findings(recording.add(300, line, COLLECTOR))["hot_line"]
    assert finding["title"] == "job.py:1 f takes 70% of the running time"
    assert evidence(finding)[1:] == ["57% of that is in a (x.so)", "43% of that is in b (x.so)"]
    assert "inside the call" in finding["advice"]


def test_a_wait_is_named_by_its_caller_and_not_by_the_steps_inside_libc(reporter):
    steps = ("__new_sem_wait_slow64.constprop.0", "__futex_abstimed_wait_common")
    frames = [own("f", 1), native("take", "x.so"), *(native(name, "libc.so.6") for name in steps)]
    recording = Recording().add(1000, *frames, state=BLOCKED)
    assert "  job.py:1 f → take  100%\n" in reporter.text(recording)


def test_no_line_is_hot_in_even_work_a_short_run_or_sleep(reporter):
    assert not reporter.findings(spread(Recording().add(390, own("f", 1)), 610))
    assert not reporter.findings(Recording().add(150, own("f", 1)))
    assert not reporter.findings(Recording().add(1000, own("f", 1), state=BLOCKED), "--idle")
    idle = Recording().add(300, own("f", 1))
    assert reporter.findings(idle)
    idle.counters(60, 60_000)
    assert not reporter.findings(idle)


def test_the_collector_is_blamed_and_not_the_line_that_sets_it_off(reporter):
    recording = Recording().add(450, own("build", 7), COLLECTOR, native("visit", "python3"))
    recording.add(50, own("other", 9), COLLECTOR, own("__del__", 3), library("close", "io.py", 2))
    findings = reporter.findings(spread(recording, 500))
    assert list(findings) == ["collector"]
    assert findings["collector"]["title"] == "The garbage collector takes 50% of the running time"
    assert evidence(findings["collector"])[0] == "job.py:7 build sets off 90% of that"
    assert "gc.freeze" in findings["collector"]["advice"]
    recording.source(7, "    gc.collect()")
    assert "Each gc.collect()" in reporter.findings(recording)["collector"]["advice"]


def test_a_small_share_of_collecting_is_healthy(reporter):
    assert not reporter.findings(spread(Recording().add(300, own("f", 7), COLLECTOR), 2000))


def test_starving_names_the_line_that_held_the_gil_then_and_not_at_other_times(reporter):
    recording = threads("hog", "server")
    recording.add(600, own("alone", 1), at_ms=0)
    recording.add(600, own("serve", 9), thread=1, state=BLOCKED)
    recording.add(400, own("crunch", 2), native("sre_match", "python3"), at_ms=600)
    recording.add(400, own("serve", 9), thread=1, state=GIL_WAIT)
    finding = reporter.findings(recording)["gil"]
    assert finding["title"] == "hog (100) starves server (101) of the GIL"
    assert evidence(finding) == [
        "server (101) waited 0.40 s for it, 40% of its time",
        "job.py:2 crunch held it for 0.40 s meanwhile, in sre_match",
    ]
    assert [each["tid"] for each in finding["evidence"]] == [101, 100]
    assert "gil" not in reporter.findings(recording, "--to", 0.6)
    assert "gil" in reporter.findings(recording, "--from", 0.6)


def test_threads_that_take_turns_starve_one_another(reporter):
    recording = threads("a", "b", "c")
    for turn in range(30):
        for thread in range(3):
            state = weave.GIL if thread == turn % 3 else GIL_WAIT
            recording.add(30, own("work", 1), thread=thread, state=state, at_ms=30 * turn)
    finding = reporter.findings(recording)["gil"]
    assert finding["title"] == "3 threads starve one another of the GIL"
    assert evidence(finding)[-1] == "job.py:1 work held it for 0.90 s meanwhile"


def test_among_several_processes_the_starved_one_is_named(reporter):
    recording = threads("hog", "server").add(3000, own("crunch", 2))
    recording.add(3000, own("serve", 9), thread=1, state=GIL_WAIT, at_ms=0)
    recording.process(1, 200, 100, "python child.py")
    recording.thread(2, 1, 200, "stranger")
    recording.add(10, own("other", 1), thread=2)
    assert reporter.findings(recording)["gil"]["title"].endswith(" of the GIL in process 100")


def test_a_thread_that_sleeps_or_waits_in_another_process_is_not_starved(reporter):
    recording = threads("hog", "ticker").add(3000, own("crunch", 2))
    for tick in range(30):
        recording.add(92, own("tick", 9), thread=1, state=BLOCKED, at_ms=100 * tick)
        recording.add(8, own("tick", 9), thread=1, state=GIL_WAIT, at_ms=100 * tick + 92)
    recording.process(1, 200, 100, "python child.py")
    recording.thread(2, 1, 200, "stranger")
    recording.add(3000, own("wait", 1), thread=2, state=GIL_WAIT, at_ms=0)
    assert "gil" not in reporter.findings(recording)


def test_a_file_that_does_not_know_states_claims_no_running(reporter):
    recording = Recording().add(1000, own("f", 2), state=weave.UNKNOWN)
    finding = reporter.findings(recording)["hot_line"]
    assert finding["title"] == "job.py:2 f takes 100% of the samples"
    assert "ran or slept" in finding["advice"]


# One for each place that the GIL is kept in. test_deadlocks.py finds its waiters in every build.
@pytest.mark.pythons(names=["2.7", "3.4", "3.7", "3.11", "3.12", "3.15", "system-*"])
def test_a_real_hog_is_named_by_record_and_by_each_view(reporter, python):
    def threads(path):
        return {thread["name"]: thread for thread in reporter.json(path, "threads")["threads"]}

    def both(path):
        """On a loaded machine, the server may have waited longer for a processor."""
        findings = reporter.findings(path)
        if set(findings) != {"gil", "hot_line"}:
            return False
        seconds = threads(path)["server"]["seconds"]
        if max(seconds, key=seconds.get) != "gil_wait":
            return False
        return re.match(r"hog \(\d+\) starves server ", findings["gil"]["title"])

    path = reporter.record_scene(python, "starved", until=both)
    findings = reporter.findings(path)
    assert reporter.summary.startswith(f"\n{findings['gil']['title']}\n")
    assert findings["gil"]["evidence"][-1]["line"] == marked_line("hot")
    assert evidence(findings["hot_line"])[0] == "sum(range(200000))  # hot"

    by_name = threads(path)
    states = {name: max(t["seconds"], key=t["seconds"].get) for name, t in by_name.items()}
    assert states == {"hog": "gil", "server": "gil_wait", "MainThread": "blocked"}
    assert by_name["server"]["waited_for"][0]["tid"] == by_name["hog"]["tid"]
    assert by_name["hog"]["contended_lines"][0]["line"] == marked_line("hot")


@two_pythons
def test_c_that_sleeps_with_the_gil_is_told_to_release_it(reporter, python):
    path = reporter.record_scene(
        python, "starved_by_a_sleeper", until=lambda path: "gil" in reporter.findings(path)
    )
    finding = reporter.findings(path)["gil"]
    assert finding["evidence"][-1]["line"] == marked_line("asleep")
    assert "Py_BEGIN_ALLOW_THREADS" in finding["advice"]


@pytest.mark.pythons(names=["3.14"])
def test_a_real_collector_is_named(reporter, python):
    path = reporter.record_scene(
        python, "collecting", until=lambda path: "collector" in reporter.findings(path)
    )
    line = reporter.findings(path)["collector"]["evidence"][0]["line"]
    assert line in (marked_line("allocates"), marked_line("allocates") - 1)
    assert " collector thread" in "\n".join(reporter.rows(path, "threads"))


@pytest.mark.pythons(names=["3.14"])
@pytest.mark.parametrize(
    ("scene", "kind"),
    [
        ("beside_a_sleeper", "gil"),
        ("beside_c", "gil"),
        ("not_collecting", "collector"),
        ("spread", "hot_line"),
    ],
)
def test_a_real_healthy_twin_gets_no_finding(reporter, python, scene, kind):
    path = reporter.record_scene(
        python, scene, until=lambda path: reporter.json(path)["samples"] >= 100
    )
    assert kind not in reporter.findings(path)


@pytest.mark.pythons(free_threaded=True, newest=1)
def test_nobody_starves_without_a_gil(reporter, python):
    path = reporter.record_scene(
        python, "starved", until=lambda path: "hot_line" in reporter.findings(path)
    )
    assert "gil" not in reporter.findings(path)
    assert "free-threaded" in reporter.rows(path, "threads")[-1]


@pytest.mark.pythons(free_threaded=True, newest=1)
def test_letting_go_of_no_gil_is_no_wait(reporter, python):
    """Each call passes through take_gil, which returns at once."""
    code = "import os, time\nwhile time.process_time() < 0.2: os.getcwdb()"
    path = reporter.record("-r", 5000, python.path, "-c", code)
    (thread,) = reporter.json(path, "threads")["threads"]
    assert thread["seconds"]["gil_wait"] == 0 < thread["seconds"]["no_gil"]
