"""Records as an ordinary user. Only root can, and only with an interpreter that is open to all."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from bench.stacks import read_folded

NOBODY = 65534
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
            done = subprocess.run(
                [copy, "record", "-o", "out.folded", *arguments],
                cwd=folder,
                user=NOBODY,
                group=NOBODY,
                extra_groups=[],
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            return read_folded(folder / "out.folded"), done

        yield folder, record
