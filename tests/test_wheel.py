"""Both ways to install, each used from a clean environment outside the checkout.

They compile through ccache with the flags of the build under test. So the second costs little, and
so does the first if that build went through the same cache, as under `make test`.
"""

import os
import re
import shutil
import sys
import zipfile

import pytest

from bench.stacks import read_folded
from support import interpreters, package
from support.commands import output_of, run

JOB = """import sys, zlib
def squeeze():
    for _ in range(20):
        zlib.compress(repr(list(range(20000))).encode())
if sys.argv[1:]:
    import stackweave
    assert stackweave.__file__.startswith(sys.prefix)
    squeeze = stackweave.profile(sys.argv[1])(squeeze)
squeeze()
"""
PIP = ["-m", "pip", "install", "--quiet", "--no-index", "--disable-pip-version-check"]


def commit_working_tree(clone):
    listed = output_of("git", "ls-files", "-zco", "--exclude-standard", cwd=interpreters.ROOT)
    for name in listed.split("\0"):
        if (interpreters.ROOT / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(interpreters.ROOT / name, clone / name)
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        run("git", *settings, *words, cwd=clone)


def build_variables(build, folder):
    """`folder` has all the sources, whose paths ccache then makes relative."""
    return {
        **os.environ,
        "TMPDIR": str(folder),
        "SKBUILD_BUILD_DIR": "build",
        "SKBUILD_CMAKE_DEFINE": "SW_WERROR=" + (package.build_option(build, "SW_WERROR") or "OFF"),
        "CC": package.build_option(build, "CMAKE_C_COMPILER"),
        "CMAKE_C_COMPILER_LAUNCHER": "ccache" if shutil.which("ccache") else "",
        "CCACHE_DIR": os.environ.get("CCACHE_DIR") or str(interpreters.CACHE / "ccache"),
        "CCACHE_BASEDIR": str(folder),
        "CCACHE_NOHASHDIR": "1",
    }


def new_environment(prefix):
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    return prefix / "bin/python"


def check_records(python, command, folder):
    (folder / "job.py").write_text(JOB)
    for words in (
        [command, "record", "--engine", "pause", "-o", "job.txt", python, "job.py"],
        [command, "record", "--engine", "signal", "-o", "job.txt", python, "job.py"],
        [python, "-m", "stackweave", "-o", "job.txt", "job.py"],
        [python, "job.py", "job.txt"],
    ):
        run(*words, cwd=folder, env={})
        stacks = [[frame.name for frame in stack] for stack in read_folded(folder / "job.txt")]
        assert any("squeeze" in stack for stack in stacks), words
        (folder / "job.txt").unlink()


def check_bundle(wheel, prefix):
    assert re.fullmatch(
        r"stackweave-[\d.]+-py2\.py3-none-linux_\w+\.manylinux_\w+\.whl", wheel.name
    )
    (program,) = prefix.glob("lib/*/site-packages/stackweave/bin/stackweave")
    for binary in (program, program.parents[1] / "lib/libstackweave.so"):
        loaded = dict(re.findall(r"(lib\w+)\S* => (\S+)", output_of("ldd", binary)))
        assert {name for name, path in loaded.items() if "stackweave.libs" not in path} <= {
            *("libc", "libm", "libz", "libdl", "libpthread", "librt")
        }
    with zipfile.ZipFile(wheel) as archive:
        files = {os.path.basename(name): name for name in archive.namelist()}
        notice = archive.read(files["NOTICE"]).decode()
        bundled = [name.split("-")[0] for name in files if "stackweave.libs/lib" in files[name]]
        assert {"libdw", "libelf"} <= set(bundled)
        for library in [*bundled, "libiberty"]:
            assert library in notice
            assert any(re.fullmatch(library + r".*\.copyright", name) for name in files)
        assert "LESSER GENERAL PUBLIC" in archive.read(files["LGPL-3"]).decode()
    assert (prefix / "bin/stackweave").read_bytes().startswith(b"\x7fELF")


def check_oldest_python_takes(wheel, folder):
    python = interpreters.installed()["2.7"].path
    run(python, *PIP, "--prefix", folder, wheel)
    (folder / "job.py").write_text(JOB.replace("sys.prefix", repr(str(folder))))
    path = {"PYTHONPATH": str(folder / "lib/python2.7/site-packages")}
    run(python, "job.py", "job.weave", cwd=folder, env=path)
    assert "squeeze" in output_of(folder / "bin/stackweave", "report", folder / "job.weave")


# One test, so that the two builds do not run side by side and both miss the cache.
@pytest.mark.timeout(900)
def test_the_wheel_and_a_git_url_both_record(build, tmp_path):
    if package.is_sanitized(build):
        pytest.skip("the wheel is built and tested with the plain build")
    if not (interpreters.ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    clone, variables = tmp_path / "clone", build_variables(build, tmp_path)
    commit_working_tree(clone)

    run(clone / "scripts/wheel.sh", tmp_path / "dist", env=variables)
    (wheel,) = (tmp_path / "dist").iterdir()
    python = new_environment(tmp_path / "from-wheel[1]")
    run(sys.executable, *PIP[:2], "--python", python, *PIP[2:], wheel)

    # The build's tools are those of the tests' own environment, so that no index is needed.
    other = new_environment(tmp_path / "from-git")
    target = ["--prefix", other.parents[1], "--ignore-installed", "--no-build-isolation"]
    run(sys.executable, *PIP, *target, f"git+{clone.as_uri()}", env=variables)

    shutil.rmtree(clone)
    check_bundle(wheel, python.parents[1])
    for each in (python, other):
        check_records(each, each.with_name("stackweave"), tmp_path)
    if "2.7" in interpreters.installed():
        check_oldest_python_takes(wheel, tmp_path / "old")
