"""kill -9 and a full disk, for commands outside tests/channel."""

import shutil
import subprocess
import sys

import pytest

from support.cli import REPOSITORY

_NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]


def may_mount():
    """What to put before a command so that it may mount a small disk. Skips the test where none may."""
    probe = [*_NAMESPACE, "mount", "-t", "tmpfs", "tmpfs", "/tmp"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs Linux's user namespaces, for a small disk")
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
