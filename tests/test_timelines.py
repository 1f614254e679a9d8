"""Chrome traces and Gecko profiles. test_speedscope.py opens the former in speedscope too."""

import json

from support import consumers, scene, weave


def slices(path):
    """(tid, depth, name, start, end), in milliseconds. Events must nest and be in order."""
    found, stacks, latest = [], {}, {}
    for event in json.loads(path.read_bytes()):
        if event["ph"] not in "BE":
            continue
        tid, time = event["tid"], event["ts"] / 1000
        stack = stacks.setdefault(tid, [])
        assert time >= latest.get(tid, 0)
        latest[tid] = time
        if event["ph"] == "B":
            stack.append((event["name"], time))
        else:
            name, start = stack.pop()
            assert name == event["name"]
            found.append((tid, len(stack), name, start, time))
    assert not any(stacks.values())
    return found


def test_a_trace_has_each_call_at_its_time_and_a_gap_for_a_sleep(reader, tmp_path):
    path = reader.convert(scene.scene().save(tmp_path / "in"), "out.trace.json")
    assert [row for row in slices(path) if row[1] < 2] == [
        (100, 1, "loads", 0, 40),
        (100, 0, "<module>", 0, 40),
        (100, 1, "walk", 60, 100),
        (100, 0, "<module>", 60, 100),
        (101, 1, scene.ODD_NAME_SHOWN, 40, 52),
        (101, 0, "work", 40, 52),
        (200, 0, "<module>", 70, 78),
    ]
    events = json.loads(path.read_bytes())
    scan = next(event for event in events if event["name"] == "scan")
    assert scan["cat"] == "native"
    assert scan["args"] == {"filename": "scan.c", "line": 70, "library": "_json.so"}
    memory = [(e["ts"], e["args"]["resident bytes"]) for e in events if e["ph"] == "C"]
    assert memory == [(0, 5000), (50_000, 9000), (90_000, 7000)]


def test_threads_without_ids_or_times_get_tracks_of_their_own(reader):
    text = b"thread (0x7F0000000010);a (a.py:1) 2\nthread (0x7F0000000020);b (a.py:2) 3\nc 1\nd 4\n"
    found = slices(reader.convert(text, "out.trace.json"))
    assert [row[2:] for row in found] == [("a", 0, 2), ("b", 0, 3), ("c", 0, 1), ("d", 1, 5)]
    assert len({row[0] for row in found}) == 3


def totals(ask):
    found = {}
    for row in ask("thread", "functions", "--limit", "100")["functions"]:
        own, total = found.get(row["name"], (0, 0))
        found[row["name"]] = own + row["selfSamples"], total + row["totalSamples"]
    return found


def test_the_firefox_profiler_opens_ours_with_the_same_totals(reader, tmp_path):
    path = reader.convert(scene.scene().save(tmp_path / "in"), "out.gecko.json", "--idle")
    with consumers.firefox_profiler(path) as ask:
        running_ms = {
            (process["name"], thread["name"], thread["tid"]): thread["cpuMs"]
            for process in ask("profile", "info")["processes"]
            for thread in process["threads"]
        }
        # The profiler ignores the CPU time of a thread's first sample.
        assert running_ms == {
            ("python job.py", "GeckoMain", 100): 79,
            ("python job.py", "worker", 101): 12,
            ("python child.py", "GeckoMain", 200): 7,
        }
        (memory,) = ask("counter", "list")["counters"]
        assert (memory["label"], memory["pid"], memory["stats"][0]["value"]) == (
            "Memory",
            "100",
            4000,
        )
        ask("thread", "select", "t-0,t-1,t-2")
        markers = ask("thread", "markers", "--list")["flatMarkers"]
        assert [(marker["name"], marker["start"], marker["duration"]) for marker in markers] == [
            ("waiting for the GIL", 10, 30),
            ("blocked", 40, 20),
        ]
        shown = {"0x1a2b0": "0x1a2b0 (in libz.so.1)"}
        assert totals(ask) == {shown.get(name, name): n for name, n in scene.TOTALS.items()}


def test_the_firefox_profiler_opens_counts_without_times(reader):
    with consumers.firefox_profiler(reader.convert(scene.COUNTS_ONLY, "out.gecko.json")) as ask:
        assert totals(ask) == {"load": (7, 7), "main": (3, 10)}


def test_gecko_thins_out_more_samples_than_a_browser_could_hold(reader, tmp_path):
    recording = weave.Recording().add(3_000_000_000, weave.own("a", 1))
    source = recording.add(1_000_000_000, weave.own("b", 2)).save(tmp_path / "in")
    text = reader.run("convert", source, "-f", "gecko", "-o", "-")
    assert b'"product":"python job.py (1 sample in 1000)","startTime":0,"interval":1000,' in text
    assert (text.count(b"\n[0,"), text.count(b"\n[1,")) == (3_000_000, 1_000_000)
