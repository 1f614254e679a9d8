"""Finding CPython however it was built, refusing what cannot be read, and its own C code."""

import functools
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from support.binaries import functions_of
from support.interpreters import ROOT
from support.targets import PROGRAMS
from support.vm import SCENES, Target, scenes

PLUMBING, SUPPORT, WORKER = range(3)
CONFIGURATION = """
import json, platform, sys, sysconfig
facts = dict(sysconfig.get_config_vars(), home=sys.prefix, release=platform.python_version())
print(json.dumps(facts))
"""


@functools.cache
def configuration(python):
    return json.loads(python.run(CONFIGURATION))


def compile_program(folder, source, *flags):
    program = folder / "program"
    subprocess.run(["cc", "-O1", PROGRAMS / source, "-o", program, *flags], check=True)
    return program


@pytest.mark.slow_tool
def test_the_layout_table_equals_the_headers(python):
    if not Path(configuration(python)["INCLUDEPY"], "Python.h").exists():
        pytest.skip("needs the interpreter's headers")
    script = ROOT / "scripts/generate_layouts.py"
    subprocess.run([sys.executable, script, "--check", python.path], check=True)


def test_the_version_is_named(build, python):
    with scenes(build, python, "methods") as target:
        probe, _ = next(target.stops())
    suffix = " free-threaded" * python.free_threaded
    assert probe.description == f"CPython {configuration(python)['release']}{suffix}"


def test_another_program_is_no_vm(build):
    with Target(build, ["sh", "-c", "echo {}; read line"]) as target:
        target.report()
        probe = target.probe(target.process.pid)
    assert (probe.description, probe.refusal) == ("none", "")


@pytest.mark.parametrize("how", ["dlopen", "copy-relocated"])
def test_an_embedded_interpreter_is_read_from_before_it_starts_until_after_it_ends(
    build, python, tmp_path, how
):
    facts = configuration(python)
    library = Path(facts["LIBDIR"], f"libpython{facts.get('LDVERSION', '2.7')}.so.1.0")
    if not library.exists():
        pytest.skip("needs a shared libpython")
    if how == "dlopen":
        flags = [f'-DLIBRARY="{library}"', "-ldl"]
    else:
        root = "_PyRuntime" if python.version >= (3, 7) else "_PyThreadState_Current"
        flags = [f"-DROOT={root}", "-fno-pie", "-no-pie", library, f"-Wl,-rpath,{library.parent}"]
        flags.append("-Wl,--allow-shlib-undefined")
    host = compile_program(tmp_path, "vm_host.c", *flags)
    script = f"import sys; sys.argv = ['', 'methods']; exec(open({str(SCENES)!r}, 'rb').read())"
    with Target(build, [host, script], dict(os.environ, PYTHONHOME=facts["home"])) as target:
        outcomes = []
        for probe, report in target.stops():
            stack = probe.stack(report["tid"])
            assert stack.shown == report.get("frames", [])
            outcomes.append(stack.outcome)
    assert outcomes == ["foreign"] + ["copied"] * 4 + ["foreign"]


@pytest.mark.pythons(min=(3, 11), max=(3, 11))
def test_a_program_that_exports_nothing_is_read(build, python, tmp_path):
    facts = configuration(python)
    archive = Path(facts["LIBPL"], f"libpython{facts['LDVERSION']}.a")
    if not archive.exists() or "-flto" in facts["PY_CORE_CFLAGS"]:
        pytest.skip("needs a static libpython that links quickly")
    libraries = [word for word in f"{facts['LIBS']} {facts['MODLIBS']}".split() if word[:2] == "-l"]
    flags = ["-DROOT=_PyRuntime", "-no-pie", archive, *libraries, "-lm"]
    host = compile_program(tmp_path, "vm_host.c", *flags)
    script = """import os
os.write(1, b'{"pid": %d, "tid": %d}\\n' % (os.getpid(), os.getpid())); os.read(0, 1)"""
    with Target(build, [host, script], dict(os.environ, PYTHONHOME=facts["home"])) as target:
        stacks = [probe.stack(report["tid"]).shown for probe, report in target.stops()]
    assert stacks == [[], [["<module>", "<string>", 2]], []]


def test_3_3_is_read_from_a_memory_image_and_a_cycle_is_torn(build, tmp_path):
    image = compile_program(tmp_path, "vm_image.c", "-rdynamic")
    with Target(build, [image]) as target:
        whole, cycle = [probe.stack(report["tid"]) for probe, report in target.stops()]
    assert whole.shown == [["work", "job.py", 211], ["<module>", "job.py", 2]]
    assert whole.holds_lock
    assert cycle.outcome == "torn"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (['-DVERSION="3.2.6"'], r"CPython 3\.2\.6 is not supported.* 2\.7 and 3\.3 to 3\.15"),
        (['-DVERSION="3.3.0a1"'], r"CPython 3\.3\.0 \(alpha or beta\) is not supported"),
        (['-DVERSION="3.3.7"', "-DTRACE_REFS"], "Py_TRACE_REFS"),
        (['-DVERSION="3.9.1"'], r"not laid out as CPython 3\.9\.1"),
        (['-DVERSION="unknown"'], "cannot tell which version"),
    ],
)
def test_what_cannot_be_read_is_refused(build, tmp_path, flags, message):
    with Target(build, [compile_program(tmp_path, "vm_image.c", "-rdynamic", *flags)]) as target:
        probe, _ = next(target.stops())
    assert probe.description == "none"
    assert re.search(message, probe.refusal)


def start_of(pid):
    """Where a process's program is loaded."""
    rows = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return next(int(row.split("-")[0], 16) for row in rows if row.endswith("/altered"))


def run_altered(build, python, folder, alter):
    """Runs a changed copy of an interpreter that is linked statically."""
    program = Path(shutil.copy(python.path, folder / "altered"))
    if b"Py_GetVersion" not in subprocess.check_output(["nm", "-D", "--defined-only", program]):
        pytest.skip("needs a static interpreter")
    alter(program)
    home = configuration(python)["home"]
    env = dict(os.environ, PYTHONHOME=home, LD_LIBRARY_PATH=f"{home}/lib")
    return Target(build, [program, SCENES, "methods"], env)


@pytest.mark.pythons(min=(3, 13), newest=1)
@pytest.mark.parametrize(
    ("position", "value", "message"),
    [(8, 0x036300F0, r"CPython 3\.99\.0 is not supported"), (40, 1 << 40, "not laid out")],
)
def test_published_offsets_are_untrusted(build, python, tmp_path, position, value, message):
    def patch(program):
        image = bytearray(program.read_bytes())
        start = re.search(rb"xdebugpy..[\x0d-\x7f]\x03\0\0\0\0", image, re.DOTALL).start()
        struct.pack_into("<Q", image, start + position, value)
        program.write_bytes(image)

    with run_altered(build, python, tmp_path, patch) as target:
        probe, _ = next(target.stops())
    assert re.search(message, probe.refusal)


@pytest.mark.pythons(min=(3, 6), newest=2)
def test_the_evaluator_is_known_with_its_cold_part_once_stripped(build, python, tmp_path):
    functions = functions_of(python.path)
    if "_PyEval_EvalFrameDefault.cold" not in functions:
        pytest.skip("needs a cold part with a symbol")
    with run_altered(build, python, tmp_path, lambda p: subprocess.check_call(["strip", p])) as run:
        probe, report = next(run.stops())
        assert probe.stack(report["tid"]).shown == report["frames"]
        is_position_independent = python.path.read_bytes()[16] == 3
        bias = start_of(report["pid"]) if is_position_independent else 0
        for name, (start, size) in functions.items():
            is_evaluator = name.split(".")[0] == "_PyEval_EvalFrameDefault"
            if is_evaluator or name.endswith(".cold"):
                assert probe.says("evaluator", bias + start + size // 2) == is_evaluator, name


@pytest.mark.pythons(newest=1)
def test_functions_have_roles(build, python):
    roles = {
        PLUMBING: "_PyEval_EvalFrameDefault.cold PyObject_Call _PyFunction_Vectorcall type_call "
        "method_vectorcall_O slot_tp_init gen_send_ex2.lto_priv.0 _TAIL_CALL_BINARY_OP",
        WORKER: "list_sort_impl builtin_sorted sre_ucs1_match gc_collect_main.constprop.0",
        SUPPORT: "_PyObject_Malloc PyDict_GetItem long_add PyCallable_Check x",
    }
    with scenes(build, python, "methods") as target:
        probe, _ = next(target.stops())
        for role, names in roles.items():
            for name in names.split():
                assert probe.says("role", name) == role, name


def test_damaged_memory_ends_safely(build, python):
    seeds = 60
    with scenes(build, python, "generators") as target:
        probe, report = next(target.stops())
        copied, foreign, torn = map(int, probe.ask("damage", report["tid"], seeds)[0])
    assert copied + foreign + torn == 4 * seeds
    assert copied
    assert torn
