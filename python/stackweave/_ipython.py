"""The `%stackweave` and `%%stackweave` magics."""

import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile

from . import _files, _library, _recorder
from ._options import Options
from ._recording import read

MYPY = False
if MYPY:
    from typing import Any

_WORD = re.compile(r"""\s*((?:[^\s"']|"[^"]*"|'[^']*')+)""")
_VALUES = {"-o": "output", "--output": "output", "-r": "rate", "--rate": "rate", "--mode": "mode"}
# Each flag's option and its value.
_FLAGS = {
    "--no-native": ("native", False),
    "--internals": ("internals", True),
    "--threads": ("threads", True),
    "--memory": ("memory", True),
    "--async": ("tasks", True),
    "-q": ("quiet", True),
    "--quiet": ("quiet", True),
}
_VIEW_FLAGS = ("--no-native", "--internals", "--threads", "--async")
# The graph has a script and styles of its own, which a frame keeps apart from the notebook's.
_FRAME = '<iframe sandbox="allow-scripts" style="width:100%%;height:%dpx;border:0" srcdoc="%s">'
_TALLEST_FRAME = 800
# What stands between the start of a shell or a kernel and the cell, and is the same in all samples.
_SHELL_FILES = (
    r"/(IPython|ipykernel|traitlets|tornado)/|/(ipykernel_launcher\.py|runpy\.py|ipython[23]?)$"
    r"|<frozen runpy>|/asyncio/(base_)?events\.py$|/_asyncio(module\.c|\..*so)$"
)
_MOST_THREADS = 200  # the program takes 256 filters


def _take_word(line):
    # type: (str) -> tuple[str, str]
    match = _WORD.match(line)
    if not match:
        raise ValueError("an option lacks its value, or a quote its end")
    return shlex.split(match.group(1))[0], line[match.end() :]


def _parse(line):
    # type: (str) -> tuple[dict[str, Any], str]
    """Returns the options, and the statement exactly as it was typed."""
    options = {}  # type: dict[str, Any]
    while line.lstrip().startswith("-"):
        word, line = _take_word(line)
        name, is_attached, value = word.partition("=")
        if word == "--":
            break
        if word in _FLAGS:
            options.update([_FLAGS[word]])
        elif name in _VALUES:
            options[_VALUES[name]], line = (value, line) if is_attached else _take_word(line)
        else:
            known = ", ".join(sorted(list(_VALUES) + list(_FLAGS)))
            raise ValueError("there is no option %s; the options are %s" % (word, known))
    if options.get("rate", "").isdigit():
        options["rate"] = int(options["rate"])
    return options, line.strip()


def _compile(shell, source):
    # type: (Any, str) -> Any
    source = shell.transform_cell(source)
    # The cache gives the code a name under which tracebacks find its lines.
    return shell.compile(source, shell.compile.cache(source), "exec")


def _run_program(*words):
    # type: (*str) -> str
    pipe = subprocess.PIPE
    process = subprocess.Popen((_files.PROGRAM,) + words, stdout=pipe, stderr=pipe)
    output, messages = process.communicate()
    if process.returncode:
        raise _library.Error(_files.decode(messages).strip())
    sys.stderr.write(re.sub(r".*: the filters keep .*\n", "", _files.decode(messages)))
    return _files.decode(output)


def _display_graph(svg):
    # type: (str) -> None
    height = re.search(r'<svg[^>]* height="(\d+)', svg)
    pixels = min(int(height.group(1)) + 20 if height else _TALLEST_FRAME, _TALLEST_FRAME)
    page = "<!doctype html><body style='margin:0'>" + svg[svg.index("<svg") :]
    html = _FRAME % (pixels, page.replace("&", "&amp;").replace('"', "&quot;")) + "</iframe>"
    display = importlib.import_module("IPython.display").display
    display({"text/html": html, "text/plain": "<flame graph>"}, raw=True)


def _threads_that_matter(path, bystanders):
    # type: (str, set[int]) -> set[int | None]
    """Not the older ones that hardly ran, such as a kernel's, whose waits would fill a summary."""
    ran = read(path, native=False)
    return {t.tid for t in ran.threads if t.tid not in bystanders or t.total * 50 > ran.total}


def _view_of(path, options, bystanders):
    # type: (str, dict[str, Any], set[int]) -> list[str] | None
    """The program's flags, or None if there is no sample. Code that only waited shows its waits."""
    tids = _threads_that_matter(path, set() if "internals" in options else bystanders)
    for mode in [options["mode"]] if "mode" in options else ["cpu", "wall"]:
        if any(t.total for t in read(path, mode, native=False).threads if t.tid in tids):
            break
    else:
        return None
    view = ["--mode", mode] + [flag for flag in _VIEW_FLAGS if _FLAGS[flag][0] in options]
    view += [] if "internals" in options else ["--hide", _SHELL_FILES]
    return view + ["--thread=%s" % tid for tid in tids if len(tids) <= _MOST_THREADS]


def _present(shell, path, view, output, is_quiet):
    # type: (Any, str, list[str] | None, str | None, bool) -> None
    if view is None:
        sys.stderr.write("stackweave: there is no sample, so nothing is shown or written\n")
        return
    if not is_quiet:
        sys.stdout.write(_run_program("report", path, "--min-percent=2", *view))
        if getattr(shell, "kernel", None):
            _display_graph(_run_program("convert", path, "-o", "-", "-f", "flamegraph", *view))
    if output and output.endswith(".weave"):
        shutil.copy(path, output)
    elif output:
        _run_program("convert", path, "-o", output, *view)


def _check_output(output):
    # type: (str) -> None
    """Before the code runs for an hour. Only the library knows the formats."""
    folder = os.path.dirname(output) or "."
    if not os.access(folder, os.W_OK | os.X_OK):
        raise ValueError("cannot write in %s" % folder)
    trial = tempfile.mkdtemp(prefix="stackweave-")
    try:
        path = os.path.join(trial, os.path.basename(output))
        _recorder.end(_recorder.begin(Options(path, {"paused": True})))
    except _library.Error as error:
        raise ValueError(str(error).replace(trial + "/", ""))
    finally:
        shutil.rmtree(trial)


def _profile(shell, line, cell, scope, path):
    # type: (Any, str, str | None, Any, str) -> None
    try:
        options, statement = _parse(line)
        output, is_quiet = options.pop("output", None), options.pop("quiet", False)
        source = "\n".join(part for part in (statement, cell) if part)
        if not source.strip():
            raise ValueError("say what to profile: %stackweave work()")
        code = _compile(shell, source)
        if output:
            output = os.path.abspath(os.path.expanduser(output))
            _check_output(output)
        own_tid = os.path.basename(os.readlink("/proc/thread-self"))
        bystanders = {int(tid) for tid in os.listdir("/proc/self/task") if tid != own_tid}
        session = _recorder.begin(Options(path, options))
    except (ValueError, _library.Error) as error:
        raise importlib.import_module("IPython.core.error").UsageError(str(error))
    try:
        eval(code, shell.user_global_ns, shell.user_ns if scope is None else scope)
    finally:
        # What ran until an exception or an interrupt is worth seeing too.
        _recorder.end(session)
        _present(shell, path, _view_of(path, options, bystanders), output, is_quiet)


def register(shell):
    # type: (Any) -> None
    def stackweave(line, cell=None, local_ns=None):
        # type: (str, str | None, Any) -> None
        """Profiles a statement or a cell, and shows a summary; in a notebook, a flame graph too.

        %stackweave [OPTIONS] STATEMENT
        %%stackweave [OPTIONS]

        -o FILE      also write this file, in the format that its ending names
        -r HZ        samples a second (default: 1000)
        --mode MODE  which samples count: cpu (default), wall or gil
        -q           show nothing

        --no-native, --internals, --threads, --memory and --async are as for `stackweave record`.
        """
        folder = tempfile.mkdtemp(prefix="stackweave-")
        try:
            _profile(shell, line, cell, local_ns, os.path.join(folder, "cell.weave"))
        finally:
            shutil.rmtree(folder)

    # What IPython's decorators of these names set; its older versions lack the second.
    stackweave.__dict__.update(needs_local_scope=True, _ipython_magic_no_var_expand=True)
    shell.register_magic_function(stackweave, "line_cell", "stackweave")
