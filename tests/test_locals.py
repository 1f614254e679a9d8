"""`dump --locals` against what each interpreter says of the same variables."""

import functools
import json
import os
import re
import signal
import tempfile
from decimal import Decimal
from types import SimpleNamespace

import pytest

from support import cores, vm
from support.dumps import by_name, dump_json, frame_names
from support.targets import PROGRAMS, running, script
from support.thoroughness import THOROUGH

SEED = int(os.environ.get("SW_SEED", "1"))
RANDOM_VALUES = 5000 if THOROUGH else 200
LENGTHS = {"-l": 256, "-ll": 2048, "-llll": 131072}
# A core changes only where the bytes come from, so one build of each version is enough for it.
WITH_CORES = ["[23].*"]
SOME = ["2.7", "3.4", "3.11", "3.14"]


def variables_by_scene(threads):
    """Those of the frame that called `park`, by name."""
    return {
        name: variables(thread, frame_names(thread).index("park") + 1)
        for name, thread in by_name(threads).items()
        if "park" in frame_names(thread)
    }


def variables(thread, depth):
    shown = thread["frames"][depth]["locals"]
    assert len({variable["name"] for variable in shown}) == len(shown)
    return {variable["name"]: variable for variable in shown}


def reprs(shown):
    return {name: variable["repr"] for name, variable in shown.items()}


def ask_truth(process):
    process.send_signal(signal.SIGUSR2)
    return json.loads(process.stdout.readline())


def scenes(python, count):
    command = script(python, "locals_scenes.py", str(SEED), str(count))
    return cores.small(["env", f"PYTHONHASHSEED={SEED}", *command])


@functools.cache
def observe(stackweave, python):
    """One process serves every test of an interpreter. The core is made last, as that ends it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        running(scenes(python, RANDOM_VALUES), cwd=folder) as process,
    ):
        seen = SimpleNamespace(live={})
        for detail in LENGTHS:
            threads = dump_json(stackweave, "-p", process.pid, "--no-native", detail)
            seen.live[detail] = variables_by_scene(threads)
        seen.truth = ask_truth(process)
        if not python.matches(WITH_CORES):
            return seen
        try:
            core = cores.kernel_core(process, folder)
        except pytest.skip.Exception:
            core = cores.gcore(process, folder)
        seen.core = variables_by_scene(
            dump_json(stackweave, "--core", core, "--no-native", "-llll")
        )
    return seen


@pytest.fixture
def seen(stackweave, python):
    return observe(stackweave, python)


def check_values(seen, shown):
    assert len(seen.truth["random"]) == RANDOM_VALUES
    assert len(seen.truth) >= 10
    for scene, truth in seen.truth.items():
        assert reprs(shown[scene]) == truth, scene


def test_values_come_out_as_repr_gives_them(seen):
    check_values(seen, seen.live["-llll"])


@pytest.mark.pythons(names=WITH_CORES)
def test_a_core_gives_the_same_values(seen):
    check_values(seen, seen.core)


@pytest.mark.parametrize("detail", ["-l", "-ll"])
def test_what_fits_is_whole_and_the_rest_is_marked_and_bounded(seen, detail):
    shown = reprs(seen.live[detail]["random"])
    cut = 0
    for name, truth in seen.truth["random"].items():
        if "locals_random.Thing" in truth or re.search("Slotted object|Mixed object", truth):
            continue
        if len(truth.encode()) <= LENGTHS[detail]:
            assert shown[name] == truth
        elif shown[name] != truth:
            assert re.search(r"\.\.\. \([\d,]+ \w+\)|<int of about", shown[name])
            assert len(shown[name].encode()) < LENGTHS[detail] + 600
            cut += 1
    assert cut


def test_arguments_come_first_and_cells_are_marked(seen):
    shown = seen.live["-l"]["arguments"]
    arguments = ["first", "captured", "default", "rest", "options"]
    assert list(shown)[:5] == arguments == [name for name in shown if shown[name]["arg"]]
    assert {name for name in shown if shown[name]["cell"]} == {"captured", "rest", "cell", "free"}
    assert shown["captured"]["repr"] == "12"


@pytest.mark.pythons(min=(3, 0))
def test_keyword_only_arguments_are_arguments(seen):
    shown = seen.live["-l"]["keywords"]
    assert {name: shown[name]["arg"] for name in shown} == dict.fromkeys("abcd", True) | {
        "é": False
    }


def test_a_module_or_class_body_shows_its_data_and_with_more_detail_its_definitions(seen):
    assert reprs(seen.live["-l"]["module"]) == {"number": "1", "_private": "[2]"}
    assert {"os", "function", "Class", "number"} < set(seen.live["-ll"]["module"])
    assert reprs(seen.live["-l"]["class"]) == {"size": "3"}
    assert set(seen.live["-ll"]["class"]) == {"size", "method"}


def test_a_long_value_shows_its_start_and_its_size(seen):
    for detail, length in LENGTHS.items():
        shown = reprs(seen.live[detail]["large"])
        start, _, end = shown["long_list"].partition("...")
        assert repr(list(range(length))).startswith(start)
        assert end == " (100,000 items)]"
        assert length <= len(start) < length + 10
        assert re.fullmatch(rf"'x{{{length}}}'\.\.\. \(1,000,000 \w+\)", shown["long_text"])
        assert shown["long_dict"].startswith("{0: None, 1: None, ")
        assert shown["long_dict"].endswith(": None, ... (300,000 items)}")
        assert shown["crowded"].endswith(", ... (100,000 items)], 'last']")
        assert len(shown["wide"]) < length + 2000
    shown = reprs(seen.live["-l"]["large"])
    assert shown["long_bytes"].endswith(r"\x00'... (5,000 bytes))")
    assert "... (5,000 items)" in shown["long_set"]
    assert re.findall(r"\d{2,}", shown["recent"])[:10] == list(map(str, range(2990, 3000)))
    assert shown["vast"] == f"<int of about {-12345678 * Decimal(2) ** 3000000:.4e}>"


def test_more_detail_goes_deeper(seen):
    for detail, depth, instances in ("-l", 8, 1), ("-ll", 16, 2), ("-llll", 64, 3):
        shown = reprs(seen.live[detail]["large"])
        assert shown["deep"] == "[" * depth + "[... (1 item)]" + "]" * depth
        assert shown["nested"].count("=") == instances
        looped = seen.live[detail]["large"]["looped"]
        name = f"__main__.Touchy object at {looped['addr']:#x}"
        assert looped["repr"] == f"<{name}: me=<{name}>>"


def test_a_class_with_a_repr_of_its_own_shows_its_name_and_contents(seen):
    shown = reprs(seen.live["-l"]["large"])
    assert shown["own"] == "[Own(1), Own('a'), Own([2]), Own(3, 4)]"
    assert shown["counter"] == "Counter({'a': 2})"
    assert re.fullmatch(r"<__main__\.Classic \w+ at 0x\w+: number=1>", shown["classic"])
    assert re.fullmatch(r"<__main__\.list object at 0x\w+>", shown["impostor"])


@pytest.mark.pythons(min=(3, 0))
def test_a_socket_shows_its_descriptor(seen):
    shown = reprs(seen.live["-l"]["large"])
    expected = f"<socket.socket fd={shown['descriptor']}, family=1, type=2, proto=0>"
    assert shown["unconnected"] == expected


NUMPY = """
import lifecycle, numpy, time
def park(array, scalars):
    lifecycle.ready(scalars=repr(scalars))
    time.sleep(lifecycle.LIFETIME_SECONDS)
kinds = "bool int8 int16 int32 int64 float32 float64".split()
scalars = [getattr(numpy, kind)(-7.1) for kind in kinds] + [numpy.uint64(2**64 - 1)]
park(numpy.zeros((3, 4), "float32"), scalars + [numpy.uint8(200), numpy.False_])
"""


@pytest.mark.pythons(names=["3.14"])
def test_numpy_arrays_show_their_shape_and_scalars_their_value(stackweave, python):
    with running([python.path, "-Bc", NUMPY], cwd=PROGRAMS) as process:
        shown = reprs(parked(stackweave, process, "park", "-l"))
    assert shown["scalars"] == process.facts["scalars"]
    assert shown["array"].endswith(": shape=(3, 4), dtype=float32>")


def parked(stackweave, process, function, detail):
    thread = dump_json(stackweave, "-p", process.pid, "--no-native", detail)[0]
    return variables(thread, frame_names(thread).index(function))


@pytest.mark.pythons(names=SOME)
def test_forged_objects_give_bounded_text(stackweave, python):
    count = 800
    with running(script(python, "locals_garbage.py", str(SEED), str(count))) as process:
        for detail in "-l", "-ll":
            shown = reprs(parked(stackweave, process, "garbage", detail))
            assert len(shown) > 20
            assert any("<unreadable at 0x" in text for text in shown.values())
            assert max(map(len, shown.values())) < 50000


@pytest.mark.pythons(names=SOME)
def test_damaged_memory_is_survived_and_sound_memory_takes_few_reads(build, python):
    with running(scenes(python, RANDOM_VALUES)) as process:
        probe = vm.Probe(build, process.pid)
        tids = os.listdir(f"/proc/{process.pid}/task")
        sound = [list(map(int, probe.ask("values", tid, 0)[0])) for tid in tids]
        damaged = [list(map(int, probe.ask("values", tid, 8)[0])) for tid in tids]
        probe.close()
    count, _, reads = max(sound)
    assert count > RANDOM_VALUES
    assert reads < 3 * count
    assert not any(unreadable for _, unreadable, _ in sound)
    assert max(damaged)[0] > max(damaged)[1] > 0


@pytest.mark.pythons(min=(3, 11), newest=1)
def test_when_the_work_is_spent_values_become_brief(stackweave, python):
    with running(script(python, "locals_multitude.py", "5000")) as process:
        thread = dump_json(stackweave, "-p", process.pid, "--no-native", "-l")[0]
    depths = [depth for depth, name in enumerate(frame_names(thread)) if name == "descend"]
    assert reprs(variables(thread, depths[0]))["numbers"] == repr([0.0] * 40)
    assert reprs(variables(thread, depths[-1])) == {"depth": "5000", "numbers": "[... (40 items)]"}


@pytest.mark.pythons(newest=1)
def test_a_namespace_that_is_too_large_says_so(stackweave, python):
    code = "globals().update(('n%d' % n, n) for n in range(5000)); import lifecycle, time;"
    code += "lifecycle.ready(); time.sleep(lifecycle.LIFETIME_SECONDS)"
    with running([python.path, "-Bc", code], cwd=PROGRAMS) as process:
        shown = reprs(parked(stackweave, process, "<module>", "-l"))
    assert shown["n4000"] == "4000"
    assert shown["..."] == "<left out>"
