"""Run a macgpu command under real faults. A program, so that it can fork and live in its own namespace.

    faults.py kill  TEMPLATE RESULTS ARGUMENT...   SIGKILL it after each operation that changes the folder
    faults.py copy  TEMPLATE RESULTS ARGUMENT...   in one run, copy what each of those kills would leave
    faults.py fill  TEMPLATE RESULTS ARGUMENT...   run it on a disk with 0, 1, ... free pages
    faults.py pause FUNCTION ARGUMENT...           SIGSTOP it before it first calls FUNCTION

The first three work on copies of the channel TEMPLATE, and leave them as RESULTS/NUMBER. The last of
these is from a run that succeeded.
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


def before(operations, act):
    """Call `act` before each of these operations on files."""

    def watch(frame, event, function):
        on_files = event == "c_call" and function.__name__ in operations
        if on_files and "importlib" not in frame.f_code.co_filename:
            act()

    sys.setprofile(watch)


def signal_at(wanted, number):
    """A function that sends this process a signal when it has been called `wanted` times before."""
    calls = itertools.count()
    return lambda: next(calls) == wanted and os.kill(os.getpid(), number)


def run_in_child(arguments, channel, log, prepare=lambda: None):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    output = os.open(log, os.O_WRONLY | os.O_CREAT)
    os.dup2(output, 1)
    os.dup2(output, 2)
    prepare()
    cli([*arguments, "--channel", str(channel)])


def at_each_state(channel, act):
    """Most operations only read, and a kill before one of those would leave nothing new."""
    states = []

    def act_if_changed():
        paths = (
            f"{folder}/{name}" for folder, *names in os.walk(channel) for name in itertools.chain(*names)
        )
        state = {path: ((each := os.lstat(path)).st_ino, each.st_size, each.st_mode) for path in paths}
        if states[-1:] != [state]:
            states.append(state)
            act()

    before(OPERATIONS, act_if_changed)


def kill(template, results, *arguments):
    warm_up(template, arguments)
    for step in itertools.count():
        channel = shutil.copytree(template, Path(results, str(step)))
        prepare = partial(at_each_state, channel, signal_at(step, signal.SIGKILL))
        status = run_in_child(arguments, channel, f"{channel}.log", prepare)
        if status != -signal.SIGKILL:
            return status


def copy(template, results, *arguments):
    """A killed process changes no more files, so it leaves the folder as it stood at that moment."""
    warm_up(template, arguments)
    channel = shutil.copytree(template, Path(results, "running"))

    def keep():
        shutil.copytree(channel, Path(results, str(len(list(Path(results).glob("[0-9]*"))))), symlinks=True)

    status = run_in_child(arguments, channel, f"{channel}.log", partial(at_each_state, channel, keep))
    keep()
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

    before({function}, signal_at(0, signal.SIGSTOP))
    cli(arguments)


if __name__ == "__main__":
    sys.exit({"kill": kill, "copy": copy, "fill": fill, "pause": pause}[sys.argv[1]](*sys.argv[2:]))
