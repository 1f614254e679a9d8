"""vmprofshow's views: `python -m stackweave.vmprof.show FILE tree|flat|lines`."""

import argparse
import collections
import inspect
import linecache
import os
import re
import signal
import sys
import tokenize

from .profiler import read_profile
from .reader import PY3, FileReadError
from .stats import EmptyProfileFile

MYPY = False
if MYPY:
    from typing import IO, Any, Iterable, Iterator

    from .stats import Node

NodeDescr = collections.namedtuple("NodeDescr", "block_type funname funline filename")

# All but the tab. In Python 2 a line is UTF-8, in which those past ASCII take two bytes.
_CONTROLS = re.compile("[\x00-\x08\x0a-\x1f\x7f]|%s[\x80-\x9f]" % ("" if PY3 else "\xc2"))


def parse_block_name(node_name):
    # type: (str) -> NodeDescr
    """The fields of a symbol; None for those that it lacks."""
    fields = node_name.split(":", 3)  # type: list[Any]
    if len(fields) in (2, 4):
        return NodeDescr(*(fields + [None, None])[:4])
    return NodeDescr(None, node_name, None, None)


def _say(line, stream=None):
    # type: (str, IO[str] | None) -> None
    """Names come from a file, and must not steer a terminal or fail to be encoded."""
    stream = stream or sys.stdout
    line = _CONTROLS.sub(lambda match: "\\x%02x" % ord(match.group()[-1]), line)
    if PY3:
        encoding = getattr(stream, "encoding", None) or "utf-8"
        line = line.encode(encoding, "backslashreplace").decode(encoding)
    stream.write(line + "\n")


def _escape(text):
    # type: (str) -> str
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


class AbstractPrinter(object):
    """A subclass has `_show`."""

    def show(self, profile):
        # type: (Any) -> bool
        """Prints a view of the file at this path, and returns whether it could be read."""
        try:
            self._show(read_profile(profile).get_tree())
        except EmptyProfileFile:
            _say("The profile has no samples.")
        except FileReadError as error:
            _say("Fatal: cannot read %s: %s" % (profile, error), sys.stderr)
            return False
        return True

    def _show(self, tree):
        # type: (Node) -> None
        raise NotImplementedError


class PrettyPrinter(AbstractPrinter):
    """The tree, without nodes under `prune_percent` of it or deeper than `prune_level`."""

    def __init__(self, prune_percent=None, prune_level=None, indent=None):
        # type: (float | None, int | None, int | None) -> None
        self._prune_percent = prune_percent or 0
        self._prune_level = prune_level or 1000
        self._step = "|".ljust(indent or 2, ".")

    def _rows(self, tree):
        # type: (Node) -> Iterator[tuple[int, str, str]]
        """Each node's level, its share of the whole, and the rest of its line."""
        pending = [(0, tree, tree)]
        while pending:
            level, node, parent = pending.pop()
            percent = round(100.0 * node.count / tree.count, 1)
            if percent < self._prune_percent or level > self._prune_level:
                continue
            kind, name, line, file = parse_block_name(node.name)
            place = "<unknown>" if file is None else "%s:%s" % (file, line)
            if kind and file is None:
                name, place = "JIT code", name
            of_parent = 100.0 * node.count / parent.count
            yield level, "%5.1f%%" % percent, "%s  %.1f%%  %s" % (name, of_parent, place)
            pending += [(level + 1, child, node) for child in node.children.values()][::-1]

    def _show(self, tree):
        # type: (Node) -> None
        for level, share, rest in self._rows(tree):
            _say("%s %s %s" % (share, self._step * level, rest))


class HTMLPrettyPrinter(PrettyPrinter):
    """The tree as a page of nested <details>."""

    def _show(self, tree):
        # type: (Node) -> None
        _say("<!doctype html><meta charset=utf-8><style>details { margin-left: 3em }</style>")
        depth = 0
        for level, share, rest in self._rows(tree):
            summary = "<summary><code>%s %s</code></summary>" % (share, _escape(rest))
            _say("</details>" * (depth - level) + "<details>" + summary)
            depth = level + 1
        _say("</details>" * depth)


class FlatPrinter(AbstractPrinter):
    """Functions by their own counts. With `no_native`, those of C go to their callers."""

    def __init__(self, include_callees, no_native, percent_cutoff):
        # type: (bool, bool, float) -> None
        self.include_callees = include_callees
        self.no_native = no_native
        self.percent_cutoff = percent_cutoff

    def _counts(self, tree):
        # type: (Node) -> dict[NodeDescr, float]
        counts = collections.OrderedDict()  # type: dict[Any, float]
        pending = [(tree, None)]  # type: list[tuple[Node, NodeDescr | None]]
        while pending:
            node, caller = pending.pop()
            function = parse_block_name(node.name)
            if not (self.no_native and function.block_type == "n"):
                counts[function] = counts.get(function, 0) + node.count
                if caller and not self.include_callees:
                    counts[caller] -= node.count
                caller = function
            pending += [(child, caller) for child in node.children.values()][::-1]
        return counts

    def _show(self, tree):
        # type: (Node) -> None
        for function, count in sorted(self._counts(tree).items(), key=lambda row: -row[1]):
            percent = max(0.0, 100.0 * count / tree.count)
            if percent >= self.percent_cutoff:
                place = "%s:%s" % (function.filename, function.funline)
                _say("%10.3f%% - %s:%s" % (percent, function.funname, place))


def _source_of(filename, first_line):
    # type: (str, int) -> list[str]
    """The function's lines, as far as they can be found."""
    lines = linecache.getlines(filename)[first_line - 1 :] if os.path.isfile(filename) else []
    try:
        return list(inspect.getblock(lines)) if lines else []
    except (tokenize.TokenError, SyntaxError):
        return lines[:1]


class LinesPrinter(AbstractPrinter):
    """Each Python function's source with its lines' counts. `filter` is part of a name or path."""

    def __init__(self, filter=None):
        # type: (str | None) -> None
        self.filter = filter

    def lines_stat(self, tree):
        # type: (Node) -> Iterable[tuple[tuple[str, int, str], dict[int, float]]]
        """Pairs of (file, first line, name) and the count of each line."""
        functions = collections.OrderedDict()  # type: dict[tuple[str, int, str], dict[int, float]]

        def add_up(node):
            # type: (Node) -> None
            kind, name, first_line, file = parse_block_name(node.name)
            if kind == "py" and file is not None and first_line.isdigit():
                counts = functions.setdefault((file, int(first_line), name), {})
                for line, count in node.lines.items():
                    counts[line] = counts.get(line, 0) + count

        tree.walk(add_up)
        return functions.items()

    def show_func(self, filename, start_lineno, func_name, timings, stream=None, stripzeros=False):
        # type: (str, int, str, dict[int, float], IO[str] | None, bool) -> None
        total = float(sum(timings.values()))
        if stripzeros and not total:
            return
        _say("Total hits: %g" % total, stream)
        _say("File: %s" % filename, stream)
        _say("Function: %s at line %d" % (func_name, start_lineno), stream)
        _say("", stream)
        _say("Line #     Hits   % Hits  Line Contents", stream)
        _say("=" * 39, stream)
        texts = dict(enumerate(_source_of(filename, start_lineno), start_lineno))
        for line in sorted(set(texts) | set(timings)):
            hits = timings.get(line)
            columns = "%8g %8.1f" % (round(hits, 1), 100 * hits / total) if hits else ""
            _say("%6d %17s  %s" % (line, columns, texts.get(line, "").rstrip("\r\n")), stream)
        _say("", stream)

    def _show(self, tree):
        # type: (Node) -> None
        functions = [row for row in self.lines_stat(tree) if row[1]]
        if not functions:
            _say("The profile has no lines; record it with --lines.")
        for (file, first_line, name), counts in functions:
            if not self.filter or self.filter in name or self.filter in file:
                self.show_func(file, first_line, name, counts)


def _build_parser():
    # type: () -> argparse.ArgumentParser
    parser = argparse.ArgumentParser(prog="python -m stackweave.vmprof.show")
    parser.add_argument("profile", help="a file of vmprof's")
    views = parser.add_subparsers(dest="view")
    add = views.add_parser("tree", help="the tree of calls").add_argument
    add("--html", action="store_true", help="as a page")
    add("--prune_percent", type=float, help="leave out nodes under this share")
    add("--prune_level", type=int, help="leave out nodes deeper than this")
    add("--indent", type=int, help="columns for each level")
    add = views.add_parser("flat", help="functions by their own time").add_argument
    add("--include-callees", action="store_true", help="with the time of what they call")
    add("--no-native", action="store_true", help="give the time of C to its Python caller")
    add("--percent-cutoff", type=float, default=0, help="leave out rows under this share")
    add = views.add_parser("lines", help="source lines").add_argument
    add("--filter", help="only functions with this in their name or path")
    return parser


def main():
    # type: () -> None
    parser = _build_parser()
    args = parser.parse_args()
    if args.view == "tree":
        kind = HTMLPrettyPrinter if args.html else PrettyPrinter
        printer = kind(args.prune_percent, args.prune_level, args.indent)  # type: AbstractPrinter
    elif args.view == "flat":
        printer = FlatPrinter(args.include_callees, args.no_native, args.percent_cutoff)
    elif args.view == "lines":
        printer = LinesPrinter(args.filter)
    else:
        parser.error("choose a view: tree, flat or lines")
    try:
        sys.exit(0 if printer.show(args.profile) else 1)
    except EnvironmentError as error:
        sys.exit("Fatal: %s" % error)


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    main()
