"""The check on layers passes what it should, and can fail."""

import sys

import pytest

from support.commands import run
from support.interpreters import ROOT


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return run(sys.executable, ROOT / "scripts/check_layers.py", root, status=None)


def test_a_layer_may_include_itself_earlier_layers_and_the_system(tmp_path):
    text = '#include "base/map.h"\n#include "vm/vm.h"\n#include <sys/types.h>\n'
    done = check(tmp_path, {"vm/cpython/frames.c": text})
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("header", ['"cli/main.h"', "<cli/main.h>", '"../cli/main.h"'])
def test_including_a_later_layer_fails(tmp_path, header):
    done = check(tmp_path, {"cli/main.h": "", "base/map.c": f"\n#include {header}\n"})
    assert done.returncode == 1
    assert f"base/map.c:2: base may not include {header[1:-1]}" in done.stderr


def test_a_folder_that_is_no_layer_fails(tmp_path):
    done = check(tmp_path, {"misc/things.c": ""})
    assert done.returncode == 1
    assert "misc/things.c: is in none of the layers" in done.stderr
