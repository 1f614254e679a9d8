"""Makes the same calls of vmprof or of ours, and prints what came of them as JSON.

usage: package_vmprof.py MODULE calls|names|describe [FILE...]
"""

import ctypes
import importlib
import inspect
import json
import os
import sys
import threading
import time

vmprof = importlib.import_module(sys.argv[1])


def outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__ + ("" if isinstance(error, TypeError) else ": %s" % error)


class Job(object):
    def spin(self):
        for _ in range(500000):
            pass


def measure(name, work, wanted, **options):
    """Again and again, until the function `wanted` has been sampled."""
    while True:
        with open(name, "w+b") as file:
            vmprof.enable(file.fileno(), **options)
            work()
            vmprof.disable()
            os.fstat(file.fileno())
        stats = vmprof.read_profile(name)
        if wanted in map(stats.get_name, stats.functions):
            return stats


def refusals():
    with open("refusals.prof", "w+b") as file:
        fd = file.fileno()
        results = [outcome(vmprof.enable, fd, period) for period in (1.0, 1e-7)]
        results.append(outcome(vmprof.enable, fd, 1).split(",")[0])
        descriptors = [999, file] + [os.open(file.name, way) for way in (os.O_RDONLY, os.O_WRONLY)]
        results += [outcome(vmprof.enable, each) for each in descriptors]
        for _ in range(2):
            results += [vmprof.is_enabled(), os.path.basename(vmprof.get_profile_path() or "")]
            results += [outcome(vmprof.insert_real_time_thread)]
            results += [outcome(vmprof.remove_real_time_thread)]
            results += [outcome(vmprof.enable, fd, native=False)]
        return results + [vmprof.disable(), vmprof.disable()]


def lines_and_memory():
    stats = measure("lines.prof", Job().spin, "spin", lines=True, memory=True, native=False)
    (addr,) = stats.find_addrs_containing_name("spin")
    tree = stats.get_tree()
    lines = set(tree["calls"]["lines_and_memory"]["measure"]["spin"].lines)
    first = Job.spin.__code__.co_firstlineno
    return [
        stats.get_addr_info(addr)[:3],
        os.path.basename(stats.get_addr_info(addr)[3]),
        tree.name.split(":")[:2],
        bool(lines) and lines <= {0, first, first + 1, first + 2},
        all(1000 < sample[3] < 10000000 for sample in stats.profiles),
        [stats.profile_lines, stats.profile_memory, stats.interp, stats.getmeta("os", None)],
        stats.start_time <= stats.end_time,
    ]


def real_time_threads():
    done = threading.Event()
    counts = []

    def inserted():
        done.wait()

    def left_out():
        done.wait()

    threads = [threading.Thread(target=target) for target in (inserted, left_out)]
    for thread in threads:
        thread.start()

    def work():
        counts[:] = [vmprof.insert_real_time_thread(threads[0].ident)]
        counts.append(vmprof.insert_real_time_thread(threads[0].ident))
        time.sleep(0.03)
        counts.extend(vmprof.remove_real_time_thread(threads[0].ident) for _ in range(2))

    stats = measure("wall.prof", work, "inserted", real_time=True, native=False)
    done.set()
    # vmprof also samples whichever thread its timer's signal happens to reach.
    assert sys.argv[1] == "vmprof" or "left_out" not in map(stats.get_name, stats.functions)
    return counts


def profiler():
    measurer = vmprof.Profiler()
    results = [outcome(measurer.get_stats)]
    with measurer.measure("measured.prof") as given:
        results += [given, outcome(measurer.get_stats), measurer.ctx.filename]
    stats = measurer.get_stats()
    return results + [stats.profile_lines, outcome(measurer.get_stats)]


def addresses():
    address = ctypes.cast(ctypes.pythonapi.PyList_New, ctypes.c_void_p).value
    return [
        vmprof.resolve_addr(address)[0],
        vmprof.resolve_many_addr([address])[address][0],
        vmprof.sample_stack_now(1)[1] == id(addresses.__code__),
    ]


def calls():
    steps = refusals, lines_and_memory, real_time_threads, profiler, addresses
    results = {}
    for step in steps:
        results[step.__name__] = step()
    return results


def names():
    """Every public name, and the parameters of those that are functions."""
    found = {}
    pending = [
        (suffix, importlib.import_module(sys.argv[1] + suffix))
        for suffix in ("", ".cli", ".profiler", ".reader", ".show", ".stats")
    ]
    for prefix, holder in pending:
        for name, value in vars(holder).items():
            home = getattr(value, "__module__", None) or sys.argv[1]
            if inspect.ismodule(value) or not home.startswith(sys.argv[1]):
                continue
            if name.startswith("_") and name != "__init__":
                continue
            path = prefix + "." + name
            if inspect.isclass(value) and home == getattr(holder, "__name__", None):
                pending.append((path, value))
            plain = repr(value) if isinstance(value, (int, float, bytes)) else None
            found[path] = str(inspect.signature(value)) if inspect.isfunction(value) else plain
    return found


def describe_one(path):
    stats = vmprof.read_profile(path)
    tree = stats.get_tree()
    nodes = []
    tree.walk(lambda n: nodes.append([repr(n), n.self_count, n.lines, n.cumulative_meta()]))
    named = sorted(stats.adr_dict)[:20]
    return {
        "samples": [[[(type(a).__name__, a) for a in s[0]], s[1:]] for s in stats.profiles],
        "facts": [stats.interp, stats.meta, stats.profile_lines, stats.profile_memory],
        "times": [str(stats.start_time), stats.get_runtime_in_microseconds()],
        "weights": [stats.n_samples, stats.expected_samples, stats.get_lost_fraction()],
        "top": [stats.top_profile(), stats.display(0), stats.getargv()],
        "names": [[stats.get_name(a), stats.get_addr_info(a)] for a in named + [5]],
        "callees": [stats.function_profile(addr) for addr in list(stats.functions)[:20]],
        "tree": [json.loads(tree.as_json()), nodes, tree == stats.get_tree()],
    }


def describe():
    return [outcome(describe_one, path) for path in sys.argv[3:]]


print(json.dumps(globals()[sys.argv[2]]()))
