"""The entry point of the pyz and of the conda package: finds the command, and reports its failures."""

from __future__ import absolute_import, unicode_literals

import errno
import importlib
import os
import sys

from macgpu_doctor import __version__
from macgpu_doctor.compat import to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.report import print_error, say

# Each module defines `main(argv)`, which returns the exit status.
COMMANDS = {
    "doctor": "macgpu_doctor.command",
    "explain": "macgpu_doctor.explain.command",
    "install": "macgpu_doctor.install.command",
    "smoke": "macgpu_doctor.smoke.command",
}

BAD_USAGE = 2
INTERRUPTED = 130


def _dispatch(argv):
    # type: (list[str]) -> int
    first = to_text(argv[0]) if argv else "-"
    if first == "--version":
        say("macgpu-doctor, version " + __version__)
        return 0
    if first.startswith("-"):
        name, arguments = "doctor", argv
    elif first in COMMANDS:
        name, arguments = first, argv[1:]
    else:
        print_error(
            "There is no command '{}'.".format(first),
            "Use install, doctor, explain or smoke. To judge a facts file, put --facts before its name.",
        )
        return BAD_USAGE
    status = importlib.import_module(COMMANDS[name]).main(arguments)  # type: int
    return status


def main(argv=None):
    # type: (list[str] | None) -> int
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except MacgpuError as error:
        print_error(error.message, error.fix)
    except EnvironmentError as error:
        if error.errno == errno.EPIPE:
            # The reader has gone. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        elif error.filename:
            print_error("{}: {}".format(to_text(error.filename), to_text(error.strerror)))
        else:
            print_error(to_text(error.strerror or error))
    except KeyboardInterrupt:
        say("Interrupted.", err=True)
        return INTERRUPTED
    return 1
