"""pprof's files, against `go tool pprof` and the Go runtime."""

import gzip
import re
import subprocess

import pytest

from support import consumers, scene
from support.weave import varint


def field(number, *parts):
    if parts and isinstance(parts[0], int):
        return varint(number << 3) + varint(parts[0] % 2**64)
    body = b"".join(parts)
    return varint(number << 3 | 2) + varint(len(body)) + body


def message(number, *values):
    return field(number, *(field(i + 1, value) for i, value in enumerate(values)))


def profile(types, samples, more=b"", lines=1):
    """Of `leaf` at location 1 and `main` at 2. Nothing is packed, and the strings come last."""
    strings = ["", "leaf", "main", "a.go", *" ".join(types).split()]
    parts = [message(1, 4 + 2 * i, 5 + 2 * i) for i in range(len(types))]
    for stack, values in samples:
        parts.append(field(2, *(field(1, x) for x in stack), *(field(2, x) for x in values)))
    for number in (1, 2):
        parts.append(field(4, field(1, number), message(4, number, 10 * number) * lines))
        parts.append(message(5, number, number, 0, 3))
    return b"".join(parts) + more + b"".join(field(6, text.encode()) for text in strings)


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    """Go's compiler profiles itself."""
    folder = tmp_path_factory.mktemp("go")
    body = "(a []int) (s int) { for _, x := range a { s += x }; return }"
    (folder / "a.go").write_text("package a\n" + "".join(f"func F{n}{body}\n" for n in range(900)))
    options = [f"-{kind}profile={kind}" for kind in ("cpu", "block", "mem")]
    go = consumers.on_path("go")
    subprocess.run(
        [go, "tool", "compile", "-p=a", "-c=2", *options, "a.go"], cwd=folder, check=True
    )
    return folder


def test_a_go_cpu_profile_has_the_totals_that_pprof_gives(reader, go_profiles):
    top = consumers.pprof_top(go_profiles / "cpu", "-sample_index=samples", "-symbolize=none")
    ours = {}
    for stack, count in reader.folded(go_profiles / "cpu", "--nolineno").items():
        names = [label.rpartition(" (")[0] or label for label in stack.split(";")]
        for name in set(names):
            own, total = ours.get(name, (0, 0))
            ours[name] = own + count * (name == names[-1]), total + count
    theirs = {
        re.sub(r" \((partial-)?inline\)$", "", name).replace(";", ","): (int(own), int(total))
        for name, (own, total) in top.items()
        if name[0] not in "[<"
    }
    assert theirs
    assert {name: figures for name, figures in ours.items() if name[:2] != "0x"} == theirs
    assert reader.facts(go_profiles / "cpu")["rate_hz"] == 100


def test_a_go_block_profile_counts_delay_and_not_events(reader, go_profiles):
    top = consumers.pprof_top(go_profiles / "block", "-unit=ns", "-symbolize=none")
    delay_ns = sum(float(own.removesuffix("ns")) for own, _ in top.values())
    facts = reader.facts(go_profiles / "block")
    assert sum(span["duration_ns"] for span in facts["spans"]) == pytest.approx(delay_ns)
    assert sum(span["count"] for span in facts["spans"]) == pytest.approx(
        delay_ns * facts["rate_hz"] / 1e9, abs=1
    )


def test_a_go_heap_profile_counts_bytes_and_says_so(reader, go_profiles):
    heap = reader.save(consumers.pprof("-proto", "-symbolize=none", go_profiles / "mem"))
    top = consumers.pprof_top(heap, "-unit=B", "-symbolize=none")
    assert reader.flat(heap)["samples"] == sum(int(own.rstrip("B")) for own, _ in top.values())
    assert "it measures inuse_space (bytes), not time" in reader.said


@pytest.mark.parametrize(
    ("types", "values", "more", "count", "duration_ns"),
    [
        (["samples count", "cpu nanoseconds"], [3, 31_000], b"", 3, 31_000),
        (["wall microseconds", "sample count"], [500, 5], b"", 5, 0),
        (["cpu milliseconds"], [40], message(11, 4, 5) + field(12, 10), 4, 40_000_000),
        (
            ["samples count", "cpu ms"],
            [3, 31],
            message(11, 6, 7) + field(12, 10) + field(14, 4),
            3,
            3e7,
        ),
        (["alloc bytes", "inuse bytes"], [900, 100], field(14, 4), 900, 0),
        (["goroutine count"], [12], field(99, b"from a later version"), 12, 0),
    ],
)
def test_the_column_that_pprof_would_show_is_the_one_counted(
    reader, types, values, more, count, duration_ns
):
    data = profile(types, [([1, 2], values)] * 8, more)
    assert reader.folded(data) == {"main (a.go:20);leaf (a.go:10)": 8 * count}
    assert reader.facts(data)["spans"][0]["duration_ns"] == duration_ns


def test_what_a_difference_takes_away_is_left_out(reader):
    assert reader.folded(profile(["samples count"], [([1], [4]), ([2], [-9])])).total() == 4
    assert "1 negative value is left out" in reader.said


def test_a_cut_before_the_names_leaves_the_samples_and_says_what_is_missing(reader):
    data = profile(["samples count"], [([1, 2], [4])] * 3)
    assert reader.folded(data[: data.index(b"main") + 1]) == {"[location 2];leaf": 12}
    assert "cut off" in reader.said
    assert "some names were in the part that is missing" in reader.said


def test_a_size_in_the_file_is_not_trusted(reader):
    data = profile(["samples count"], [([1], [4])]) + b"\x12" + varint(2**62)
    assert reader.folded(data) == {"leaf (a.go:10)": 4}
    assert "cut off" in reader.said


def test_inlined_frames_cannot_multiply_a_small_file_into_a_huge_one(reader):
    data = profile(["samples count"], [([1] * 5000, [1])], lines=5000)
    assert "damaged" in reader.refusal(data)


def test_pprof_opens_ours_with_the_same_totals(reader, tmp_path):
    path = reader.convert(scene.scene().save(tmp_path / "in"), "out.pb.gz", "--idle")
    shown = {"peek": "peek (inline)", "0x1a2b0": "[libz.so.1]"}
    for options, unit in (["-unit=ms"], "ms"), (["-sample_index=samples"], ""):
        assert consumers.pprof_top(path, *options) == {
            shown.get(name, name): tuple(f"{n}{unit}" if n else "0" for n in figures)
            for name, figures in scene.TOTALS.items()
        }
    assert consumers.pprof_top(path, "-lines")["walk /app/job.py:14"] == ("25ms", "25ms")
    assert consumers.pprof_top(path, "-tagfocus=thread.name=worker")["work"] == ("30ms", "42ms")
    assert consumers.pprof_top(path, "-tagfocus=process.pid=200") == {"<module>": ("8ms", "8ms")}
    waiting = consumers.pprof_top(path, "-tagfocus=thread.state=waiting")
    assert waiting == {"work": ("30ms", "30ms")}
    assert "Type: wall\nDuration: 100ms" in consumers.pprof("-top", path)
    rewritten = consumers.pprof("-proto", path)
    assert reader.folded(rewritten, "-t") == reader.folded(path, "-t")


def test_counts_without_times_get_no_times(reader):
    path = reader.convert(scene.COUNTS_ONLY, "out.pb.gz")
    assert consumers.pprof_top(path) == {"load": ("7", "7"), "main": ("3", "10")}
    assert b"seconds" not in gzip.decompress(path.read_bytes())
