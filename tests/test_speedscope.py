"""speedscope's files, against speedscope itself, its schema and py-spy."""

import json
import random
from pathlib import Path

import jsonschema
import pytest

from support import consumers, scene

EVENTED = Path(__file__).parent / "data/formats/evented.speedscope.json"
FRAMES = [{"name": "main", "file": "a.py", "line": 1}, {"name": "load", "file": "a.py", "line": 5}]
LOAD, MAIN = "main (a.py:1);load (a.py:5)", "main (a.py:1)"


def sampled(samples, weights, unit="seconds", name="job"):
    return {"type": "sampled", "name": name, "unit": unit, "samples": samples, "weights": weights}


def file(*profiles, frames=FRAMES):
    return json.dumps({"shared": {"frames": frames}, "profiles": profiles}).encode()


def valid(path):
    schema = consumers.required(consumers.SPEEDSCOPE / "file-format-schema.json")
    content = json.loads(path.read_bytes())
    jsonschema.validate(content, json.loads(schema.read_bytes()))
    return content


def test_speedscope_opens_ours_and_we_open_what_it_saves(reader, browser, tmp_path):
    path = reader.convert(scene.scene().save(tmp_path / "in"), "out.json", "--idle")
    frames = valid(path)["shared"]["frames"]
    assert {"name": "walk", "file": "/app/job.py", "line": 14} in frames
    assert {"name": "poll", "file": "libc.so.6"} in frames
    saved = consumers.speedscope_export(browser, path)
    names = {
        100: 'Process 100 Thread 100 "MainThread"',
        101: 'Process 100 Thread 101 "worker"',
        200: 'Process 200 Thread 200 "MainThread"',
    }
    assert consumers.speedscope_times(saved) == {
        names[tid]: {stack: pytest.approx(ms / 1000) for stack, ms in times.items()}
        for tid, times in scene.TIMES.items()
    }
    assert reader.folded(saved, "-t") == reader.folded(path, "-t")


@pytest.mark.slow_tool
def test_speedscope_opens_our_chrome_trace(reader, browser, tmp_path):
    path = reader.convert(scene.scene().save(tmp_path / "in"), "out.trace.json", "--idle")
    names = {
        100: "python job.py (pid 100), MainThread (tid 100)",
        101: "python job.py (pid 100), worker (tid 101)",
        200: "python child.py (pid 200), MainThread (tid 200)",
    }
    assert consumers.speedscope_times(consumers.speedscope_export(browser, path)) == {
        names[tid]: {stack: ms * 1000 for stack, ms in times.items()}
        for tid, times in scene.TIMES.items()
    }


def test_counts_without_times_get_no_unit(reader):
    (profile,) = valid(reader.convert(scene.COUNTS_ONLY, "out.json"))["profiles"]
    assert (profile["unit"], profile["weights"], profile["endValue"]) == ("none", [7, 3], 10)


@pytest.mark.pythons(min=(3, 8), max=(3, 12), newest=1)
def test_py_spy_s_own_file(reader, python, tmp_path):
    path = tmp_path / "spy.json"
    spy = [consumers.peer("py-spy"), "record", "-f", "speedscope", "-o", path, "-d1", "-r70"]
    pid = consumers.profile_loop(python, lambda pid: [*spy, "-t", "-s", "-p", pid], path)
    (profile,) = json.loads(path.read_bytes())["profiles"]
    stacks = reader.folded(path, "-t")
    assert stacks.total() == len(profile["samples"])
    assert all(stack.startswith(f"thread ({pid})") for stack in stacks)
    assert not any(";thread (" in stack or ";process " in stack for stack in stacks)
    assert reader.facts(path)["rate_hz"] == 70


def test_events_keep_their_times(reader):
    assert reader.folded(EVENTED) == {"main (a.py:1)": 2, "main (a.py:1);café 😀": 3, "café 😀": 1}
    facts = reader.facts(EVENTED)
    times = [(span["time_ns"] / 1e6, span["duration_ns"] / 1e6) for span in facts["spans"]]
    assert times == [(10, 10), (20, 30), (50, 10), (90, 10)]
    assert not facts["lacks_times"]


@pytest.mark.parametrize("seed", range(4))
def test_uneven_times_are_kept_and_counted_in_proportion(reader, seed):
    choice = random.Random(seed)
    weights = [choice.expovariate(1 / (9000 if i % 2 else 40)) for i in range(3000)]
    source = reader.save(file(sampled([[0], [0, 1]] * 1500, weights, "microseconds")))
    period_us = 1e6 / reader.facts(source)["rate_hz"]
    exact = {MAIN: sum(weights[::2]) / period_us, LOAD: sum(weights[1::2]) / period_us}
    assert reader.folded(source) == pytest.approx(exact, abs=1.01)
    (written,) = json.loads(reader.convert(source, "out.json").read_bytes())["profiles"]
    assert written["weights"] == pytest.approx([us / 1e6 for us in weights], abs=1e-9)


def test_profiles_in_another_unit_are_not_mixed_in(reader):
    data = file(sampled([[0]], [4096], "bytes"), sampled([[0, 1]], [2], name="time"))
    assert reader.folded(data) == {MAIN: 4096}
    assert "it measures memory (bytes), not time" in reader.said
    assert "profiles in another unit than the first are left out: 1" in reader.said


def test_comments_and_bytes_that_are_not_utf8_are_accepted(reader):
    data = file(sampled([[0, 1]], [2], "none"), frames=[{"name": "a\udce9"}, {"name": "?"}])
    data = b"// by hand\r\n" + data.replace(b"?", b"b\xe9").replace(b"]}, ", b"]}, # more\n")
    assert reader.folded(data) == {"a\\xe9;b\\xe9": 2}
    assert reader.said == ""


def test_a_cut_before_weights_and_names_leaves_the_samples(reader):
    data = json.dumps({"profiles": [sampled([[0, 1], [0], [0, 1]], [0.01] * 3)]}).encode()
    assert reader.folded(data[: data.rindex(b"[0, 1]") + 3]) == {
        "[frame 0];[frame 1]": 1,
        "[frame 0]": 1,
    }
    assert "cut off" in reader.said
    assert "some frames have only numbers" in reader.said


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"C", "frame": 0', b'"C", "frame": 1', "closes a frame that is not the innermost"),
        (b"190", b"90", "earlier than the one before"),
        (b"190", b"NaN", "a number is expected"),
        (b'0, "at": 160', b'-1, "at": 160', "the number of a frame is expected"),
        (b"}]\n}", b"}]\n}{}", "followed by something else"),
    ],
)
def test_damage_is_named_and_what_precedes_it_is_kept(reader, old, new, cause):
    assert reader.folded(EVENTED.read_bytes().replace(old, new))["main (a.py:1);café 😀"] == 3
    assert cause in reader.said


def test_no_depth_of_brackets_is_too_much(reader):
    data = file(sampled([[0]], [2], "none"))
    deep = data[:-1] + b', "x": ' + b"[" * 10**6 + b"]" * 10**6 + b"}"
    assert reader.folded(deep) == {MAIN: 2}
    assert reader.said == ""
