"""The options of `python -m stackweave.vmprof`, and its summary."""

import argparse
import importlib
import sys

from ._control import DEFAULT_PERIOD
from .reader import PY3

MYPY = False
if MYPY:
    from typing import IO, Any

    from .stats import Stats

_configparser = importlib.import_module("configparser" if PY3 else "ConfigParser")
_SETTINGS = {
    "period": float,
    "mem": bool,
    "no-native": bool,
    "output": str,
    "web": bool,
    "web-url": str,
    "web-auth": str,
}  # type: dict[str, type]


def build_argparser():
    # type: () -> argparse.ArgumentParser
    parser = argparse.ArgumentParser(
        prog="python -m stackweave.vmprof", description="Profiles a program as vmprof does."
    )
    add = parser.add_argument
    add("-m", dest="module", action="store_true", help="the program is a module's name")
    add("program", help="the script to run")
    add("args", nargs=argparse.REMAINDER, help="its arguments")
    add("-p", "--period", type=float, default=DEFAULT_PERIOD, help="seconds between samples")
    add("--mem", action="store_true", help="follow resident memory too")
    add("--lines", action="store_true", help="count lines too")
    add("-n", "--no-native", action="store_true", help="take no C frames")
    add("--config", metavar="FILE", help="take more options from [global] in this INI file")
    add("--jitlog", action="store_true", help="has no effect; see `stackweave record --jitlog`")
    add("--web-url", default="http://vmprof.com", help=argparse.SUPPRESS)
    add("--web-auth", help=argparse.SUPPRESS)
    outputs = parser.add_mutually_exclusive_group()
    outputs.add_argument("-o", "--output", metavar="FILE", help="keep the profile; print nothing")
    outputs.add_argument("--web", action="store_true", help="is refused: nothing is uploaded")
    return parser


class IniParser(object):
    """The section [global] of an INI file."""

    def __init__(self, f):
        # type: (IO[str]) -> None
        self.ini_parser = parser = _configparser.ConfigParser()
        (getattr(parser, "read_file", None) or parser.readfp)(f)

    def get_option(self, name, type, default=None):
        # type: (str, Any, Any) -> Any
        parser = self.ini_parser
        get = {float: parser.getfloat, bool: parser.getboolean}.get(type, parser.get)
        return get("global", name) if name in parser.options("global") else default


def parse_args(argv):
    # type: (list[str]) -> argparse.Namespace
    """The INI file fills in the options that are at their defaults."""
    parser = build_argparser()
    args = parser.parse_args(argv)
    if not args.config:
        return args
    try:
        with open(args.config) as file:
            settings = IniParser(file)
        for name, kind in _SETTINGS.items():
            field = name.replace("-", "_")
            if getattr(args, field) == parser.get_default(field):
                setattr(args, field, settings.get_option(name, kind, getattr(args, field)))
    except (EnvironmentError, ValueError, _configparser.Error) as error:
        parser.error("cannot use %s: %s" % (args.config, error))
    return args


def _name_and_place(symbol):
    # type: (str) -> tuple[str, str]
    fields = symbol.split(":", 3)
    if fields[0] not in ("py", "n") or len(fields) < 4:
        return symbol, ""
    return fields[1], " %s:%s" % (fields[3], fields[2])


def show(stats):
    # type: (Stats) -> None
    """Prints the functions by their inclusive counts, as shares of the largest."""
    ranked = sorted(stats.top_profile(), key=lambda row: -row[1])
    if not ranked:
        sys.stdout.write("The profile has no samples; let the program run for longer.\n")
        return
    rows = [(_name_and_place(symbol), 100.0 * count / ranked[0][1]) for symbol, count in ranked]
    width = max(len(name) for (name, _), _ in rows) + 1
    lines = [" vmprof output:", " %-7s %-*s location:" % ("%:", width, "name:")]
    for (name, place), percent in rows:
        share = "%.1f%%" % percent if percent >= 0.05 else "<0.1%"
        lines.append(" %-7s %-*s%s" % (share, width, name, place))
    sys.stdout.write("\n".join(lines) + "\n")
