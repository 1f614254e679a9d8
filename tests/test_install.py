"""`make install` gives a program that works, and libraries that pkg-config can build against."""

import os

import pytest

from bench.stacks import names, read_folded, within
from support.commands import output_of
from support.interpreters import ROOT
from support.targets import PROGRAMS, compile_c, record

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
COMPILERS = {"c": ["cc", "-std=c99", *STRICT], "c++": ["c++", "-xc++", "-std=c++11", *STRICT]}


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    if build != (ROOT / "build").resolve():
        pytest.skip("only the plain build is installed")
    staging = tmp_path_factory.mktemp("staging")
    output_of("make", "--old-file=all", "install", "PREFIX=/opt/x", f"DESTDIR={staging}", cwd=ROOT)
    return staging / "opt/x"


def link(prefix, kind, output, *command):
    """As docs/c-api.md says to."""
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    question = ["pkg-config", "--cflags", "--libs", "stackweave"]
    if kind == "static":
        flags = output_of(*question, "--static", env=environment)
        flags = flags.replace("-lstackweave", "-l:libstackweave.a")
    else:
        flags = output_of(*question, env=environment) + f" -Wl,-rpath,{prefix}/lib"
    output_of(*command, "-o", output, PROGRAMS / "api_user.c", *flags.split())
    assert ("libstackweave" in output_of("readelf", "-d", output)) == (kind == "shared")
    return output


def assert_sampled_in_main(output):
    ((stack, count),) = read_folded(output).items()
    assert (names(stack)[-1], count) == ("main", 1)


@pytest.mark.parametrize("kind", ["shared", "static"])
@pytest.mark.parametrize("language", COMPILERS)
def test_a_program_builds_through_pkg_config(prefix, tmp_path, language, kind):
    program = link(prefix, kind, tmp_path / "user", *COMPILERS[language])
    version = output_of(program, tmp_path / "out.folded").strip()
    assert (
        version
        == output_of("pkg-config", "--modversion", prefix / "lib/pkgconfig/stackweave.pc").strip()
    )
    assert_sampled_in_main(tmp_path / "out.folded")


@pytest.mark.parametrize("kind", ["shared", "static"])
def test_a_plugin_that_records_can_be_unloaded(prefix, tmp_path, kind):
    plugin = link(prefix, kind, tmp_path / "plugin.so", "cc", "-shared", "-fPIC")
    loader = compile_c(tmp_path / "loader", PROGRAMS / "api_loader.c", "-ldl")
    output_of(loader, plugin, tmp_path / "out.folded")
    assert_sampled_in_main(tmp_path / "out.folded")


@pytest.mark.parametrize(
    ("library", "table"), [("libstackweave.so", "-D"), ("libstackweave.a", "-g")]
)
def test_only_public_names_are_exported(prefix, library, table):
    rows = output_of("nm", table, "--defined-only", prefix / "lib" / library).splitlines()
    exported = {row.split()[2] for row in rows if len(row.split()) == 3}
    assert {"stackweave_start", "stackweave_sample"} <= exported
    assert not {name for name in exported if not name.startswith(("stackweave_", "vmprof_"))}


@pytest.mark.pythons(newest=1)
def test_the_installed_program_finds_its_tap(prefix, python):
    code = "print('/stackweave/libstackweave-tap' in open('/proc/self/maps').read());"
    code += "sum(range(9999999))"
    profile, done = record(
        prefix / "bin/stackweave", "--engine", "signal", "--", python.path, "-c", code
    )
    assert done.stdout == "True\n"
    assert within(profile, "<module>")
