"""Resident memory is followed over time, and its growth goes to those who caused it."""

import itertools
import random
import re
from collections import Counter

import pytest

from support import slot_files, weave
from support.commands import run
from support.targets import PROGRAMS, script

MIB = 1 << 20
ENGINES = ["pause", "peek", "signal"]
LOAD, TEMPORARY, LEAK = (
    [weave.own("main", 9), weave.own(name, 3)] for name in ["load", "tmp", "leak"]
)


def by_function(report, key="growth_bytes"):
    """In MiB, with callees."""
    sizes = Counter()
    for row in report["functions"]:
        sizes[row["name"]] += row["total"][key] / MIB
    return sizes


def is_near(sizes, **expected):
    return all(sizes[name] == pytest.approx(size, abs=2.5) for name, size in expected.items())


def recordings(reporter, python, scene, *options):
    """On a loaded machine, one late tick can move much growth to a neighbouring function."""
    for _ in range(8):
        path = reporter.record("--memory", *options, "--", *script(python, "growing.py", scene))
        yield path, reporter.json(path, "memory")
    pytest.fail(reporter.text(path, "memory"))


@pytest.mark.pythons(newest=1, free_threaded=False)
@pytest.mark.parametrize("engine", ENGINES)
def test_growth_goes_to_its_functions_and_temporaries_miss_the_peak(reporter, python, engine):
    for _, report in recordings(reporter, python, "alone", "--engine", engine):
        if is_near(by_function(report), keep_much=32, keep_little=16, churn=35, idle=0):
            break
    assert is_near(by_function(report, "peak_bytes"), keep_much=32, keep_little=16, churn=0)
    (process,) = report["processes"]
    assert (
        report["total"]["peak_bytes"] == process["peak_resident_bytes"] - process["readings"][0][1]
    )
    top = report["lines"][0]
    assert (PROGRAMS / "growing.py").read_text().splitlines()[top["line"] - 1].endswith("# touches")
    peak = f"peaked at {process['peak_resident_bytes'] / MIB:.1f} MiB"
    assert re.search(
        rf"{peak}.*\n +4\d\.\d MiB  growing.py:{top['line']} touch\n", reporter.summary
    )


@pytest.mark.pythons(newest=1, free_threaded=False)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_busy_thread_gets_none_of_the_growth_of_others(reporter, python, engine):
    for path, report in recordings(reporter, python, "threads", "--engine", engine):
        alone = reporter.json(path, "memory", "--thread", "keep_much")
        if is_near(by_function(report), keep_much=32, keep_little=16):
            break
    assert by_function(report)["spin"] < 0.5
    assert alone["total"]["growth_bytes"] / MIB == pytest.approx(32, abs=2.5)


@pytest.mark.pythons(newest=1, free_threaded=False)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_child_has_its_own_course_and_inherits_no_growth(reporter, python, engine):
    for path, report in recordings(reporter, python, "children", "--engine", engine):
        child, parent = report["processes"]
        own = reporter.json(path, "memory", "--process", child["pid"])
        if is_near(by_function(own), keep_much=32, keep_little=0):
            break
    assert child["readings"][0][1] > 16 * MIB
    assert 16 * MIB < parent["peak_resident_bytes"] < 48 * MIB < child["peak_resident_bytes"]


@pytest.mark.pythons(newest=1, free_threaded=False)
def test_the_growth_of_threads_that_are_never_sampled_is_called_that(reporter, python):
    for _, report in recordings(reporter, python, "brief_threads", "--rate", 50):
        if by_function(report)["[a thread that was not seen]"] > 16:
            break
    assert by_function(report)["work"] < 4


@pytest.mark.pythons(names=["2.7", "3.14t"])
def test_the_oldest_python_and_one_without_a_gil_are_followed_too(reporter, python):
    for _, report in recordings(reporter, python, "threads"):
        if is_near(by_function(report), keep_much=32, keep_little=16, spin=0):
            break


def test_the_library_follows_memory_but_charges_nobody_for_a_pause(build, reporter, tmp_path):
    for _ in range(8):
        run(build / "api_memory", tmp_path / "own.weave")
        report = reporter.json(tmp_path / "own.weave", "memory")
        if is_near(by_function(report), grow=24, main=24):
            break
    assert is_near(by_function(report), grow=24, main=24)
    assert report["processes"][0]["peak_resident_bytes"] > 40 * MIB


def leaky():
    """From 10 MiB it loads 20; then thrice takes 8 for a while, and leaks 1."""
    sizes = [10, 30, 38, 30, 31, 39, 31, 32, 40, 32, 33]
    return weave.Recording().grow(sizes, LOAD, *[TEMPORARY, LEAK] * 3)


def test_the_report_tells_what_the_peak_was_made_of(reporter):
    recording = leaky().source(3, "    kept.append(row)")
    report = reporter.json(recording, "memory")
    assert by_function(report) == {"main": 47, "load": 20, "tmp": 24, "leak": 3}
    assert by_function(report, "peak_bytes") == {"main": 30, "load": 20, "tmp": 8, "leak": 2}
    rows = reporter.rows(recording, "memory", "--to", 0.011)
    assert "Resident memory peaked at 40.0 MiB; it grew most in:" in rows
    assert "10.0 MiB 40.0 MiB 0.008 s 33.0 MiB 100 python job.py" in rows
    assert rows[rows.index("8.0 MiB 24.0 MiB tmp (job.py:3)") + 1] == "kept.append(row)"
    top = next(row for row in rows if row.startswith("40.0 MiB │"))
    assert len(top.partition("│")[2].split()) == 3  # bumps


def test_folded_stacks_and_flame_graphs_can_be_weighed_in_bytes(reader, tmp_path):
    path = leaky().save(tmp_path / "in")
    for weight, sizes in (("growth", [20, 24, 3]), ("peak", [20, 8, 2])):
        assert reader.folded(path, "--weight", weight) == {
            f"main (job.py:9);{name} (job.py:3)": size * MIB
            for name, size in zip(["load", "tmp", "leak"], sizes, strict=True)
        }
    assert (
        "tmp (job.py:3) (8.0 MiB, 26.67%)"
        in reader.convert(path, "a.svg", "--weight=peak").read_text()
    )
    reader.run("convert", path, "-o", tmp_path / "a.pb.gz", "--weight", "peak", status=2)


def test_a_flame_graph_still_shows_bytes_once_its_script_has_run(reader, browser, tmp_path):
    path = reader.convert(leaky().save(tmp_path / "in"), "a.svg", "--weight", "growth")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        page.keyboard.press("/")
        page.keyboard.type("tmp")
        page.locator("#controls", has_text="24.0 MiB, 51.06%").wait_for()


def test_filters_choose_among_the_rises(reporter):
    def grown(*options):
        return by_function(reporter.json(leaky(), "memory", *options), "peak_bytes")

    assert grown("--focus", "leak") == {"main": 2, "leak": 2}
    assert grown("--hide", "tmp|leak") == {"main": 30, "load": 20}
    assert grown("--from", 0.004, "--to", 0.007) == {"main": 9, "leak": 1, "tmp": 8}
    quiet = reporter.json(leaky(), "memory", "--from", 0.0032, "--to", 0.0038)
    assert quiet["processes"][0]["readings"] == [[0, 30 * MIB], [0.0006, 30 * MIB]]


def test_it_survives_conversion_and_merging(reader, reporter, tmp_path):
    path = leaky().save(tmp_path / "in")
    report = reporter.json(path, "memory")
    assert reporter.json(reader.convert(path, "copy.weave"), "memory") == report
    legacy = reporter.json(reader.convert(path, "copy.vmprof"), "memory")
    assert by_function(legacy, "peak_bytes") == by_function(report, "peak_bytes")
    other = weave.Recording("python other.py").grow([5, 12], LEAK).save(tmp_path / "other")
    merged = reporter.json(reader.convert(path, "both.weave", other), "memory")
    assert [each["peak_resident_bytes"] / MIB for each in merged["processes"]] == [40, 12]
    assert by_function(merged, "peak_bytes") == {"main": 37, "load": 20, "tmp": 8, "leak": 9}


def test_a_vmprof_file_keeps_the_course_of_threads_that_overlap(reader, reporter, tmp_path):
    recording = weave.Recording()
    recording.thread(1, 0, 101, "other")
    recording.grow([10, 11, 12, 13], LEAK).add(4, weave.own("spin", 1), thread=1, at_ms=0)
    path = reader.convert(recording.save(tmp_path / "in"), "out.vmprof")
    assert reporter.json(path, "memory")["total"]["growth_bytes"] == 3 * MIB


def test_vmprofs_own_readings_are_charged_to_the_samples_that_show_them(reader, reporter):
    file = slot_files.Vmprof(mode=slot_files.MEMORY)
    for function, size in [(16, 5), (32, 9), (16, 9), (16, 7), (16, 8)]:
        file.sample(function, resident_kb=size * 1024)
    path = reader.save(file.name(16, "py:main:1:a.py").name(32, "py:load:5:a.py").end())
    report = reporter.json(path, "memory")
    assert by_function(report) == {"load": 4, "main": 1}
    assert by_function(report, "peak_bytes") == {"load": 4, "main": 0}


def test_a_long_recording_is_condensed_to_the_same_answer(reader, tmp_path):
    choice = random.Random(6)
    steps = (choice.randint(-9, 9) for _ in range(12000))
    sizes = list(itertools.accumulate(steps, lambda size, step: max(size + step, 1), initial=500))
    stacks = [[weave.own(f"f{number}", 1)] for number in range(7)]
    path = weave.Recording().grow(sizes, *stacks).save(tmp_path / "in")
    standing, turns = [], itertools.cycle(range(7))
    for before, size in itertools.pairwise(sizes[: sizes.index(max(sizes)) + 1]):
        if size > before:
            standing += [next(turns)] * (size - before)
        else:
            del standing[max(len(standing) - (before - size), 0) :]
    expected = {f"f{number} (job.py:1)": size * MIB for number, size in Counter(standing).items()}
    assert reader.folded(path, "--weight", "peak") == expected
    whole = reader.folded(path, "--weight", "growth", "--to", "100")
    assert reader.folded(path, "--weight", "growth") == whole


def test_a_file_without_memory_says_so(reader, reporter, tmp_path):
    path = weave.job().save(tmp_path / "in")
    assert "no readings of memory; they need `record --memory`" in reporter.text(path, "memory")
    assert reporter.json(path, "memory")["processes"] == []
    reader.run("convert", path, "-o", tmp_path / "a.svg", "--weight", "growth", status=1)
    assert "record --memory" in reader.said
    assert not (tmp_path / "a.svg").exists()
