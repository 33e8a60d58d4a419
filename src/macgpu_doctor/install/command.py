"""`install`, for the pyz, the conda package and `macgpu install`."""

from __future__ import absolute_import, unicode_literals

import argparse
import errno
import fcntl
import signal
import sys
from contextlib import contextmanager

from macgpu_doctor.command import load_facts
from macgpu_doctor.compat import TYPE_CHECKING, native, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk, places
from macgpu_doctor.install.connection import Request, connecting
from macgpu_doctor.install.installation import Installation, Wishes
from macgpu_doctor.install.terminal import Terminal
from macgpu_doctor.report import print_json

if TYPE_CHECKING:
    from typing import Iterator  # noqa: F401

_DESCRIPTION = """\
Install a GPU environment from a channel. It asks for your token, checks the Mac, offers the
environments that fit, installs one, and tries it on the GPU. Run it again to update.
"""
_EXAMPLES = """\
examples:
  python macgpu-doctor.pyz install https://conda.example.org/macgpu
  python macgpu-doctor.pyz install https://conda.example.org/macgpu --cert cert.pem
  python macgpu-doctor.pyz install /Volumes/USB/macgpu pytorch-cuda-10.0 --yes
"""


@contextmanager
def _alone():
    # type: () -> Iterator[None]
    """Two runs would share the downloads, and each would take the other's work for a killed run's."""
    disk.make_folder(places.own(""))
    with open(native(places.own("mutex")), "ab") as mutex:
        try:
            fcntl.flock(mutex, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except EnvironmentError as error:
            if error.errno != errno.EWOULDBLOCK:
                raise
            raise MacgpuError(
                "Another `install` is still running.", "Wait for it, and run the command again."
            )
        fcntl.fcntl(mutex, fcntl.F_SETFD, 0)  # A client that outlives this process keeps the mutex.
        yield


@contextmanager
def _process_state(as_json):
    # type: (bool) -> Iterator[None]
    """Closing the window undoes a change as Control-C does. With JSON, all else goes to standard error."""
    stdout = sys.stdout
    numbers = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    sys.stdout = sys.stderr if as_json else stdout
    try:
        yield
    finally:
        sys.stdout = stdout
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def run(request, wishes, takes_defaults, as_json):
    # type: (Request, Wishes, bool, bool) -> int
    """Returns the exit status."""
    facts = None if wishes.facts is None else load_facts(native(wishes.facts))
    terminal = Terminal(asks=not (takes_defaults or request.dry_run))
    with _process_state(as_json), connecting(request, terminal, prefers_stored=True) as connection:
        installation = Installation(wishes, facts, connection, terminal)
        if request.dry_run:
            succeeded = installation.run()
        else:
            with _alone():
                succeeded = installation.run()
    if as_json:
        print_json(installation.report())
    return 0 if succeeded else 1


def main(argv):
    # type: (list[str]) -> int
    parser = argparse.ArgumentParser(
        prog="macgpu-doctor install",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("address", metavar="ADDRESS", type=to_text, help="the channel's URL, or its folder")
    parser.add_argument("name", metavar="NAME", type=to_text, nargs="?", default="", help="the environment")
    for flag, value, meaning in (
        ("--prefix", "DIR", "install into this folder, and not among conda's other environments"),
        ("--cert", "FILE", "trust the channel owner's own certificate, now and in conda afterwards"),
        ("--user", "NAME", "your name on the server; `macgpu serve` does not need it"),
    ):
        parser.add_argument(flag, metavar=value, type=to_text, default="", help=meaning)
    parser.add_argument("--facts", metavar="FILE", type=to_text, help="judge saved facts, not this machine")
    parser.add_argument("--plain-http", action="store_true", help="allow an unencrypted http:// address")
    parser.add_argument("-y", "--yes", action="store_true", help="take the default answer to each question")
    parser.add_argument("--dry-run", action="store_true", help="show what would be done, and change nothing")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options, rest = parser.parse_known_args(argv)
    if (
        rest and not options.name and not to_text(rest[0]).startswith("-")
    ):  # argparse misses NAME after a flag.
        options.name = to_text(rest.pop(0))
    if rest:
        parser.parse_args(argv)  # It names the argument that is not known, and exits.
    request = Request(options.address, options.user, options.cert, options.plain_http, options.dry_run)
    wishes = Wishes(options.name, options.prefix, options.facts, options.dry_run)
    return run(request, wishes, options.yes, options.json)
