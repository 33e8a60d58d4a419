"""Run pip or the solver in a new process that has their modules loaded already.

Loading them takes several times as long as a small job, and the tests have hundreds of such jobs.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    ["macgpu.tools.rattler_child", "pip._internal.commands.download", "pip._internal.commands.install"]
)


def _become(words, environment, streams):
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR), number)
    option, program, *arguments = words
    sys.argv = [option, *arguments]
    with open(0, encoding="utf-8") as sys.stdin:
        if option == "-m":
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            exec(program, {"__name__": "__main__"})


def run(command, input="", **_):
    """As `subprocess.run` with its output captured as text, for `python -c` and `python -m`."""
    python, *words = map(str, command)
    assert python == sys.executable and words[0] in ("-c", "-m"), command
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("stdin", "stdout", "stderr")]
        for path, text in zip(streams, (input, "", ""), strict=True):
            path.write_text(text, "utf-8")
        child = _SERVER.Process(target=_become, args=(words, dict(os.environ), streams))
        child.start()
        child.join()
        printed = (path.read_text("utf-8", "replace") for path in streams[1:])
        return subprocess.CompletedProcess(command, child.exitcode, *printed)
