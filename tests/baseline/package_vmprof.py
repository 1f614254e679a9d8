"""Uses stackweave.vmprof as a program that was written for vmprof does."""

import stackweave.vmprof as vmprof
from stackweave.vmprof.stats import EmptyProfileFile, Node


def spin():
    return sum(number for number in range(300000))


def by_calls():
    with open("calls.prof", "w+b") as file:
        vmprof.enable(file.fileno(), period=0.001, memory=True, lines=True, native=False)
        assert vmprof.is_enabled() and vmprof.get_profile_path().endswith("calls.prof")
        spin()
        vmprof.disable()
    stats = vmprof.read_profile("calls.prof")
    assert stats.profile_lines and stats.profile_memory and not vmprof.is_enabled()
    return stats


def by_profiler():
    profiler = vmprof.Profiler()
    with profiler.measure(name="block.prof", period=0.001, memory=False, native=False):
        spin()
    return profiler.get_stats()


def saw_spin(stats):
    assert isinstance(stats, vmprof.Stats)
    if not any(name.startswith("py:spin:7:") for name, _ in stats.top_profile()):
        return False
    assert isinstance(stats.get_tree(), Node) and stats.get_tree().count > 0
    return True


assert issubclass(EmptyProfileFile, Exception) and vmprof.DEFAULT_PERIOD == 0.00099
for way in (by_calls, by_profiler):
    assert any(saw_spin(way()) for _ in range(200)), way
print("done")
