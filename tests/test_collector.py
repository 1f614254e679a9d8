"""The garbage collector's time is a frame of its own, under the line that set it off."""

import pytest

from bench.stacks import within
from support.targets import running, sample, script, show

COLLECTOR = "[garbage collector]"


@pytest.mark.parametrize("options", [[], ["--no-native"]], ids=["by C frames", "by its flag"])
def test_the_collector_is_a_frame_of_its_own(stackweave, python, options):
    def enough(profile):
        wanted = [("asks", COLLECTOR), ("causes", COLLECTOR), ("finalizer",), ("innocent",)]
        return all(within(profile, *chain).total() >= 10 for chain in wanted)

    with running(script(python, "collecting.py")) as target:
        profile = sample(stackweave, target.pid, *options, until=enough)
    assert not within(profile, COLLECTOR, COLLECTOR)
    wrong = within(profile, "innocent", COLLECTOR)
    assert not wrong, show(wrong)
    if not options or python.version >= (3, 15):
        assert within(profile, "finalizer") == within(profile, "asks", COLLECTOR, "finalizer")
