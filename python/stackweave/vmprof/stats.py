"""`Stats` and its tree of `Node`s. A count is a sum of the samples' weights."""

import json

from .reader import AssemblerCode, JittedCode, NativeCode

MYPY = False
if MYPY:
    from datetime import datetime
    from typing import Any, Callable, Iterator

    from .reader import LogReaderState

__all__ = ["AssemblerCode", "EmptyProfileFile", "JittedCode", "NativeCode", "Node", "Stats"]


class EmptyProfileFile(Exception):
    """The profile has no stack."""


def _add(counts, key, weight):
    # type: (dict[Any, Any], Any, float) -> None
    counts[key] = counts.get(key, 0) + weight


def _spell(count):
    # type: (float) -> str
    return "%.*f" % (count != int(count), count)


class Stats(object):
    """`profiles` has (stack, weight, thread, resident KiB), with the outermost frame first. With
    `profile_lines`, a stack has each id followed by its line, negated."""

    def __init__(
        self,
        profiles,  # type: list[Any]
        adr_dict=None,  # type: Any
        jit_frames=None,  # type: Any
        interp=None,  # type: str | None
        meta=None,  # type: dict[str, str] | None
        start_time=None,  # type: datetime | None
        end_time=None,  # type: datetime | None
        state=None,  # type: LogReaderState | None
    ):
        # type: (...) -> None
        self.profiles, self.adr_dict = profiles, adr_dict
        self.jit_frames = set() if jit_frames is None else jit_frames
        self.interp = "pypy" if interp is None else interp
        self.meta = meta or {}
        self.start_time, self.end_time = start_time, end_time
        self.profile_lines = getattr(state, "profile_lines", False)
        self.profile_memory = getattr(state, "profile_memory", False)
        self.lost_time = getattr(state, "lost_time", 0.0)
        self.n_samples = len(profiles)
        self.expected_samples = sum(sample[1] for sample in profiles)  # type: float
        self.functions = {}  # type: dict[int, float]
        self.generate_top()

    def generate_top(self):
        # type: () -> None
        """Counts into `functions`, each once for a sample."""
        step = 2 if self.profile_lines else 1
        for sample in self.profiles:
            for addr in dict.fromkeys(sample[0][::step]):
                _add(self.functions, addr, sample[1])

    def get_runtime_in_microseconds(self):
        # type: () -> float
        if self.start_time and self.end_time:
            return (self.end_time - self.start_time).total_seconds() * 1e6
        return 0

    def get_lost_fraction(self):
        # type: () -> float
        """The share of periods that have no sample of their own, in a file with times."""
        return 1 - self.n_samples / float(self.expected_samples) if self.expected_samples else 0.0

    def getmeta(self, key, default):
        # type: (str, Any) -> Any
        return self.meta.get(key, default)

    def getargv(self):
        # type: () -> Any
        return self.getmeta("argv", "")

    def _get_name(self, addr):
        # type: (int) -> Any
        return addr if self.adr_dict is None else self.adr_dict.get(addr, "<unknown code>")

    def get_addr_info(self, addr):
        # type: (int) -> tuple[str, ...] | None
        """The language, name, line and file."""
        symbol = self.adr_dict.get(addr)
        return tuple((symbol.split(":", 3) + ["", "", ""])[:4]) if symbol else None

    def get_name(self, addr):
        # type: (int) -> str
        info = self.get_addr_info(addr)
        return info[1] if info else "unknown"

    def find_addrs_containing_name(self, part):
        # type: (str) -> Iterator[int]
        return (addr for addr in self.adr_dict if part in self.get_name(addr))

    def display(self, no):
        # type: (int) -> list[str]
        """The symbols of that sample."""
        return list(map(self._get_name, self.profiles[no][0]))

    def top_profile(self):
        # type: () -> list[tuple[str, float]]
        """Each function's symbol and inclusive count."""
        return [(self._get_name(addr), count) for addr, count in self.functions.items()]

    def function_profile(self, top_function):
        # type: (int) -> tuple[list[tuple[int, float]], float]
        """The counts of all that it calls at any depth, the least first, and its own count."""
        below = {}  # type: dict[int, float]
        total = 0
        for sample in self.profiles:
            stack = list(sample[0])
            if top_function in stack:
                total += sample[1]
                for addr in dict.fromkeys(stack[stack.index(top_function) + 1 :]):
                    _add(below, addr, sample[1])
        return sorted(below.items(), key=lambda item: item[1]), total

    def get_top(self, profiles):
        # type: (list[Any]) -> Node
        """A root with every sample's count, named for the first one's outermost frame."""
        for sample in profiles:
            if sample[0]:
                return Node(sample[0][0], self._get_name(sample[0][0]), self.expected_samples)
        raise EmptyProfileFile()

    def _hang(self, node, stack, weight):
        # type: (Node, list[int], float) -> None
        stack = [addr for addr in stack if not isinstance(addr, AssemblerCode)]
        for addr in stack:
            if addr <= 0:
                _add(node.lines, -addr, weight)
            elif addr != node.addr:
                node = node.add_child(addr, self._get_name(addr), weight)
        for kind, key in ((JittedCode, "jit"), (NativeCode, "native")):
            if stack and isinstance(stack[-1], kind):
                _add(node.meta, key, weight)

    def get_tree(self):
        # type: () -> Node
        """The calls under the program's module. A function that calls itself is one node."""
        root = self.get_top(self.profiles)
        for sample in self.profiles:
            self._hang(root, sample[0], sample[1])
        return self.filter_top(root)

    def filter_top(self, top):
        # type: (Node) -> Node
        """The first module on the heaviest path that is not the profiler's own, or else `top`."""
        node = top
        while not node.name.startswith("py:<module>") or "vmprof/__main__.py" in node.name:
            if not node.children:
                return top
            node = max(node.children.values(), key=lambda child: child.count)
        return node


class Node(object):
    """`children` maps ids to nodes, `lines` maps lines to counts, and `meta` counts the samples
    that end here in "jit" or "native" code."""

    flat = False
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, addr, name, count=1, children=None):
        # type: (int, str, float, dict[int, Node] | None) -> None
        self.addr, self.name, self.count = addr, name, count
        self.children = {} if children is None else children  # type: dict[int, Node]
        self.lines = {}  # type: dict[int, float]
        self.meta = {}  # type: dict[str, float]
        self.jitcodes = {}  # type: dict[int, float]

    def add_child(self, addr, name, count=1):
        # type: (int, str, float) -> Node
        if addr not in self.children:
            self.children[addr] = Node(addr, name, 0)
        self.children[addr].count += count
        return self.children[addr]

    def __getitem__(self, item):
        # type: (Any) -> Node
        """The child with this id, or the first with this text in its symbol."""
        if hasattr(item, "__index__"):
            return self.children[item]
        for child in self.children.values():
            if item in child.name:
                return child
        raise KeyError(item)

    def get_self_count(self):
        # type: () -> float
        return self.count - sum(child.count for child in self.children.values())

    self_count = property(get_self_count)

    def walk(self, callback):
        # type: (Callable[[Node], object]) -> None
        """Parents come first. It does not recurse, so a tree may have any depth."""
        pending = [self]
        while pending:
            node = pending.pop()
            callback(node)
            pending += list(node.children.values())[::-1]

    def cumulative_meta(self, d=None):
        # type: (dict[str, float] | None) -> dict[str, float]
        sums = {} if d is None else d

        def add_up(node):
            # type: (Node) -> None
            for key, count in node.meta.items():
                _add(sums, key, count)

        self.walk(add_up)
        return sums

    def _serialize(self):
        # type: () -> list[Any]
        children = [child._serialize() for child in self.children.values()]
        return [self.name, "%d" % self.addr, self.count, self.meta, children]

    def as_json(self):
        # type: () -> str
        """[symbol, id as a string, count, meta, [children]]"""
        return json.dumps(self._serialize())

    def _facts(self):
        # type: () -> tuple[Any, ...]
        return self.name, self.addr, self.count, dict(self.children)

    def __eq__(self, other):
        # type: (object) -> bool
        return isinstance(other, Node) and self._facts() == other._facts()

    def __ne__(self, other):
        # type: (object) -> bool
        return not self == other

    def __repr__(self):
        # type: () -> str
        children = [self.children[addr] for addr in sorted(self.children)]
        listed = ", ".join("(%s, %s)" % (_spell(each.count), each.name) for each in children)
        return "<Node: %s (%s) [%s]>" % (self.name, _spell(self.count), listed)
