"""What holds for all of folded stacks, pprof and speedscope; and files that are none of them."""

import cProfile
import gzip
import random

import pytest

from support import scene, slot_files, targets, weave
from support.reading import AWKWARD_NAMES, random_recording

READ_BACK = ["raw", "pprof", "speedscope"]
WRITTEN = [*READ_BACK, "chrometrace", "gecko", "pstats"]


@pytest.mark.parametrize("seed", range(12))
def test_stacks_and_threads_survive_any_chain_of_formats(reader, tmp_path, seed):
    path = random_recording(seed, AWKWARD_NAMES).save(tmp_path / "in")
    mode = ["--mode", ("cpu", "wall", "gil")[seed % 3]]
    expected = reader.folded(path, "-t", *mode)
    python_only = reader.folded(path, "--no-native", *mode)
    for name in random.Random(seed).sample([*READ_BACK, "weave"], 4):
        path = reader.convert(path, f"out.{name}", *([] if name == "weave" else ["-t", *mode]))
        mode = mode if name == "weave" else []
        assert reader.folded(path, "-t", *mode) == expected, name
        assert reader.said == ""
    assert reader.folded(path, "--no-native", *mode) == python_only


@pytest.mark.parametrize("name", READ_BACK)
def test_a_marker_for_c_frames_is_still_hidden_with_them(reader, tmp_path, name):
    gap = weave.marker("[unwinding gap]", weave.FOR_NATIVE)
    source = weave.Recording().add(2, weave.own("f", 3), gap).save(tmp_path / "in")
    assert reader.folded(reader.convert(source, f"out.{name}"), "--no-native") == {
        "f (job.py:3)": 2
    }


@pytest.mark.parametrize("name", ["pprof", "speedscope"])
def test_times_and_rate_survive(reader, tmp_path, name):
    source = scene.scene().save(tmp_path / "in")
    before, after = (
        reader.facts(source),
        reader.facts(reader.convert(source, f"o.{name}", "--idle")),
    )

    def spans(facts):
        return sorted((span["tid"], span["count"], span["duration_ns"]) for span in facts["spans"])

    assert (spans(after), after["rate_hz"]) == (spans(before), 1000)


def slower_than_asked():
    """vmprof's CPU timer, asked for 990 microseconds, of which nothing says that it kept them."""
    return slot_files.Vmprof(period_us=990).name(0x10, "py:f:1:a.py").sample(0x10, count=9).end()


@pytest.mark.parametrize("name", ["pprof", "speedscope", "vmprof", "weave"])
def test_a_rate_that_was_only_asked_for_gives_no_seconds(reader, name):
    path = reader.convert(slower_than_asked(), f"out.{name}")
    assert reader.said == ""
    spans = reader.facts(path)["spans"]
    assert sum(span["count"] for span in spans) == 9
    assert not any(span["duration_ns"] for span in spans)


@pytest.mark.parametrize("name", ["chrometrace", "gecko", "pstats", "gperftools"])
def test_times_that_are_made_up_are_owned_up_to(reader, tmp_path, name):
    reader.convert(slower_than_asked(), f"out.{name}")
    assert "made up, at 1 ms a sample" in reader.said
    reader.convert(weave.job().save(tmp_path / "in"), f"out.{name}")
    assert reader.said == ""


def test_a_merge_without_a_rate_claims_none(reader, tmp_path):
    recording = scene.scene().save(tmp_path / "in")
    text = reader.run("report", reader.convert(slower_than_asked(), "out.weave", recording))
    assert b"from several sources" in text
    assert b"Hz" not in text


def test_c_functions_that_are_all_small_get_no_row_for_the_whole(reader):
    text = reader.run("report", b"".join(b"main;f%d 30\n" % number for number in range(200)))
    assert b"No function has samples enough" in text
    assert b"the program" not in text


@pytest.mark.parametrize("name", READ_BACK)
def test_a_cut_anywhere_gives_part_of_the_whole_and_a_warning(reader, tmp_path, name):
    whole = reader.convert(weave.job().save(tmp_path / "in"), f"out.{name}").read_bytes()
    whole = gzip.decompress(whole) if name == "pprof" else whole
    stacks, kept = reader.folded(whole), []
    for size in sorted(random.Random(1).sample(range(len(whole) - 50, len(whole) - 2), 20)):
        part = reader.folded(whole[:size])
        assert part <= stacks
        kept.append((part.total(), bool(reader.said)))
    assert kept == sorted(kept, key=lambda pair: pair[0])
    assert 0 < kept[0][0] < kept[-1][0]
    # Only speedscope has a mark at its end; the others can be cut neatly between two records.
    assert sum(not warned for _, warned in kept) <= (0 if name == "speedscope" else 3)


@pytest.mark.parametrize("name", WRITTEN)
def test_a_profile_without_samples_is_written_with_a_warning(reader, tmp_path, name):
    path = reader.convert(weave.Recording().save(tmp_path / "in"), f"out.{name}")
    assert "No samples" in reader.said
    assert (path.stat().st_size > 0) == (name != "raw")


@pytest.mark.pythons(newest=1)
@pytest.mark.parametrize("name", ["pprof", "speedscope"])
def test_record_writes_them_directly(reader, stackweave, python, tmp_path, name):
    path = tmp_path / f"out.{name}"
    with targets.running(targets.script(python, "plain_loop.py")) as process:
        for _ in targets.attempts("samples of the loop"):
            reader.run("record", "-p", str(process.pid), "-d", "0.1", "--idle", "-o", path)
            if any("outer (plain_loop.py:15);inner" in stack for stack in reader.folded(path)):
                break
    assert {span["tid"] for span in reader.facts(path)["spans"]} == {process.pid}


@pytest.mark.parametrize(
    ("name", "called"),
    [
        ("flamegraph", "an SVG picture"),
        ("chrometrace", "a Chrome trace"),
        ("gecko", "a profile for the Firefox Profiler"),
        ("pstats", "a pstats file"),
    ],
)
def test_formats_that_are_only_written_are_named(reader, name, called):
    assert f"this is {called}" in reader.refusal(reader.convert(scene.COUNTS_ONLY, f"out.{name}"))


def test_cprofile_s_file_is_named(reader, tmp_path):
    cProfile.run("sorted([2, 1])", tmp_path / "out.prof")
    assert "this is a pstats file" in reader.refusal(tmp_path / "out.prof")


@pytest.mark.parametrize(
    ("start", "said"),
    [
        (b"PERFILE2h\0\0\0\0\0\0\0", "perf script report stackcollapse"),
        (b"python 1 346.8: 5 cpu-clock: \n\tffff f+0x8b (a.so)\n\n", "the text of `perf script`"),
        (b"MOJ\3\1austin\0003.7.0\0", "mojo2austin"),
        (b"HCAT\1\0\0\0\3\17\1\0", "Tachyon's binary format"),
        (b'{\n  "a": [\n    1\n  ],\n  "b": 2\n}\n', "JSON, but not a speedscope profile"),
        (b"Chapter 1\nIt was a dark night.\n", "not a profile that stackweave reads"),
        (b"name;count\nload;7\nsave;3\n", "not a profile that stackweave reads"),
        (b"\n\nHello, there\n\n", "not a profile that stackweave reads"),
        (random.Random(1).randbytes(100_000), "not a profile that stackweave reads"),
    ],
    ids=range(9),
)
def test_a_foreign_file_gets_one_line_that_says_what_it_is(reader, start, said):
    assert said in reader.refusal(start)


def test_a_fault_in_gzip_does_not_drown_other_remarks(reader):
    text = b"# austin: 3.7.0\n# mode: memory\nP1;T0:1;a.py:f:1 4096\n"
    assert reader.folded(gzip.compress(text)[:-3]).total() == 4096
    assert "cut off; using the 4,096 samples before that; it measures memory" in reader.said


def test_a_cut_does_not_hide_that_names_are_lacking(reader):
    whole = reader.convert(scene.COUNTS_ONLY, "out.gperftools").read_bytes()
    reader.folded(whole[:-9])
    assert "cut off" in reader.said
    assert "no names without the .sym file" in reader.said
