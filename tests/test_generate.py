"""The man page and the completions have what --help has, and their own tools accept them."""

import re
import subprocess

import pytest

from support.commands import output_of


@pytest.fixture(scope="module")
def options(stackweave):
    """The long options of each command."""
    listing = output_of(stackweave, "--help").partition("Commands:")[2].partition("Options:")[0]
    return {
        command: set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", help_text, re.MULTILINE))
        for command in re.findall(r"^  (\w+)", listing, re.MULTILINE)
        if (help_text := output_of(stackweave, command, "--help"))
    }


def test_the_man_page_is_valid_and_whole(stackweave, options):
    page = output_of(stackweave, "generate", "man")
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"]
    done = subprocess.run(command, input=page, text=True, capture_output=True, check=True)
    assert not done.stderr
    filters = done.stdout.partition("\nFILTERS")[2]
    assert len(options["record"]) > 20
    for name, wanted in options.items():
        section = done.stdout.partition(f"\n   stackweave {name} [")[2].partition("\n   stackw")[0]
        assert wanted <= set(re.findall(r"--[\w-]+", section + filters)), name


def by_bash(script, line):
    program = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _stackweave stackweave "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    return set(output_of("bash", "-c", program, script, *line.split(" ")).split())


def by_fish(script, line):
    program = f"source {script}; complete -C '{line}'"
    rows = output_of("fish", "--no-config", "-c", program, env={"HOME": script.parent})
    return {row.partition("\t")[0] for row in rows.splitlines()}


@pytest.mark.parametrize(("shell", "complete"), [("bash", by_bash), ("fish", by_fish)])
def test_a_shell_completes(stackweave, options, tmp_path, shell, complete):
    script = tmp_path / "script"
    script.write_text(output_of(stackweave, "generate", shell))
    assert complete(script, "stackweave re") == {"record", "report"}
    assert complete(script, "stackweave record --engine p") == {"pause", "peek"}
    if shell == "bash":  # which makes a word of the sign
        assert complete(script, "stackweave record --engine = p") == {"pause", "peek"}
    assert complete(script, "stackweave convert -f sp") == {"speedscope"}
    assert complete(script, "stackweave agent --engine ") == {"auto", "bpf", "pause", "peek"}
    assert complete(script, "stackweave diff -f t") == {"text"}
    assert complete(script, "stackweave generate ") == {"man", "bash", "zsh", "fish"}
    views = re.search(r"FILE \[(.*)\]", output_of(stackweave, "report", "--help"))[1]
    assert complete(script, f"stackweave report {script} ") == set(views.split("|"))
    assert "flat" not in complete(script, "stackweave report ")
    for name in ("record", "dump", "agent"):
        assert complete(script, f"stackweave {name} --") == options[name]


def test_zsh_is_given_every_option(stackweave, options):
    script = output_of(stackweave, "generate", "zsh")
    for name, wanted in options.items():
        show = f"_arguments() {{ print -l -- $@ }}; words=(stackweave {name} -) CURRENT=3\n"
        given = output_of("zsh", "-fc", show + script)
        assert set(re.findall(r"^\*(--[\w-]+)\[", given, re.MULTILINE)) == wanted


def test_an_unknown_kind_is_a_wrong_call(stackweave):
    done = subprocess.run([stackweave, "generate", "csh"], capture_output=True, check=False)
    assert done.returncode == 2
    assert b"man, bash, zsh and fish" in done.stderr
