"""`python -m stackweave`: the program's whole command line, in which a script or `-m MODULE` is
run by this very interpreter."""

import os
import re
import signal
import subprocess
import sys

from . import _files

_LAUNCHING_COMMANDS = ("record", "top")
_PROGRAM_OPTIONS = ("-h", "--help", "-V", "--version")


def _is_script(path):
    # type: (str) -> bool
    if path.endswith((".py", ".pyc", ".pyw", ".pyz")):
        return True
    if os.path.isdir(path):
        return os.path.exists(os.path.join(path, "__main__.py"))
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return bool(re.match(b"#!.*python", file.readline(256)))
    except EnvironmentError:
        return False


def _options_with_values(command):
    # type: (str) -> set[str]
    """The program's help is made from its table of options, so it cannot be out of date."""
    text = _files.decode(subprocess.check_output([_files.PROGRAM, command, "--help"]))
    rows = re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+) [A-Z]+ ", text)
    return {name for row in rows for name in row if name}


def _takes_next_word(word, with_values):
    # type: (str, set[str]) -> bool
    if word.startswith("--"):
        return word in with_values
    # In a cluster of letters, the first that takes a value takes all the rest for it.
    takers = [i for i in range(1, len(word)) if "-" + word[i] in with_values]
    return takers[:1] == [len(word) - 1]


def _interpreter():
    # type: () -> list[str]
    """With flags such as -O and -W, as multiprocessing passes them on."""
    return [sys.executable] + getattr(subprocess, "_args_from_interpreter_flags", list)()


def _with_interpreter(command, words):
    # type: (str, list[str]) -> list[str]
    with_values = _options_with_values(command)
    at = 0
    while at < len(words) and re.match("-(?![mc]|-$)", words[at]):
        at += 2 if _takes_next_word(words[at], with_values) else 1
    options, target = words[:at], words[at:]
    if target[:1] == ["--"]:
        target = target[1:]
    if target and (target[0].startswith(("-m", "-c")) or _is_script(target[0])):
        return options + ["--"] + _interpreter() + target
    return words


def _translate(words):
    # type: (list[str]) -> list[str]
    if not words or words[0] in _PROGRAM_OPTIONS:
        return words
    if words[0] in _LAUNCHING_COMMANDS:
        return words[:1] + _with_interpreter(words[0], words[1:])
    # A bare word is a command of the program's, even if a file has that name.
    if words[0].startswith("-") or (not words[0].isalpha() and _is_script(words[0])):
        return ["record"] + _with_interpreter("record", words)
    return words


def main():
    # type: () -> None
    # Python ignores these for itself, and a launched command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(_files.PROGRAM, ["stackweave"] + _translate(sys.argv[1:]))
    except OSError as error:
        sys.exit(
            "stackweave: cannot run %s: %s\nInstall stackweave again."
            % (_files.PROGRAM, error.strerror)
        )


if __name__ == "__main__":
    main()
