"""vmprof's files: from vmprof itself, from builders for its other versions, and back into it."""

import json
import subprocess
from collections import Counter

import pytest

from support import interpreters, targets, weave
from support import slot_files as slots
from support.reading import AWKWARD_NAMES, random_recording
from support.slot_files import VIRTUAL, Vmprof

MAIN, LOAD, WORK = 0x10, 0x90000020, 0x31


@pytest.fixture(scope="module", params=["3.10", "3.11"], ids=["vmprof-0.4", "vmprof-0.6"])
def vmprof(request):
    """Runs programs/under_vmprof.py, in an interpreter into which the set-up puts vmprof."""
    python = interpreters.installed().get(request.param)
    if not python:
        pytest.skip(f"there is no Python {request.param}")

    def run(*arguments):
        command = targets.script(python, "under_vmprof.py", *arguments)
        return json.loads(subprocess.check_output(command))

    return run


def named(file):
    file.name(MAIN, "py:main:1:/app/job.py").name(LOAD, "py:load:8:/app/job.py")
    return file.name(WORK, "n:work:0:-")


def bare_stacks(folded):
    stacks = Counter()
    for stack, count in folded.items():
        stacks[tuple(label.split(" (")[0] for label in stack.split(";"))] += count
    return stacks


def stacks_of(samples):
    def bare(symbol):
        return symbol.split(":")[1] if ":" in symbol else symbol

    return Counter(tuple(map(bare, sample["symbols"])) for sample in samples)


def test_reads_what_vmprof_reads_from_its_own_files(reader, vmprof):
    for mode, samples in vmprof("record", reader.folder).items():
        path = reader.folder / mode
        assert bare_stacks(reader.folded(path)) == stacks_of(samples) != {}, mode
        assert reader.said == ""
        facts = reader.facts(path)
        assert facts["threads"] == len({sample["thread"] for sample in samples})
        assert max(facts["resident_kb"], default=0) == max(s["resident_kb"] for s in samples)
        if "version 7" in facts["engine"]:
            seconds = sum(span["duration_ns"] for span in facts["spans"]) / 1e9
            assert seconds == pytest.approx(sum(sample["weight"] for sample in samples) * 990e-6)
        if mode == "lines":
            ours = Counter()
            for stack, count in reader.folded(path).items():
                line = stack.rpartition(":")[2].rstrip(")")
                ours[int(line) if line.isdigit() and stack.endswith(f".py:{line})") else 0] += count
            assert ours == Counter(max(sample["lines"][-1], 0) for sample in samples)


@pytest.mark.parametrize("machine", [*slots.UNIX, slots.WINDOWS_64], ids=lambda m: m.name)
def test_every_version_reads_on_every_machine(reader, machine):
    for version in range(8):
        file = Vmprof(version, slots.MEMORY, machine).metadata("argv", "a").metadata("argv", "b")
        file.sample(WORK, LOAD, LOAD, MAIN, thread=0xA0000000, resident_kb=700)
        file.sample(MAIN, count=3, thread=0xB0000000, resident_kb=900)
        data = named(file).end() + b"ignored"
        assert reader.folded(data) == {
            "main (job.py:1);load (job.py:8);load (job.py:8);work": 1,
            "main (job.py:1)": 3,
        }
        assert reader.said == ""
        facts = reader.facts(data)
        assert facts["threads"] == (2 if version >= 1 else 1)
        assert facts["resident_kb"] == ([700, 900] if version >= 3 else [])
        assert facts["elapsed_ns"] == (10**9 if version >= 6 else 0)


@pytest.mark.parametrize("machine", slots.UNIX[:2], ids=lambda m: m.name)
def test_lines_are_read_and_minus_one_is_none(reader, machine):
    minus_one = 2 ** (8 * len(machine.addresses(0))) - 1
    file = Vmprof(mode=slots.LINES, machine=machine)
    file.sample(0, WORK, 11, LOAD, 3, MAIN).sample(minus_one, LOAD, 4, MAIN)
    assert reader.folded(named(file).end()) == {
        "main (job.py:3);load (job.py:11);work": 1,
        "main (job.py:4);load (job.py)": 1,
    }


@pytest.mark.parametrize(("version", "mode"), [(2, 0), (6, slots.TAGS)])
def test_pypy_tags_give_each_call_once(reader, version, mode):
    file = Vmprof(version, mode, interpreter=b"pypy")
    file.sample(6, 0x7F00, 3, LOAD, 1, LOAD, 1, MAIN)
    file.sample(6, 0x7F00, 3, LOAD, 6, 0x7F00, 3, LOAD, 1, LOAD, 1, MAIN, count=2)
    file.sample(7, 0x4001, 5, 0, 4, 0, 2, LOAD, 1, MAIN, count=3)
    assert bare_stacks(reader.folded(named(file).end())) == {
        ("main", "load"): 1,
        ("main", "load", "load"): 2,
        ("main", "load", "[JIT compiler]", "[garbage collector]", "0x4001"): 3,
    }


def test_the_oldest_files_hide_the_interpreter_between_python_frames(reader):
    memory_map = (
        "00400000-00500000 r-xp 00000000 08:01 7 /nowhere/pypy-c\n"
        "7f0000000000-7f0000100000 r-xp 00000000 08:01 8 /nowhere/libz.so.1\n"
    )
    main, load = VIRTUAL + 1, VIRTUAL + 5
    file = (
        Vmprof(None, interpreter=b"pypy")
        .name(main, "py:main:1:job.py")
        .name(load, "py:load:8:job.py")
    )
    file.sample(0x7F0000000010, 0x7F0000000010, 0x400010, load, 0x400020, main, 0x7F0000000020, 0)
    file.sample(0x900010, 0x900000, 2, load, load, 3, 0x400020, main, 0, count=2)
    data = file.end(memory_map=memory_map)
    assert reader.folded(data) == {
        "main (job.py:1);load (job.py:8);0x7f0000000010 (libz.so.1)": 1,
        "main (job.py:1);load (job.py:8);load (job.py:8)": 2,
    }
    assert reader.said == ""
    whole = ("main", "0x400020", "load", "load", "0x900010")
    assert bare_stacks(reader.folded(data, "--internals"))[whole] == 2


def test_the_last_name_counts_and_a_file_may_hold_colons(reader):
    file = Vmprof().sample(MAIN).sample(LOAD).name(MAIN, "n:<native symbol 0x10>:0:-")
    file.name(MAIN, "py:caf\udce9:12:C:\\a:1:b.py").name(LOAD, "py:caf\udce9:12:C:\\a:1:b.py")
    (row,) = reader.flat(file.end())["functions"]
    assert (row["name"], row["line"], row["file"]) == ("caf\\xe9", 12, "C:\\a:1:b.py")
    assert (row["kind"], row["total"]) == ("python", 2)


def test_a_cut_anywhere_gives_the_whole_records_before_it(reader):
    file = named(Vmprof(mode=slots.MEMORY))
    ends = [len(file.sample(LOAD, MAIN).data) for _ in range(3)]
    data = file.end()
    for cut in {*range(ends[0], len(data), 9), *ends, *(end - 1 for end in ends[1:])}:
        assert reader.flat(data[:cut])["samples"] == sum(end <= cut for end in ends)
        assert f"cut off at byte {max(end for end in ends if end <= cut)};" in reader.said
    for cut in (20, 42, 60, ends[0] - 1):
        assert "cut off" in reader.refusal(data[:cut])


def test_a_killed_process_leaves_samples_without_names(reader):
    assert reader.folded(Vmprof().sample(WORK, MAIN).data) == {"0x10;0x31": 1}
    assert "they lack names, which vmprof writes only when it is disabled" in reader.said


@pytest.mark.parametrize(
    ("tail", "fault"),
    [
        (b"\x09", "damaged"),
        (b"\1" + slots.UNIX_64.words(1, 2**61), "damaged"),
        (b"\1" + slots.UNIX_64.words(2**40, 0, 0), "damaged"),
        (b"\1" + slots.UNIX_64.words(1, 2**20), "cut off"),
        (b"\2" + slots.UNIX_64.words(MAIN, 2**63), "damaged"),
        (Vmprof(mode=slots.LINES).header, "continued in another mode"),
    ],
    ids=range(6),
)
def test_sizes_are_not_trusted(reader, tail, fault):
    file = named(Vmprof()).sample(MAIN)
    file.data += file.header
    assert reader.folded(file.data + tail) == {"main (job.py:1)": 1}
    assert f"{fault} at byte {len(file.data)};" in reader.said


def test_a_later_version_is_refused_by_number(reader):
    assert "version 8, but this stackweave reads up to 7" in reader.refusal(Vmprof(8).end())


@pytest.mark.parametrize(
    ("mode", "period_us", "count", "seconds"),
    [
        (0, 990, 250, 0),  # the kernel's tick, and not the period, paced these
        (0, 1000, 990, 0.99),
        (0, 10000, 20, 0.2),
        (slots.REAL_TIME, 1000, 250, 0.25),
    ],
)
def test_a_period_gives_seconds_only_if_the_timer_kept_it(reader, mode, period_us, count, seconds):
    data = Vmprof(mode=mode, period_us=period_us).sample(MAIN, count=count).end(seconds=1)
    assert reader.facts(data)["spans"][0]["duration_ns"] == round(seconds * 1e9)


def test_version_7_places_samples_by_their_times(reader):
    file = Vmprof(7, slots.REAL_TIME, period_us=1000)
    for thread, clock_ms in [(1, 500), (1, 504), (2, 510), (1, 9504)]:
        file.sample(MAIN, thread=thread, clock_ns=clock_ms * 10**6)
    facts = reader.facts(file.end())
    spans = [(s["tid"], s["time_ns"] / 1e6, s["duration_ns"] / 1e6) for s in facts["spans"]]
    assert spans == [(1, 0, 1), (1, 1, 4), (2, 10, 1), (1, 8005, 1000)]
    assert not facts["lacks_times"]


def test_vmprof_reads_what_is_written(reader, vmprof):
    job = weave.job().save(reader.folder / "job.weave")
    late = weave.Recording().add(1, weave.own("start_up", 1)).add(5, weave.own("serve", 1))
    awkward = random_recording(1, AWKWARD_NAMES).save(reader.folder / "awkward.weave")
    memory = Vmprof(mode=slots.MEMORY).sample(MAIN, resident_kb=5).sample(MAIN, resident_kb=3)
    lines, functions, odd, resident, served = vmprof(
        "read",
        reader.convert(job, "lines.vmprof"),
        reader.convert(job, "functions.vmprof", "--function", "--idle"),
        reader.convert(awkward, "awkward.vmprof", "--idle"),
        reader.convert(named(memory).end(), "memory.vmprof"),
        reader.convert(late.save(reader.folder / "late.weave"), "late.vmprof"),
    )
    assert served["tree"] == "py:serve:1:/app/job.py"
    assert stacks_of(lines["samples"]) == bare_stacks(reader.folded(job))
    assert len(lines["samples"]) == 1000
    assert Counter(tuple(sample["lines"]) for sample in lines["samples"])[40, 25] == 150
    assert (lines["tree"], lines["argv"]) == ("py:<module>:1:/app/job.py", "python job.py")
    assert stacks_of(functions["samples"]) == bare_stacks(reader.folded(job, "--idle"))
    assert len(odd["samples"]) == reader.flat(awkward, "--idle")["samples"]
    assert {sample["thread"] for sample in odd["samples"]} == {100, 101, 102}
    assert {symbol.count(":") for sample in odd["samples"] for symbol in sample["symbols"]} == {3}
    assert [sample["resident_kb"] for sample in resident["samples"]] == [5, 3]


@pytest.mark.parametrize("seed", range(8))
def test_stacks_lines_and_seconds_survive_a_round_trip(reader, seed):
    source = random_recording(seed, AWKWARD_NAMES).save(reader.folder / "source.weave")
    mode = ["--idle"] if seed % 2 else []
    copy = reader.convert(source, "copy.vmprof", *mode)
    expected = reader.folded(source, "--full-filenames", *mode)
    assert reader.folded(copy, "--full-filenames") == expected
    assert reader.flat(copy) == reader.flat(source, *mode)
    assert (
        sum(span["duration_ns"] for span in reader.facts(copy)["spans"]) == expected.total() * 1e6
    )


def test_a_stack_too_deep_for_vmprof_keeps_its_inner_end(reader, vmprof):
    deep = named(Vmprof()).sample(WORK, *[LOAD] * 70_000, MAIN).end()
    (sample,) = vmprof("read", reader.convert(deep, "deep.vmprof"))[0]["samples"]
    assert (len(sample["symbols"]), sample["symbols"][-1]) == (65536, "n:work:0:-")
