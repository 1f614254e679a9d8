"""Uses the real vmprof: `record FOLDER` in each of its modes, or `read FILE...`. Prints JSON."""

import json
import os
import sys
import threading
import time
import zlib

import vmprof
import vmprof.reader

MODES = {
    "plain": {},
    "lines": {"lines": True},
    "memory": {"memory": True},
    "native": {"native": True},
    "real_time": {"real_time": True},
}


def descend(depth):
    if depth:
        return descend(depth - 1)
    return sum(number * number for number in range(3000))


def pack():
    return zlib.compress(bytes(range(256)) * 100)


def work():
    end = time.process_time() + 0.08
    while time.process_time() < end:
        descend(3)
        pack()


def sleep(registered, done):
    vmprof.insert_real_time_thread()
    registered.set()
    done.wait()
    vmprof.remove_real_time_thread()


def record(folder):
    for name, options in MODES.items():
        with open(os.path.join(folder, name), "w+b") as file:
            vmprof.enable(file.fileno(), **{"native": False, **options})
            if name == "real_time":
                registered, done = threading.Event(), threading.Event()
                sleeper = threading.Thread(target=sleep, args=(registered, done))
                sleeper.start()
                registered.wait()
                work()
                done.set()
                sleeper.join()
            else:
                work()
            vmprof.disable()


def samples_of(profile, names):
    return [
        {
            "symbols": [names.get(x, hex(x)) for x in stack[:: 1 + profile.profile_lines]],
            "lines": [-line for line in stack[1::2]] if profile.profile_lines else None,
            "weight": weight,
            "thread": thread,
            "resident_kb": resident_kb,
        }
        for stack, weight, thread, resident_kb in profile.profiles
    ]


def parse(path):
    """Without `read_profile`, which fails whenever a sample falls on an instruction of no line."""
    state = vmprof.reader.LogReaderState()
    with open(path, "rb") as file:
        vmprof.reader.LogReader(file, state).read_all()
    return samples_of(state, dict(state.virtual_ips))


def read(path):
    stats = vmprof.read_profile(path)
    samples = samples_of(stats, stats.adr_dict)
    return {"samples": samples, "tree": stats.get_tree().name, "argv": stats.getargv()}


if sys.argv[1] == "record":
    record(sys.argv[2])
    print(json.dumps({name: parse(os.path.join(sys.argv[2], name)) for name in MODES}))
else:
    print(json.dumps([read(path) for path in sys.argv[2:]]))
