"""stackweave.vmprof, beside the real vmprof."""

import gzip
import json
import re
import sys

import pytest

from support import targets

OURS = "stackweave.vmprof"
NEWEST_VMPROF = pytest.mark.pythons(names=["3.11"])

# What vmprof 0.6.0 gives, as a test below confirms.
CALLS = {
    "refusals": [
        *["ValueError: bad value for 'interval'"] * 2,
        "ValueError: period must be a float",
        "ValueError: file descriptor must be writeable",
        "TypeError",
        "ValueError: file descriptor must be writeable",
        "ValueError: file descriptor must be readable",
        *[False, "", *["ValueError: vmprof is not enabled"] * 2, None],
        *[True, "refusals.prof", *["ValueError: vmprof is not in real time mode"] * 2],
        *["ValueError: vmprof is already enabled", None, None],
    ],
    "lines_and_memory": [
        ["py", "spin", "26"],
        "package_vmprof.py",
        ["py", "<module>"],
        *[True, True, [True, True, "cpython", "linux"], True],
    ],
    "real_time_threads": [2, -1, 1, -1],
    "profiler": [
        *["VMProfError: no profiling done", None, "VMProfError: profiling in process"],
        *["measured.prof", False, "VMProfError: no profiling done"],
    ],
    "addresses": ["PyList_New", "PyList_New", True],
}
# Parts of vmprof's own `disable` and of its colours, and two things that it no longer uses.
LEFT_OUT = r".*\.(LogReaderDumpNative|ReaderStatus|color|html_color|Profiler\.__init__)\b"
JOB = """import sys, time, zlib
def squeeze():
    zlib.compress(repr(list(range(20000))).encode())
def down(depth):
    return down(depth - 1) if depth else squeeze()
for _ in range(25):
    down(3)
print(sys.argv[1:])
"""


def roughly(text):
    return pytest.approx(float(text), abs=1e-6)


def require_vmprof(python):
    if not python.has("vmprof"):
        pytest.skip("vmprof is not installed")


@pytest.fixture
def ask(package, python, tmp_path):
    def run(module, *words):
        if module != OURS:
            require_vmprof(python)
        program = targets.PROGRAMS / "package_vmprof.py"
        done = package.run(
            python.path, program, module, *words, cwd=tmp_path, loads_library=module == OURS
        )
        # Sums of weights depend on the order of adding.
        return json.loads(done.stdout, parse_float=float if module == OURS else roughly)

    return run


@pytest.fixture
def run_module(package, python, tmp_path):
    (tmp_path / "job.py").write_text(JOB)

    def run(module, *words, status=0):
        options = {"cwd": tmp_path, "status": status, "loads_library": module == OURS}
        return package.run(python.path, "-m", module, *words, **options)

    return run


def test_calls_do_what_vmprofs_do(ask, tmp_path):
    assert ask(OURS, "calls") == CALLS
    assert not list(tmp_path.glob("stackweave-*"))


@NEWEST_VMPROF
def test_that_is_what_vmprofs_do(ask):
    assert ask("vmprof", "calls") == CALLS


@NEWEST_VMPROF
def test_every_public_name_is_there_with_its_parameters(ask):
    theirs, ours = ask("vmprof", "names"), ask(OURS, "names")
    wanted = {name: shape for name, shape in theirs.items() if not re.match(LEFT_OUT, name)}
    assert len(wanted) > 100
    assert {name: ours.get(name, "missing") for name in wanted} == wanted


@NEWEST_VMPROF
def test_each_reads_the_files_of_both_alike(ask, run_module, python, tmp_path):
    require_vmprof(python)
    files = []
    for module in ("vmprof", OURS):
        for options in ([], ["--lines", "--mem", "--no-native"]):
            files.append(f"{len(files)}.prof")
            run_module(module, "-o", files[-1], *options, "job.py")
    (tmp_path / "packed").write_bytes(gzip.compress((tmp_path / files[0]).read_bytes()))
    theirs = ask("vmprof", "describe", *files, "packed")
    assert ask(OURS, "describe", *files, "packed") == theirs
    for described in theirs:
        assert re.fullmatch(r"py:<module>:1:.*job\.py", described["tree"][0][0])
        assert "stackweave/vmprof" not in str(described["top"])
    assert "NativeCode" in str(theirs[2]["samples"])
    for view in (["tree"], ["flat"], ["flat", "--include-callees"]):
        plain = re.sub("\033.*?m", "", run_module("vmprof.show", files[3], *view).stdout)
        assert run_module(OURS + ".show", files[3], *view).stdout == plain


@NEWEST_VMPROF
def test_outside_files_read_alike(ask, shared):
    files = sorted(shared.rglob("*.prof")) + sorted(shared.rglob("*.prof.gz"))
    pairs = zip(ask("vmprof", "describe", *files), ask(OURS, "describe", *files), strict=True)
    readable = [(theirs, ours) for theirs, ours in pairs if isinstance(theirs, dict)]
    assert len(readable) > 3
    assert [ours for _, ours in readable] == [theirs for theirs, _ in readable]


@pytest.mark.pythons(names=["2.7", "3.14"])
def test_the_commands(run_module, tmp_path):
    summary = run_module(OURS, "-n", "-m", "job", "-x").stdout
    assert summary.startswith("['-x']\n vmprof output:\n")
    assert re.search(r"% +squeeze +\S*job\.py:2\n", summary)
    assert re.search(r"% +\w*(deflate|compress)\w* +\S+:\d+\n", run_module(OURS, "job.py").stdout)
    (tmp_path / "fails.py").write_text(JOB + "raise KeyError")
    (tmp_path / "x.ini").write_text("[global]\noutput = kept.prof\nno-native = yes\n")
    assert "KeyError" in run_module(OURS, "--config=x.ini", "--lines", "fails.py", status=1).stderr
    lines = run_module(OURS + ".show", "kept.prof", "lines", "--filter", "squeeze").stdout
    assert re.search(r"\n +3 +\d+ +[\d.]+ +zlib\.compress", lines)
    page = run_module(OURS + ".show", "kept.prof", "tree", "--html").stdout
    assert "&lt;module&gt;" in page
    assert page.count("<details>") == page.count("</details>") >= 3
    assert "not a file of vmprof's" in run_module(OURS + ".show", "x.ini", "flat", status=1).stderr
    assert "nothing is uploaded" in run_module(OURS, "--web", "job.py", status=2).stderr


def test_fork_exit_and_damage(package, tmp_path):
    if package.preload:
        pytest.skip("a child can inherit a held lock of ASan's allocator")
    code = """
import os, sys, stackweave.vmprof as vmprof
with open("left.prof", "w+b") as file:
    vmprof.enable(file.fileno(), native=False)
if not os.fork():
    sys.exit(vmprof.is_enabled())
assert os.wait()[1] == 0
exec(sys.argv[1])
"""
    package.run(sys.executable, "-c", code, JOB, cwd=tmp_path)
    code = """
import io, warnings, stackweave.vmprof as vmprof
warnings.simplefilter("error")
data = open("left.prof", "rb").read()
whole = vmprof.read_profile("left.prof")
assert list(whole.find_addrs_containing_name("squeeze"))
warnings.simplefilter("ignore")
assert vmprof.read_profile(io.BytesIO(data[:-30])).profiles == whole.profiles[:-1]
for at in range(600):
    for damaged in (data[:at], data[:at] + b"\\xff" + data[at + 1 : 700]):
        try:
            vmprof.read_profile(io.BytesIO(damaged))
        except vmprof.reader.FileReadError:
            pass
"""
    package.run(sys.executable, "-c", code, cwd=tmp_path)
