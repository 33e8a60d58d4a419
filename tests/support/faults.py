"""Run a command under kill -9 or on a full disk. tests/channel/faults.py does the work."""

import os
import subprocess
import sys

from support.cli import REPOSITORY
from support.host import require_user_namespaces

FAULTS = REPOSITORY / "tests/channel/faults.py"
_NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]


def may_mount():
    """What to put before a command so that it may mount a small disk. Skips the test where none may."""
    require_user_namespaces()
    return _NAMESPACE


def channels_left(fault, channel, *arguments, script=FAULTS, env=None):
    """(the copies of `channel` that the faults left, the one that a run with no fault left)"""
    results = channel.with_name(f"{channel.name}-{fault}")
    program = [*(may_mount() if fault == "fill" else []), sys.executable, script]
    subprocess.run([*program, fault, channel, results, *arguments], env=env, check=True)
    count = sum(name.isdecimal() for name in os.listdir(results))
    *failed, finished = (results / str(number) for number in range(count))
    return failed, finished
