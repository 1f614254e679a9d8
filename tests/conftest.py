"""Fixtures for every test. SW_BUILD names the build folder and SW_PYTHONS the interpreters."""

import functools
import os
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import (  # noqa: E402
    consumers,
    interpreters,
    otelcol,
    page_recordings,
    page_user,
    pages,
    reports,
    targets,
)
from support.back_ends import Sender  # noqa: E402
from support.package import Package  # noqa: E402
from support.reading import Reader  # noqa: E402
from support.thoroughness import THOROUGH  # noqa: E402

SANITIZER_EXIT_STATUS = 99
# Between them, these have every way of linking frames and every kind of line table.
DESIGNS = ("2.7", "3.8", "3.10", "3.12", "3.14t", "3.15", "system-*")


def pytest_report_header():
    return "interpreters: " + " ".join(python.name for python in interpreters.selected())


def stand_apart():
    """A recording can take in an orphan of its own process group, so each worker has one. And a
    shell's background job inherits ignored signals, which the tests' programs must not."""
    if os.environ.get("PYTEST_XDIST_WORKER"):
        os.setpgid(0, 0)
    defaults = {signal.SIGINT: signal.default_int_handler, signal.SIGQUIT: signal.SIG_DFL}
    for number, default in defaults.items():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, default)


def settle_environment():
    """The developer's own must not send profiles or build ids anywhere, nor change our text."""
    for name in {"DEBUGINFOD_URLS", *os.environ.keys() - otelcol.clean_environment().keys()}:
        os.environ.pop(name, None)
    os.environ["LC_ALL"] = "C.UTF-8"


def pytest_sessionstart():
    stand_apart()
    settle_environment()
    missing = [name for name in interpreters.wanted() if name not in interpreters.installed()]
    if missing and os.environ.get("CI"):
        raise pytest.UsageError(f"CI needs every interpreter, and lacks {', '.join(missing)}")
    if not interpreters.selected():
        raise pytest.UsageError(f"SW_PYTHONS matches none of {', '.join(interpreters.installed())}")


def narrow(pythons, min=(0,), max=(99,), free_threaded=None, names=None, newest=None):
    """Applies a `pythons` mark. `newest=N` keeps the N latest versions that are left."""
    pythons = [
        python
        for python in pythons
        if min <= python.version <= max and free_threaded in (None, python.free_threaded)
        if names is None or python.matches(names)
    ]
    if newest:
        pythons = sorted(pythons, key=lambda python: python.version, reverse=True)[:newest]
    return pythons


def without_repeats(pythons):
    """Leaves out pyenv's build of a version that there is another of."""
    others = {python.version for python in pythons if not python.matches(["pyenv-*"])}
    return [p for p in pythons if not (p.matches(["pyenv-*"]) and p.version in others)]


def one_of_each_design(pythons):
    return [python for python in pythons if python.matches(DESIGNS)] or pythons


def pytest_generate_tests(metafunc):
    if "python" in metafunc.fixturenames:
        pythons = interpreters.selected()
        marked = metafunc.definition.get_closest_marker
        if not THOROUGH and not marked("every_build"):
            pythons = without_repeats(pythons)
            pythons = one_of_each_design(pythons) if marked("each_design") else pythons
        for mark in metafunc.definition.iter_markers("pythons"):
            pythons = narrow(pythons, **mark.kwargs)
        metafunc.parametrize("python", pythons, ids=[python.name for python in pythons])


@pytest.fixture(scope="session", params=interpreters.PYPYS, ids=lambda pypy: pypy.name)
def pypy(request):
    """Debian's PyPy, and again conda-forge's."""
    consumers.required(request.param.path)
    return request.param


@pytest.fixture(scope="session")
def one_pypy():
    """For what does not depend on the build."""
    present = [pypy for pypy in interpreters.PYPYS if pypy.path.exists()]
    pypy = (present or interpreters.PYPYS)[-1]
    consumers.required(pypy.path)
    return pypy


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("SW_BUILD") or interpreters.ROOT / "build").resolve()


@pytest.fixture(scope="session")
def stackweave(build):
    return build / "stackweave"


@pytest.fixture
def reader(build, tmp_path):
    return Reader(build, tmp_path)


@pytest.fixture(scope="session")
def browser():
    with pages.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def visitor(browser):
    return pages.Visitor(browser)


@pytest.fixture
def open_page(visitor):
    """`pages.Visitor.open`. A message in the console, or a request, fails the test."""
    yield visitor.open
    assert not visitor.take_faults()


@pytest.fixture(scope="session")
def service_page(stackweave, tmp_path_factory):
    return page_user.write_page(
        stackweave, page_recordings.service(), tmp_path_factory.mktemp("page")
    )


@pytest.fixture(scope="session")
def layers_library(tmp_path_factory):
    """programs/layers.c, built without frame pointers."""
    output = tmp_path_factory.mktemp("layers") / "liblayers.so"
    source = targets.PROGRAMS / "layers.c"
    return targets.compile_c(output, "-shared", "-fPIC", "-fomit-frame-pointer", source)


@pytest.fixture(scope="session")
def hazards_library(tmp_path_factory):
    output = tmp_path_factory.mktemp("hazards") / "libhazards.so"
    return targets.compile_c(output, "-shared", "-fPIC", targets.PROGRAMS / "hazards.c")


@pytest.fixture(scope="session")
def shared():
    """An optional folder of further test programs, beside the checkout."""
    folder = interpreters.ROOT.parent / "shared"
    if not (folder / "cases/check.py").exists():
        pytest.skip("there is no ../shared")
    return folder


@pytest.fixture(autouse=True)
def _no_sanitizer_report(tmp_path_factory, monkeypatch):
    """Fails a test during which a sanitizer reported, even if the test expected a failure."""
    folder = tmp_path_factory.mktemp("sanitizer")
    options = f"log_path={folder}/report:exitcode={SANITIZER_EXIT_STATUS}"
    monkeypatch.setenv("ASAN_OPTIONS", options)
    monkeypatch.setenv("UBSAN_OPTIONS", options + ":print_stacktrace=1")
    yield
    texts = [path.read_text(errors="replace") for path in folder.iterdir()]
    if any("ERROR:" in report or "runtime error:" in report for report in texts):
        pytest.fail("\n".join(texts), pytrace=False)


@pytest.fixture(scope="session", params=["perf", "no-perf"])
def profiler(request, build, stackweave, tmp_path_factory):
    """The program as it is, and again with perf events denied to it."""
    if request.param == "perf":
        return stackweave
    wrapper = tmp_path_factory.mktemp("no-perf") / "stackweave"
    wrapper.write_text(f'#!/bin/sh\nexec "{build}/without_perf" "{stackweave}" "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


@pytest.fixture
def reporter(stackweave, tmp_path):
    return reports.Reporter(stackweave, tmp_path)


@pytest.fixture
def sender(build, tmp_path):
    return functools.partial(Sender, build, tmp_path)


@pytest.fixture(scope="session")
def package(build, tmp_path_factory):
    return Package(build, tmp_path_factory.mktemp("package"))
