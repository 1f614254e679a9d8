"""`record` writes every format that it lists, with the same samples that it reports."""

import json
import os
import re
import sys

from support.commands import run
from support.targets import PROGRAMS, running

READABLE = {"weave", "speedscope", "vmprof", "gperftools", "pprof", "raw"}


def test_record_writes_each_format_and_leaves_nothing_else(stackweave, reporter, tmp_path):
    listing = run(stackweave, "record", "--help").stdout.partition("\nFormats:\n")[2]
    formats = re.findall(r"^  (\w+) ", listing, re.MULTILINE)
    assert READABLE | {"chrometrace"} < set(formats)
    with running([sys.executable, "-B", PROGRAMS / "symptoms.py", "spread"]) as target:
        for name in formats:
            flags = "-p", target.pid, "-r", 500, "-d", 0.1, "--idle", "-f", name, "-o", name
            summary = run(stackweave, "record", *flags, cwd=tmp_path).stderr
            samples = int(re.search(r"(\d+) samples? of all threads", summary)[1])
            assert (tmp_path / name).stat().st_size
            if name in READABLE:
                assert reporter.json(name, "--idle")["samples"] == samples, name
    assert sorted(os.listdir(tmp_path)) == sorted([*formats, "gperftools.sym"])
    assert json.loads((tmp_path / "chrometrace").read_text())
