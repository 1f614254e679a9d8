"""locals_scenes.py SEED COUNT: a thread for each scene, parked with variables of some kind.

On SIGUSR2 it prints what the interpreter says of each scene's variables. That comes after the
dump, because asking gives instances and frames dicts that they did not have.
"""

# ruff: noqa: F841

import collections
import json
import os
import random
import signal
import socket
import sys
import threading
import time
import unicodedata

import lifecycle
from locals_random import Maker, Plain, text_of

arrivals = threading.Semaphore(0)
frames = {}


def park():
    frames[threading.current_thread().name] = sys._getframe(1)
    arrivals.release()
    time.sleep(lifecycle.LIFETIME_SECONDS)


def run(source, **names):
    names.update(park=park, __name__="made")
    exec(source, names)


def scene_random():
    maker = Maker(random.Random(int(sys.argv[1])))
    values = [maker.value(3) for _ in range(int(sys.argv[2]))]
    names = "".join("v%d, " % number for number in range(len(values)))
    run("def randomly():\n %s= values\n park()\nrandomly()" % names, values=values)


def printability_edges():
    """The characters on either side of each place where repr starts or stops escaping."""
    if sys.version_info[0] == 2:
        return [0x7E, 0x7F, 0xFF, 0x100, 0xD800, 0xDC00, 0xFFFF, 0x10000, 0x10FFFF]
    numbers = list(range(0x34000)) + list(range(0xE0000, 0xE0200)) + [0x10FFFF]
    marks = list(map(str.isprintable, map(chr, numbers)))
    steps = zip(numbers, marks, marks[1:])
    return [number + more for number, this, after in steps if this != after for more in (0, 1)]


def scene_edges():
    def edges(characters, powers_of_two, powers_of_ten, great, others):
        park()

    powers_of_two = [2.0**exponent for exponent in range(-1074, 1024)]
    powers_of_ten = [float("1e%d" % exponent) for exponent in range(-323, 309)]
    others = time.gmtime(0), unicodedata, type(sys)("bare")
    edges(text_of(printability_edges()), powers_of_two, powers_of_ten, -(7**5000), others)


def scene_cycles():
    in_list, in_dict, in_tuple = [1], {}, ([],)
    in_deque, in_ordered = collections.deque(), collections.OrderedDict()
    in_default = collections.defaultdict(list)
    in_list.append(in_list)
    in_tuple[0].append(in_tuple)
    in_deque.append(in_deque)
    for mapping in in_dict, in_ordered, in_default:
        mapping["self"] = [mapping]
    twice = [in_list, in_list]
    park()
    return twice


def scene_arguments():
    free = "free"

    def arguments(first, captured, default=3, *rest, **options):
        local, cell, deleted = 4, 5, 6
        del deleted
        captured += 10
        if not local:
            never = never_cell = 7
        inner = lambda: (captured, cell, free, never_cell, rest)  # noqa: E731
        park()
        return never, inner

    arguments(1, 2, 3, "more", key="word")


def scene_keywords():
    if sys.version_info[0] == 2:
        run("def keywords(a, (b, c)):\n exec 'd = 4'\n park()\nkeywords(1, (2, 3))")
    else:
        slash = "/, " if sys.version_info >= (3, 8) else ""
        run("def keywords(a, %s*b, c, **d):\n \xe9 = 5\n park()\nkeywords(1, 2, c=3, e=4)" % slash)


def scene_generator():
    def generator(count):
        for step in range(count):
            yield step
        park()

    list(generator(3))


def scene_module():
    source = (
        "import os\ndef function(): pass\nclass Class: pass\nnumber = 1\n_private = [2]\npark()"
    )
    run(source)


def scene_class():
    run("class Body(object):\n size = 3\n def method(self): return super, __class__\n park()")


def scene_comprehension():
    source = "def outer(a):\n item = 1\n [park() for item in [7] if (lambda: item)]\nouter(2)"
    run(source)


class Touchy(object):
    """Any code of it that ran would show."""

    def __init__(self, **attributes):
        for name in sorted(attributes):
            object.__setattr__(self, name, attributes[name])

    def __getattribute__(self, name):
        lifecycle.say("touched")

    def __repr__(self):
        return "touched"


class Classic:
    pass


def own_repr(base, *arguments):
    result = type("Own", (base,), {"__repr__": lambda self: "own"})(*arguments)
    result.extra = 1
    return result


def large():
    """The truth about these is in the test."""
    long_list, long_text, long_bytes = list(range(100000)), "x" * 1000000, bytearray(5000)
    long_dict, long_set = dict.fromkeys(range(300000)), set(range(5000))
    recent = collections.OrderedDict.fromkeys(range(3000), 1)
    for number in range(2990):
        recent[number] = recent.pop(number)
    crowded = [long_text, long_list, "last"]
    vast = -12345678 << 3000000
    deep = wide = []
    for _ in range(100):
        deep, wide = [deep], [wide] * 100
    nested = Touchy(inner=Touchy(inner=Touchy(number=1)))
    looped = Touchy()
    object.__setattr__(looped, "me", looped)
    classic = Classic()
    classic.number = 1
    impostor = type("list", (Plain,), {})()
    own = [own_repr(int, 1), own_repr(str, "a"), own_repr(list, [2]), own_repr(tuple, [3, 4])]
    unconnected = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    descriptor = unconnected.fileno()
    counter = collections.Counter("aa")
    park()


def scene_libraries():
    if sys.version_info >= (3, 4):
        import enum
        import pathlib

        colour = enum.Enum("Colour", "RED GREEN").GREEN
        level = enum.IntEnum("Level", "LOW").LOW
        colours = type(colour)
        path = pathlib.Path("/usr") / "lib"
        str(path)
        proxy = type(vars(Plain))({1: 2})
    if sys.version_info >= (3, 6):
        names = {}
        exec("async def one(): pass\nasync def many(): yield", names)
        coroutine, stream = names["one"](), names["many"]()
        del names
    park()


def tell_truth(*_):
    truth = {}
    for scene, frame in frames.items():
        if scene != "large":
            values = frame.f_locals
            truth[scene] = {name: repr(values[name]) for name in values if name[:2] != "__"}
    sys.stdout.write(json.dumps(truth) + "\n")
    sys.stdout.flush()


def main():
    threading.excepthook = lambda failure: (sys.excepthook(*failure[:3]), os._exit(1))
    for scene in [value for name, value in globals().items() if name[:6] == "scene_"] + [large]:
        thread = threading.Thread(target=scene, name=scene.__name__.replace("scene_", ""))
        thread.daemon = True
        thread.start()
        arrivals.acquire()
    signal.signal(signal.SIGUSR2, tell_truth)
    lifecycle.ready()
    while True:
        time.sleep(0.01)


main()
