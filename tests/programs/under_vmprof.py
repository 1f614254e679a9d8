"""Uses the real vmprof: `record FOLDER` in each of its modes, or `read FILE...`. Prints JSON."""

import json
import os
import sys
import threading
import time
import zlib

import vmprof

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


def read(path):
    stats = vmprof.read_profile(path)
    samples = []
    for stack, weight, thread, resident_kb in stats.profiles:
        ids = stack[::2] if stats.profile_lines else stack
        samples.append(
            {
                "symbols": [stats.adr_dict.get(address, hex(address)) for address in ids],
                "lines": [-line for line in stack[1::2]] if stats.profile_lines else None,
                "weight": weight,
                "thread": thread,
                "resident_kb": resident_kb,
            }
        )
    return {"samples": samples, "tree": stats.get_tree().name, "argv": stats.getargv()}


if sys.argv[1] == "record":
    record(sys.argv[2])
    print(json.dumps({name: read(os.path.join(sys.argv[2], name)) for name in MODES}))
else:
    print(json.dumps([read(path) for path in sys.argv[2:]]))
