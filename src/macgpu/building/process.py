"""Run a build program, log what it prints, and leave none of its processes behind."""

import contextlib
import os
import selectors
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import psutil

from macgpu_doctor.core.redaction import redact

_LONGEST_LINE = 1 << 20
_GRACE_SECONDS = 5


class Log:
    """A log file fed with a program's raw output. Whole lines are written, with credentials taken out."""

    def __init__(self, path: Path, on_line: Callable[[str], None]) -> None:
        self._path, self._on_line, self._rest = path, on_line, b""
        path.write_bytes(b"")

    def feed(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        with self._path.open("a", encoding="utf-8") as file:
            for line in lines:
                text = redact(line.decode(errors="replace"))
                file.write(text + "\n")
                self._on_line(text)
        if len(self._rest) > _LONGEST_LINE:
            self.end()

    def end(self) -> None:
        if self._rest:
            self.feed(b"\n")


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


def _end_tree(child: subprocess.Popen[bytes], known: set[psutil.Process]) -> None:
    """End the child's process group, and the descendants that left it. psutil guards against reused ids."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if child.returncode is None:
            known.update(_descendants(child.pid))
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)
        for process in known:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        psutil.wait_procs(known, timeout=0.5)


def run_logged(command: Sequence[str], cwd: Path, env: Mapping[str, str], log: Log) -> int:
    """Return the exit status. The program gets no input, so a prompt fails and does not hang."""
    child = subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert child.stdout
    known: set[psutil.Process] = set()
    try:
        with selectors.DefaultSelector() as selector:
            selector.register(child.stdout, selectors.EVENT_READ)
            while True:
                if selector.select(timeout=1):
                    if not (data := os.read(child.stdout.fileno(), 1 << 16)):
                        return child.wait()
                    log.feed(data)
                elif child.poll() is not None:  # A server that it started may still hold the pipe.
                    return child.returncode
                else:
                    known = {process for process in known if process.is_running()}
                    known.update(_descendants(child.pid))
    finally:
        impatient = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            _end_tree(child, known)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, impatient)
            child.stdout.close()
            log.end()
