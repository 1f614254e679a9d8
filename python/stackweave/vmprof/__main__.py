"""`python -m stackweave.vmprof [OPTIONS] PROGRAM [ARGUMENTS]`"""

import os
import runpy
import sys
import tempfile

from .. import Error
from . import cli, disable, enable, is_enabled, read_profile

MYPY = False
if MYPY:
    from argparse import Namespace


def _run(args):
    # type: (Namespace) -> None
    sys.argv[:] = [args.program] + args.args
    if args.module:
        runpy.run_module(args.program, run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, os.path.dirname(os.path.abspath(args.program)))
        runpy.run_path(args.program, run_name="__main__")


def main():
    # type: () -> None
    args = cli.parse_args(sys.argv[1:])
    refuse = cli.build_argparser().error
    if args.web:
        refuse("nothing is uploaded; for a browser, use `python -m stackweave -o out.html PROGRAM`")
    if not args.module and not os.path.exists(args.program):
        refuse("there is no %s" % args.program)
    try:
        file = open(args.output, "w+b") if args.output else tempfile.TemporaryFile()
        enable(file.fileno(), args.period, args.mem, args.lines, native=not args.no_native)
    except (EnvironmentError, ValueError, Error) as error:
        refuse(str(error))
    try:
        _run(args)
    finally:
        # A forked child comes this way too, and has nothing to show.
        if is_enabled():
            disable()
            if not args.output:
                file.seek(0)
                cli.show(read_profile(file))
        file.close()


if __name__ == "__main__":
    main()
