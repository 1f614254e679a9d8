"""The Python package, but for stackweave.vmprof and the wheel."""

import json
import re
import subprocess
import sys

import pytest

from bench.stacks import read_folded
from support import targets
from support.interpreters import ROOT

ENDS = pytest.mark.pythons(names=["2.7", "3.14"])
JOB = """
import sys, threading, zlib
def squeeze():
    for _ in range(20):
        zlib.compress(repr(list(range(20000))).encode())
def down(depth):
    return down(depth - 1) if depth else squeeze()
thread = threading.Thread(target=down, args=(3,), name="squeezer")
thread.start()
thread.join()
"""
DESCRIBE = """
import json, sys, stackweave
def describe(path):
    recording = stackweave.read(path)
    assert recording.total == sum(sample.count for sample in recording.samples)
    return [recording.total, [[f.name, f.self, f.total] for f in recording.functions]]
print(json.dumps([describe(path) for path in sys.argv[1:]]))
"""


def test_blocks_and_decorators(package, python, tmp_path):
    package.run(python.path, "-B", targets.PROGRAMS / "package_api.py", cwd=tmp_path)


def test_the_three_versions_agree(package, stackweave, tmp_path):
    version = subprocess.check_output([stackweave, "--version"], text=True).split()[1]
    code = "import stackweave; print(stackweave.__version__)"
    assert package.run(sys.executable, "-c", code, cwd=tmp_path).stdout.strip() == version
    assert f'\nversion = "{version}"\n' in (ROOT / "pyproject.toml").read_text()


@ENDS
@pytest.mark.parametrize(("ending", "status"), [("", 0), ("exit(3)", 3), ("1 / 0", 1)])
def test_an_exit_without_stop_writes_the_file(package, python, tmp_path, ending, status):
    code = f"import stackweave as s\ns.start('out.txt', native=False)\ns.sample()\n{ending}"
    package.run(python.path, "-c", code, cwd=tmp_path, status=status)
    assert [path.name for path in tmp_path.iterdir()] == ["out.txt"]
    assert "<module> (<string>:3) " in (tmp_path / "out.txt").read_text()


def test_every_format_reads_as_the_report_counts_it(package, stackweave, tmp_path):
    code = f"import stackweave\nstackweave.start('job.weave', rate=5000)\n{JOB}"
    package.run(sys.executable, "-c", code, cwd=tmp_path)
    paths = [tmp_path / f"job.{end}" for end in ("weave", "txt", "pb.gz", "json", "vmprof")]
    for path in paths[1:]:
        subprocess.run([stackweave, "convert", paths[0], "-o", path], check=True)
    described = package.run(sys.executable, "-c", DESCRIBE, *paths, cwd=tmp_path).stdout
    for path, (total, functions) in zip(paths, json.loads(described), strict=True):
        flat = json.loads(subprocess.check_output([stackweave, "report", path, "flat", "--json"]))
        assert total == flat["samples"] > 0
        assert sorted(functions) == sorted(
            [each["name"], each["self"], each["total"]] for each in flat["functions"]
        )
        assert {"down", "squeeze"} <= {name for name, _, _ in functions}


def test_a_recording_has_its_threads_states_and_facts(package, tmp_path):
    code = f"""
import os, time, stackweave
before = time.time()
stackweave.start("job.weave", rate=2000, memory=True)
{JOB}
stackweave.stop()
cpu, wall = stackweave.read("job.weave", native=False), stackweave.read("job.weave", mode="wall")
assert (cpu.mode, wall.mode, cpu.rate, cpu.engine) == ("cpu", "wall", 2000, "signal")
assert before <= cpu.start_time <= cpu.start_time + cpu.duration <= time.time()
assert [process.pid for process in cpu.processes] == [os.getpid()]
assert {{each.tid for each in wall.threads}} == {{os.getpid(), thread.native_id}}
assert {{sample.state for sample in cpu.samples}} <= {{"gil", "no_gil"}}
assert any(s.state == "blocked" and s.thread.tid == os.getpid() for s in wall.samples)
assert "native" in {{f.kind for f in wall.functions}} - {{f.kind for f in cpu.functions}}
assert cpu.memory[0].bytes > 1 << 20
"""
    package.run(sys.executable, "-c", code, cwd=tmp_path)


def test_a_bad_file_is_an_error_and_a_damaged_one_a_warning(package, tmp_path):
    (tmp_path / "junk").write_bytes(bytes(range(256)))
    (tmp_path / "cut.txt").write_text("a;b 3\na;c 4\na;")
    code = "import stackweave; print(stackweave.read('cut.txt').total); stackweave.read('junk')"
    done = package.run(sys.executable, "-c", code, cwd=tmp_path, status=1)
    assert done.stdout == "7\n"
    assert "<string>:1: ProfileWarning: cut.txt: " in done.stderr
    assert "stackweave.Error: junk: not a profile" in done.stderr


@ENDS
@pytest.mark.parametrize(
    "words",
    [
        "-o out.txt job.py -x",
        "-tr 500 --output=out.txt -m job -x",
        "record --no-native -oout.txt -- job.py -x",
    ],
)
def test_the_module_runs_a_script_with_its_own_interpreter(package, python, tmp_path, words):
    (tmp_path / "job.py").write_text(
        JOB + "print([sys.executable, sys.argv[1:], sys.flags.optimize])\nsys.exit(7)"
    )
    command = python.path, "-O", "-m", "stackweave", *words.split()
    done = package.run(*command, cwd=tmp_path, status=7, loads_library=False)
    assert done.stdout == f"{[str(python.path), ['-x'], 1]}\n"
    assert any(frame.name == "squeeze" for s in read_folded(tmp_path / "out.txt") for frame in s)


def test_the_module_is_the_whole_command_line(package, stackweave, tmp_path):
    def run(*words, status=0):
        command = sys.executable, "-m", "stackweave", *words
        return package.run(*command, cwd=tmp_path, status=status, loads_library=False)

    assert run("--help").stdout == subprocess.check_output([stackweave, "--help"], text=True)
    assert "unknown command 'recrod'" in run("recrod", status=2).stderr
    other = ["sh", "-c", "echo $0; grep SigIgn /proc/self/status; exit 5", "job.py"]
    alone = subprocess.run(other, capture_output=True, text=True)
    assert run("record", "-o", "x.txt", *other, status=5).stdout == alone.stdout


MAGICS = r'''
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
shell = InteractiveShell.instance()
import os, threading
os.environ.pop("LD_PRELOAD", None)  # a sanitized program has its own runtime
def bystander():
    threading.Event().wait()
threading.Thread(target=bystander, daemon=True).start()
shell.run_cell("%load_ext stackweave")
shell.run_cell("%stackweave --no-native import time; time.sleep(0.05)").raise_error()
shell.run_cell("%stackweave --no-native -r 1 pass").raise_error()
shell.run_cell("import stackweave\ndef work(x):\n    stackweave.sample()\n    return x")
shell.run_cell("""%stackweave -o 'a line.txt' --no-native y = work({'k': '$x {1}'})""")
assert shell.user_ns["y"] == {"k": "$x {1}"}
shell.run_cell("def f(local):\n    %stackweave -q --no-native print('got', local)\nf(5)")
failed = shell.run_cell("%%stackweave -q -r 50 --no-native -o cell.txt\nwork(1)\n1 / 0")
assert isinstance(failed.error_in_exec, ZeroDivisionError)
for wrong in ("-z print('ran')", "-o x.prof print('ran')", "-r fast print('ran')", ""):
    assert type(shell.run_cell("%stackweave " + wrong).error_in_exec).__name__ == "UsageError"
shell.kernel = True
with capture_output() as captured:
    shell.run_cell("%stackweave --no-native work(1)")
open("page.html", "w").write(captured.outputs[0].data["text/html"])
'''


def test_the_ipython_magics(package, tmp_path, browser):
    done = package.run(sys.executable, "-c", MAGICS, cwd=tmp_path, IPYTHONDIR=str(tmp_path / "ip"))
    assert re.search(r"%.* work\b", done.stdout)
    assert "bystander" not in done.stdout
    assert "filters" not in done.stderr
    assert "got 5\n" in done.stdout
    assert "ran\n" not in done.stdout
    for name in ("a line.txt", "cell.txt"):
        stacks = [[frame.name for frame in stack] for stack in read_folded(tmp_path / name)]
        assert ["<module>"] * 3 + ["work"] in stacks
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        assert "work" in page.frame_locator("iframe").locator("svg").first.text_content()
