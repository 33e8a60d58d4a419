"""kill -9 and a full disk, for commands outside tests/channel."""

import subprocess
import sys

from support.cli import REPOSITORY
from support.host import require_user_namespaces

_NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]


def may_mount():
    """What to put before a command so that it may mount a small disk. Skips the test where none may."""
    require_user_namespaces()
    return _NAMESPACE


def channels_left(fault, channel, *arguments):
    """The copy of `channel` that each run left, the one that succeeded last. See tests/channel/faults.py."""
    results = channel.with_name(f"{channel.name}-results")
    program = [
        *(may_mount() if fault == "fill" else []),
        sys.executable,
        REPOSITORY / "tests/channel/faults.py",
    ]
    subprocess.run([*program, fault, channel, results, *arguments], check=True)
    return [results / str(number) for number in range(len(list(results.glob("*.log"))))]
