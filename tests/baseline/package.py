"""package.py RECORDING: uses all of the Python package, and prints what it reads there."""

import errno
import json
import sys

import stackweave

OPTIONS = {
    "format": "weave",
    "rate": 250,
    "mode": "wall",
    "native": False,
    "memory": True,
    "tasks": True,
    "paused": True,
    "source": False,
    "internals": False,
    "threads": True,
    "full_filenames": True,
    "function": True,
    "line_numbers": True,
}


def marked():
    stackweave.sample()


@stackweave.profile("decorated.weave", paused=True, native=False)
def decorated():
    marked()


def record():
    with stackweave.profile(output="block.out", **OPTIONS):
        assert stackweave.is_recording()
        marked()
        marked()
    block = stackweave.read("block.out")
    assert (block.total, block.rate, block.engine) == (2, 250, "signal")
    assert [frame.name for frame in block.samples[0].stack] == ["<module>", "record", "marked"]

    decorated()
    with open("decorated.weave", "rb") as file:
        assert stackweave.read(file).functions[0].name == "marked"

    stackweave.start(output="calls.weave", native=False)
    stackweave.pause()
    stackweave.resume()
    try:
        stackweave.start("second.weave")
        sys.exit("a second recording started")
    except stackweave.Error as error:
        assert error.errno == errno.EALREADY
    stackweave.stop()
    assert not stackweave.is_recording()
    assert issubclass(stackweave.ProfileWarning, RuntimeWarning)


def fields(item, kind, names):
    assert isinstance(item, kind)
    return [getattr(item, name) for name in names.split()]


def describe(sample):
    names = "name file line first_line library kind"
    stack = [fields(frame, stackweave.Frame, names) for frame in sample.stack]
    facts = fields(sample, stackweave.Sample, "time duration count state")
    return facts + [sample.thread.tid, len(stack), stack[-1]]


def read(path):
    whole = stackweave.read(source=path, mode="wall", native=True, internals=False, tasks=False)
    busiest = whole.functions[0]
    return {
        "recording": fields(whole, stackweave.Recording, "total start_time duration rate mode"),
        "processes": [
            fields(process, stackweave.Process, "pid parent_pid command runtime")
            for process in whole.processes
        ],
        "threads": [
            fields(thread, stackweave.Thread, "tid name total") + [thread.process.pid]
            for thread in whole.threads
        ],
        "memory": [
            fields(reading, stackweave.MemoryReading, "time bytes") + [reading.process.pid]
            for reading in whole.memory
        ],
        "busiest": fields(
            busiest, stackweave.Function, "name file first_line library kind self total"
        ),
        "first": describe(whole.samples[0]),
    }


assert stackweave.__version__ and callable(stackweave.load_ipython_extension)
record()
print(json.dumps(read(sys.argv[1])))
