"""The ways in which an interpreter is built, packed, embedded and served."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from bench.stacks import read_folded, within
from support import interpreters
from support.targets import (
    PROGRAMS,
    attempts,
    compile_c,
    python_frames,
    running,
    sample,
    script,
    show,
    started,
)

LOOP = PROGRAMS / "plain_loop.py"


def assert_sees_the_loop(stackweave, pid, *callers):
    profile = sample(stackweave, pid, until=lambda seen: within(seen, "inner").total() >= 50)
    hot = within(profile, "inner")
    assert within(hot, *callers, "<module>", "outer", "inner") == hot, show(hot)
    for stack in hot:
        assert [frame.line for frame in python_frames(stack)[:2]] == [19, 15]


def setting(python, name):
    return python.run(f"import sysconfig; print(sysconfig.get_config_var('{name}'))")


def libpython(python):
    path = Path(setting(python, "LIBDIR")) / setting(python, "INSTSONAME")
    if ".so" not in path.name or not path.exists():
        path = path.with_name(f"libpython{setting(python, 'LDVERSION')}.so.1.0")
    if not path.exists():
        pytest.skip(f"{python.name} has no shared library")
    return path


def at_home(python, **more):
    """The environment in which a moved or embedded interpreter finds its own libraries."""
    home = python.run("import sys; print(getattr(sys, 'base_prefix', sys.prefix))")
    return {**os.environ, "PYTHONHOME": home, "LD_LIBRARY_PATH": f"{home}/lib", **more}


def copy_interpreter(python, folder):
    """Returns the copies of the program and of any libpython that it needs, and an environment."""
    copies = [Path(shutil.copy(python.path, folder / "service"))]
    for line in subprocess.check_output(["ldd", python.path], text=True).splitlines():
        if line.split()[0].startswith("libpython"):
            copies.append(Path(shutil.copy(line.split()[2], folder)))
    environment = at_home(python)
    environment["LD_LIBRARY_PATH"] = f"{folder}:{environment['LD_LIBRARY_PATH']}"
    return copies, environment


@pytest.mark.each_design
def test_a_renamed_programs_own_start_is_hidden(stackweave, python, tmp_path):
    copies, environment = copy_interpreter(python, tmp_path)
    with running([copies[0], "-B", LOOP], env=environment) as target:
        profile = sample(stackweave, target.pid, until=lambda p: p.total() > 20)
    assert {stack[0].name for stack in profile} == {"<module>"}


@pytest.mark.every_build
def test_stripped_and_renamed(stackweave, python, tmp_path):
    copies, environment = copy_interpreter(python, tmp_path)
    for copy in copies:
        copy.chmod(0o755)
    if subprocess.run(["strip", *copies], capture_output=True, check=False).stderr:
        pytest.skip(f"strip cannot rewrite {python.name}")
    with running([copies[0], "-B", LOOP], env=environment) as target:
        assert_sees_the_loop(stackweave, target.pid)


@pytest.mark.pythons(names=("2.7", "3.8", "3.14", "pyenv-3.12*", "system-*"))
@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
@pytest.mark.every_build
def test_gone_from_the_disk_before_attaching(stackweave, python, tmp_path, replaced):
    others = [other for other in interpreters.installed().values() if other != python]
    impostor = others[-1].path if others else shutil.which("sh")
    copies, environment = copy_interpreter(python, tmp_path)
    with running([copies[0], "-B", LOOP], env=environment) as target:
        for copy in copies:
            copy.unlink()
            if replaced:
                shutil.copy(impostor, copy)
        assert_sees_the_loop(stackweave, target.pid)


@pytest.mark.pythons(min=(3, 13), free_threaded=False)
def test_with_the_jit_on(stackweave, python):
    if "--enable-experimental-jit" not in setting(python, "CONFIG_ARGS"):
        pytest.skip(f"{python.name} was built without the JIT")
    with running(script(python, LOOP.name), env={**os.environ, "PYTHON_JIT": "1"}) as target:
        assert_sees_the_loop(stackweave, target.pid)


@pytest.mark.pythons(min=(3, 8), names=("3.8", "3.12", "3.15", "3.14t", "system-*"))
@pytest.mark.parametrize("linked", [True, False], ids=["linked", "dlopen"])
def test_embedded_in_a_c_program(stackweave, python, tmp_path, linked):
    library = libpython(python)
    flags = ["-Wl,--no-as-needed", library] if linked else []
    host = compile_c(tmp_path / "host", "-O1", PROGRAMS / "embedder.c", "-ldl", *flags)
    command = [host, LOOP] if linked else [host, LOOP, library]
    with running(command, env=at_home(python, PYTHONDONTWRITEBYTECODE="1")) as target:
        assert_sees_the_loop(stackweave, target.pid, "main", "host_run_script")


@pytest.mark.slow_tool
def test_frozen_by_pyinstaller_into_one_file(stackweave, tmp_path):
    freeze = [sys.executable, "-m", "PyInstaller", "--onefile", "--log-level=ERROR", LOOP]
    subprocess.run(freeze, cwd=tmp_path, check=True)
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    # The program unpacks itself and runs the script in a child, which here is ours to attach to.
    with running([tmp_path / "dist/plain_loop"], env=environment) as target:
        assert_sees_the_loop(stackweave, target.facts["pid"])


def test_the_running_greenlet_under_gevent(stackweave):
    def enough(profile):
        greenlets = ("first_green", "second_green")
        return all(within(profile, name, "crunch").total() >= 50 for name in greenlets)

    with running([sys.executable, "-B", PROGRAMS / "green_threads.py"]) as target:
        profile = sample(stackweave, target.pid, until=enough)
    crunching = within(profile, "crunch")
    assert within(crunching, "first_green") + within(crunching, "second_green") == crunching


def test_the_workers_of_gunicorn(stackweave, tmp_path):
    output = tmp_path / "out.folded"
    report = [stackweave, "report", f"{output}.weave", "flat", "--json"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = [sys.executable, "-B", "-m", "gunicorn", "--workers=2", "--no-control-socket"]
        server += [f"--bind=fd://{listener.fileno()}", "web_app:application"]
        command = [stackweave, "record", "-o", output, "--", *server]
        with started(command, cwd=PROGRAMS, pass_fds=[listener.fileno()]) as profiler:
            for _ in attempts("samples from a worker"):
                connection = http.client.HTTPConnection(*listener.getsockname(), timeout=60)
                connection.request("GET", "/")
                assert int(connection.getresponse().read()) == 199999 * 200000 * 399999 // 6
                connection.close()
                if b'"render"' in subprocess.run(report, capture_output=True, check=False).stdout:
                    break
            os.killpg(profiler.pid, signal.SIGTERM)
            profiler.wait()
    rendering = within(read_folded(output), "render")
    assert rendering
    assert within(rendering, "<module>", "application", "render") == rendering, show(rendering)
