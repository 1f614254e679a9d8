"""Records as an ordinary user. Only root can, and only with an interpreter that is open to all."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from bench.stacks import read_folded
from support.commands import run

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}  # for `subprocess`
PYTHON = "/usr/bin/python3"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do this")


@contextlib.contextmanager
def as_nobody(stackweave):
    """Yields a folder of that user's, and a function like `record`. Neither the checkout nor
    pytest's folders need be open to them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chown(folder, NOBODY, NOBODY)
        copy = shutil.copy(stackweave, folder)

        def record(*arguments):
            done = run(copy, "record", "-o", "out.folded", *arguments, cwd=folder, **AS_NOBODY)
            return read_folded(folder / "out.folded"), done

        yield folder, record
