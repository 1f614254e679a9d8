"""gperftools' files: from libprofiler, from a builder for other machines, and into google-pprof."""

import ctypes
import gzip
import os
import re
import shutil
import subprocess

import pytest

from support import slot_files as slots
from support import targets, weave
from support.reading import AWKWARD_NAMES, random_recording
from support.slot_files import VIRTUAL, gperftools

FUNCTIONS = ["main", "first_stage", "second_stage", "mix", "divide", "stir"]


def compile_burner(path, *options):
    return targets.compile_c(path, "-g", *options, targets.PROGRAMS / "burner.c")


@pytest.fixture(scope="module", params=["-pie", "-no-pie"])
def recorded(request, tmp_path_factory):
    """A program, and the profile that libprofiler took of it, in folders of their own."""
    program = compile_burner(tmp_path_factory.mktemp("program") / "the burner", request.param)
    profile = tmp_path_factory.mktemp("profile") / "cpu.prof"
    settings = {"LD_PRELOAD": "libprofiler.so.0", "CPUPROFILE_FREQUENCY": "250"}
    subprocess.run([program], env={**settings, "CPUPROFILE": profile}, check=True)
    return program, profile


def pprof(program, profile):
    """The total, and (self, total) by name."""
    command = ["google-pprof", "--text", "--cum", "--no-auto-signal-frm", program, profile]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^ *(\d+) +\S+ +\S+ +(\d+) +\S+ (\S+)", text, re.MULTILINE)
    total = int(re.search(r"Total: (\d+) samples", text)[1])
    return total, {name: (int(own), int(whole)) for own, whole, name in rows}


def totals(flat):
    return {row["name"]: (row["self"], row["total"]) for row in flat["functions"]}


def with_path(profile, old, new):
    return profile.read_bytes().replace(bytes(old), bytes(new))


def test_names_and_totals_agree_with_google_pprof(reader, recorded):
    program, profile = recorded
    flat = reader.flat(profile)
    assert reader.said == ""
    # google-pprof cannot take a path with a space.
    plain = shutil.copy(program, reader.folder / "burner")
    total, theirs = pprof(plain, reader.save(with_path(profile, program, plain)))
    assert flat["samples"] == total
    ours = totals(flat)
    assert {name: ours.get(name) for name in FUNCTIONS} == {n: theirs.get(n) for n in FUNCTIONS}
    assert ours["main"][1] > total / 2
    assert any(";main (burner.c:" in stack for stack in reader.folded(profile))


def test_a_missing_binary_gives_addresses_until_a_copy_lies_beside(reader, recorded):
    program, profile = recorded
    moved = reader.save(with_path(profile, program, reader.folder / "gone/the burner"))
    flat = reader.flat(moved)
    assert "gone/the burner (not found" in reader.said
    assert {row["name"][:2] for row in flat["functions"] if row["file"] == "the burner"} == {"0x"}
    shutil.copy(program, reader.folder)
    assert reader.flat(moved) == reader.flat(profile)


def test_the_samples_of_a_stripped_function_add_up(reader, recorded):
    program, profile = recorded
    subprocess.run(["strip", "-o", reader.folder / program.name, program], check=True)
    symbols = subprocess.check_output(["nm", program], text=True)
    start = int(re.search(r"(\w+) t mix\n", symbols)[1], 16)
    stripped = totals(reader.flat(profile.read_bytes()))
    assert stripped[hex(start)][1] == totals(reader.flat(profile))["mix"][1]


def test_another_build_is_noticed(reader, recorded):
    program, profile = recorded
    padding = reader.save(b'__asm__(".text\\n.fill 3000, 1, 0x90");\n', "padding.c")
    compile_burner(reader.folder / program.name, "-fno-reorder-functions", padding)
    reader.flat(profile.read_bytes())
    assert "the burner has changed since it was profiled" in reader.said


def test_another_build_of_a_system_binary_gives_no_names(reader):
    """No call precedes the first bytes of a function."""
    with open("/proc/self/maps") as maps:
        line = next(line for line in maps if "r-xp" in line and "/libc.so" in line)
    libc = ctypes.CDLL("libc.so.6")
    starts = [ctypes.cast(libc[name], ctypes.c_void_p).value for name in ("qsort", "puts", "atoi")]
    assert "qsort" in totals(reader.flat(gperftools([[1, starts[0]]], line)))
    flat = reader.flat(gperftools([[1, *(start + 1 for start in starts)]], line))
    assert set(totals(flat)) == {hex(start + 1) for start in starts}
    assert "libc.so.6 (another build)" in reader.said


@pytest.mark.parametrize("machine", slots.UNIX, ids=lambda machine: machine.name)
@pytest.mark.parametrize("first_count", [4, 5, 0x60005, 0x610204])
def test_either_word_size_and_byte_order_reads_and_is_no_vmprof(reader, machine, first_count):
    records = [[first_count, 0x9000_0010, 0x20], [2, 0x30, 0x30, 0x20], [1, 0x9000_0010, 0x20]]
    memory_map = "junk\n90000000-90001000 r-xp 00000000 00:00 0      /nowhere/a b.so (deleted)\r\n"
    data = gperftools(records, memory_map, machine, extra_words=2 * (first_count == 4))
    assert reader.folded(data) == {"0x20;0x90000010 (a b.so)": first_count + 1, "0x20;0x30": 2}
    assert reader.facts(data)["spans"][1]["duration_ns"] == 20_000_000


def test_the_map_may_be_in_pprofs_brief_form(reader):
    memory_map = "build=/nowhere/out\n  1000-2000: $build/job\n3000-4000 rw-p 0 00:00 0 /data\n"
    assert reader.folded(gperftools([[1, 0x1010, 0x3010]], memory_map)) == {
        "0x3010;0x1010 (job)": 1
    }
    assert "/nowhere/out/job (not found" in reader.said


def test_a_pipe_that_a_file_names_is_not_opened(reader):
    os.mkfifo(reader.folder / "input.sym")
    os.mkfifo(reader.folder / "pipe")
    data = gperftools([[1, 0x1010]], f"1000-2000: {reader.folder}/pipe\n")
    assert reader.folded(data) == {"0x1010 (pipe)": 1}


SIDE_FILE = (
    f"{VIRTUAL + 4:#x}: py:leaf\n\n# a comment\n{VIRTUAL + 8:#x}: a::b: c\n0x30: py:top:3:x.py"
)
WITH_IDS = gperftools([[1, 0x10, 0x10, VIRTUAL + 4, VIRTUAL + 8, 0x30]])
NAMED = {"top (x.py:3);a::b: c;leaf;0x10": 1}


@pytest.mark.parametrize(
    ("name", "side_name", "side"),
    [
        ("x.prof", "x.prof.sym", SIDE_FILE.encode()),
        ("x.prof", "x.prof.sym", SIDE_FILE.replace("\n", "\r\n").encode("utf-16")),
        ("x.prof", "x.prof.sym", SIDE_FILE.replace("\n", " \t\r").encode()),
        ("x.prof.gz", "x.prof.sym", SIDE_FILE.encode("utf-8-sig")),
        ("x.prof.gz", "x.prof.sym.gz", gzip.compress(SIDE_FILE.encode())),
    ],
    ids=range(5),
)
def test_the_side_file_names_ids_exactly(reader, name, side_name, side):
    reader.save(side, side_name)
    data = gzip.compress(WITH_IDS) if name.endswith(".gz") else WITH_IDS
    assert reader.folded(reader.save(data, name)) == NAMED
    assert reader.said == ""


def test_a_missing_or_faulty_side_file_is_told(reader):
    assert reader.folded(WITH_IDS) == {"0x30;0x7000000000000008;0x7000000000000004;0x10": 1}
    assert "no names without the .sym file" in reader.said
    reader.save(f"0x1: a\nnonsense\n{SIDE_FILE}".encode(), "input.sym")
    assert reader.folded(WITH_IDS) == NAMED
    assert "line 2 of" in reader.said


def test_a_cut_anywhere_gives_the_whole_records_before_it(reader):
    data = gperftools([[1, 0x10, 0x20], [2, 0x30, 0x20]], "1000-2000: /a\n")
    for cut in {*range(72, len(data), 7), 103, 104, 127} - {128}:
        assert reader.flat(data[:cut])["samples"] == (3 if cut >= 104 else 1)
        assert "cut off" in reader.said
    assert "cut off at byte 40" in reader.refusal(data[:71])


@pytest.mark.parametrize("tail", [(1, 2**61), (1, 0), (2**40, 1, 0x10), (0, 2, 0x10, 0x20)])
def test_sizes_are_not_trusted(reader, tail):
    whole = gperftools([[3, 0x10]])[:-24]
    assert reader.folded(whole + slots.UNIX_64.words(*tail)) == {"0x10": 3}
    assert f"damaged at byte {len(whole)};" in reader.said


def test_google_pprof_reads_what_is_written(reader):
    job = weave.job().save(reader.folder / "job.weave")
    written = reader.convert(job, "job.gperftools", "--idle")
    rows = (reader.folder / "job.gperftools.sym").read_text().splitlines()
    names = {int(row.split(":")[0], 16): row.split(":")[2] for row in rows}
    total, theirs = pprof("/bin/true", written)
    assert total == 1500
    by_name = {names[int(address, 16)]: counts for address, counts in theirs.items()}
    assert by_name == totals(reader.flat(job, "--idle"))


@pytest.mark.parametrize("seed", range(8))
def test_stacks_and_seconds_survive_a_round_trip(reader, seed):
    source = random_recording(seed, AWKWARD_NAMES).save(reader.folder / "source.weave")
    mode = ["--idle"] if seed % 2 else []
    copy = reader.convert(source, "copy.gperftools", *mode)
    expected = reader.folded(source, "--full-filenames", "--function", *mode)
    assert reader.folded(copy, "--full-filenames") == expected
    assert reader.said == ""
    assert reader.flat(copy) == reader.flat(source, *mode)
    assert (
        sum(span["duration_ns"] for span in reader.facts(copy)["spans"]) == expected.total() * 1e6
    )
