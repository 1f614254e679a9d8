"""Real files of vmprof and gperftools from beside the checkout, and their tools' figures."""

import json
import re
import shutil
import subprocess
from collections import Counter

import pytest

VMPROF_FILES = [
    *(f"cpython-{mode}.prof" for mode in ("lines", "memory", "native", "plain")),
    "cpython-realtime.prof.gz",
    "pypy-7.3.11.prof",
    "pypy-7.3.16-native-memory.prof",
    "richards.cpython.prof",
    "simple_nested.pypy.prof",
    "wsgi.prof",
]
GPERFTOOLS_FILES = ["gperftools.prof", "vmprof-2014.prof"]
MODE_BITS = {"memory": 1, "lines": 2, "native": 4, "tags": 8, "real time": 16}


@pytest.fixture(scope="module")
def figures(shared):
    everything = json.loads((shared / "fixtures/expected.json").read_text())
    profiles = {name: values for name, values in everything.items() if values["kind"] != "jitlog"}
    assert set(profiles) == {*VMPROF_FILES, *GPERFTOOLS_FILES}
    return profiles


def symbol_of(row):
    language = "n" if row["kind"] == "native" else "py"
    return f"{language}:{row['name']}:{row['line']}:{row['file'] or '-'}"


def check_totals(flat, rows, spell, expected):
    assert flat["samples"] == expected["samples"]
    assert {spell(row): row["total"] for row in rows} == expected["symbols"]
    ranked = sorted(rows, key=lambda row: (-row["total"], row["name"].encode()))
    assert [[row["name"], row["total"]] for row in ranked[:5]] == expected["top"]


def leaf_lines(reader, path):
    """A function's symbol has its first line, so the stacks are read both ways."""
    symbols = {row["name"]: symbol_of(row) for row in reader.flat(path)["functions"]}
    lines = Counter()
    for stack, count in reader.folded(path).items():
        name, line = re.search(r"([^;]+) \([^;]+:(\d+)\)$", stack).groups()
        lines[f"{symbols[name]}@{line}"] += count
    return lines


@pytest.mark.parametrize("name", VMPROF_FILES)
def test_vmprof_files_give_the_expected_figures(reader, shared, figures, name):
    path, expected = shared / "fixtures" / name, figures[name]
    flat = reader.flat(path)
    assert reader.said == ""
    # Names that a binary of this machine gave are not the file's.
    named = [row for row in flat["functions"] if not row["name"].startswith("0x")]
    named = [row for row in named if expected["version"] or row["kind"] != "native"]
    check_totals(flat, named, symbol_of, expected)

    facts = reader.facts(path)
    version, *modes = re.fullmatch(r"vmprof \(version (.*)\)", facts["engine"])[1].split(", ")
    assert int(version) == expected["version"]
    assert sum(MODE_BITS[mode] for mode in modes) == expected["mode"]
    assert facts["runtime"].lower() == expected["interpreter"]
    assert round(1e6 / facts["rate_hz"]) == expected["period_us"]
    assert facts["threads"] == expected["threads"]
    assert max(facts["resident_kb"], default=None) == expected.get("max_rss_kb")
    if "leaf_lines" in expected:
        assert leaf_lines(reader, path) == expected["leaf_lines"]


def test_the_file_with_line_minus_one_is_read_whole(reader, shared):
    stacks = reader.folded(shared / "fixtures/cpython-lines-minus-one.prof")
    assert reader.said == ""
    assert any("(shapes.py)" in stack for stack in stacks)


def make_stand_in(path, ranges):
    """A binary that has only the functions' places, for the one that was profiled."""
    lines = [".text"]
    for name, (start, end) in ranges.items():
        lines += [f".org {start} - 0x401000", f".type {name}, @function", f"{name}:"]
        lines += [f".fill {end} - {start}", f".size {name}, {end} - {start}"]
    command = ["cc", "-x", "assembler", "-", "-nostdlib", "-static", "-Wl,-e,0x401000", "-o", path]
    subprocess.run(command, input="\n".join(lines) + "\n", text=True, check=True)


@pytest.mark.parametrize("name", GPERFTOOLS_FILES)
def test_gperftools_files_give_the_expected_figures(reader, shared, figures, name):
    expected = figures[name]
    for file in (shared / "fixtures").glob(f"{name}*"):
        shutil.copy(file, reader.folder)
    path = reader.folder / name
    if "ranges" in expected:
        make_stand_in(reader.folder / "burn", expected["ranges"])
        flat = reader.flat(path)
        rows = [r for r in flat["functions"] if r["file"] == "burn" and r["name"][:2] != "0x"]
        check_totals(flat, rows, lambda row: row["name"], expected)
    else:
        flat = reader.flat(path)
        rows = [row for row in flat["functions"] if row["kind"] == "python"]
        check_totals(flat, rows, lambda row: f"py:{row['name']}", expected)

    facts = reader.facts(path)
    assert facts["engine"] == "gperftools"
    assert 1e6 / facts["rate_hz"] == expected["period_us"]
    assert len(facts["spans"]) == expected["records"]


@pytest.mark.parametrize("name", GPERFTOOLS_FILES)
def test_gperftools_files_without_their_maps_show_addresses(reader, shared, figures, name):
    data, expected = (shared / "fixtures" / name).read_bytes(), figures[name]
    memory_map = data[data.rindex(b"\0") + 1 :]
    assert memory_map.count(b"\n") == expected["map_lines"]
    reader.flat(data[: -len(memory_map) - 1])
    assert "cut off" in reader.said
    rows = reader.flat(data[: -len(memory_map)])["functions"]
    assert "cut off" not in reader.said
    rows.sort(key=lambda row: (-row["total"], int(row["name"], 16)))
    assert [[row["name"], row["total"]] for row in rows[:8]] == expected["top_addresses"]
