"""Run a macgpu command under real faults. A program, so that it can fork and live in its own namespace.

    faults.py kill  TEMPLATE RESULTS ARGUMENT...   SIGKILL it after each operation that changes the folder
    faults.py fill  TEMPLATE RESULTS ARGUMENT...   run it on a disk with 0, 1, ... free pages
    faults.py pause FUNCTION ARGUMENT...           SIGSTOP it before it first calls FUNCTION

`kill` and `fill` give each run its own copy of the channel TEMPLATE, leave it as RESULTS/NUMBER, and end
with the first run that succeeds.
"""

import gc
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from click.testing import CliRunner

from macgpu.cli import cli

OPERATIONS = {"open", "write", "fsync", "replace", "rename", "mkdir", "unlink", "rmdir", "flock"}
PAGE = 4096


def warm_up(template, arguments):
    """Import the modules and compile the page's template once, and not in every child."""
    with tempfile.TemporaryDirectory() as scratch:
        channel = shutil.copytree(template, Path(scratch, "channel"))
        CliRunner().invoke(cli, [*arguments, "--channel", str(channel)])
    gc.freeze()  # Or the collector would make each child copy all of this process's memory.


def signal_before(operations, is_due, number):
    def watch(frame, event, function):
        on_files = event == "c_call" and function.__name__ in operations
        if on_files and "importlib" not in frame.f_code.co_filename and is_due():
            os.kill(os.getpid(), number)

    sys.setprofile(watch)


def run_in_child(arguments, channel, log, prepare=lambda: None):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    output = os.open(log, os.O_WRONLY | os.O_CREAT)
    os.dup2(output, 1)
    os.dup2(output, 2)
    prepare()
    cli([*arguments, "--channel", str(channel)])


def kill_after_changes(channel, count):
    """Most operations only read, and a kill before one of those would leave nothing new."""
    states = []

    def is_due():
        paths = (
            f"{folder}/{name}" for folder, *names in os.walk(channel) for name in itertools.chain(*names)
        )
        state = {path: ((each := os.lstat(path)).st_ino, each.st_size, each.st_mode) for path in paths}
        if states[-1:] != [state]:
            states.append(state)
        return len(states) > count

    signal_before(OPERATIONS, is_due, signal.SIGKILL)


def kill(template, results, *arguments):
    warm_up(template, arguments)
    for step in itertools.count():
        channel = shutil.copytree(template, Path(results, str(step)))
        status = run_in_child(
            arguments, channel, f"{channel}.log", partial(kill_after_changes, channel, step)
        )
        if status != -signal.SIGKILL:
            return status


def fill(template, results, *arguments):
    warm_up(template, arguments)
    disk = Path(results, "disk")
    disk.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], check=True)
    for pages in range(100):
        channel = shutil.copytree(template, disk / "channel")
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - pages * PAGE))
        status = run_in_child(arguments, channel, Path(results, f"{pages}.log"))
        shutil.move(channel, Path(results, str(pages)))
        (disk / "ballast").unlink()
        if status != 1:
            return status
    return 1


def pause(function, *arguments):
    import macgpu.channel  # noqa: F401  An import may call FUNCTION too.

    calls = itertools.count()
    signal_before({function}, lambda: next(calls) == 0, signal.SIGSTOP)
    cli(arguments)


if __name__ == "__main__":
    sys.exit({"kill": kill, "fill": fill, "pause": pause}[sys.argv[1]](*sys.argv[2:]))
