"""What the agent says of a folder that it cannot make."""

import subprocess

from support.nobody import NOBODY, PYTHON, as_nobody, needs_root


@needs_root
def test_the_cause_is_that_of_the_first_folder_that_fails(stackweave):
    nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "text": True}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        as_nobody(stackweave) as (folder, _),
        subprocess.Popen([PYTHON, "-uc", "print(); open(0).read()"], **pipes, **nobody) as target,
    ):
        target.stdout.readline()
        (folder / "closed").mkdir(0o755)
        command = ["./stackweave", "agent", "-p", str(target.pid), "--dir", "closed/a/b"]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False, **nobody)
    assert (done.returncode, "closed/a/b: Permission denied" in done.stderr) == (1, True)
