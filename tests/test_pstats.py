"""Our pstats files, in Python's own module."""

import pstats
import subprocess

from support import scene

WALK, MODULE = ("/app/job.py", 10, "walk"), ("/app/job.py", 1, "<module>")
PRINT_ALL = """
import pstats, sys
stats = pstats.Stats(sys.argv[1]).strip_dirs().sort_stats("cumulative")
stats.print_stats().print_callers().print_callees()
"""


def load(path):
    return pstats.Stats(str(path)).stats


def test_totals_agree_and_recursion_counts_once(reader, tmp_path):
    source = scene.scene().save(tmp_path / "in")
    stats = load(reader.convert(source, "out.pstats", "--idle", "--process", "100"))
    expected = scene.TOTALS | {"<module>": (0, 100)}
    assert {key[2]: value[:4] for key, value in stats.items()} == {
        name: (total, total, own / 1000, total / 1000) for name, (own, total) in expected.items()
    }
    assert stats[WALK][4] == {MODULE: (40, 40, 0.015, 0.04), WALK: (25, 25, 0.025, 0.025)}
    assert ("libc.so.6", 0, "poll") in stats


def test_counts_beyond_32_bits_are_exact(reader):
    stats = load(reader.convert(b"f (a.py:1) 3000000000\nf (a.py:2) 3000000001\n", "out.pstats"))
    assert stats["a.py", 0, "f"][0] == 6_000_000_001


def test_every_python_prints_them(reader, python):
    path = reader.convert(scene.COUNTS_ONLY, "out.pstats")
    printed = subprocess.check_output([python.path, "-c", PRINT_ALL, path], text=True)
    assert "17 function calls in 0.010 seconds" in printed
    assert printed.count("a.py:0(load)") == 4
