"""How a freeze is shown: a bar for the downloads on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

from rich.filesize import decimal

from macgpu.commands.output import print_notice
from macgpu.freezing import Progress

SECONDS_BETWEEN_LINES = 15


class FreezeProgress(Progress):
    def notice(self, text: str) -> None:
        print_notice(text)

    @contextmanager
    def downloading(self, count: int, size: int) -> Iterator[Callable[[int], None]]:
        print_notice(f"Downloading {count} package{'s' * (count != 1)}, {decimal(size)}.")
        if not sys.stderr.isatty():
            yield _Lines(size).advance
            return
        from rich import progress
        from rich.console import Console

        columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=size)
            yield lambda more: bar.advance(task, more)


class _Lines:
    def __init__(self, size: int) -> None:
        self._size, self._done, self._last_line = size, 0, time.monotonic()
        self._lock = Lock()

    def advance(self, more: int) -> None:
        with self._lock:
            self._done += more
            if time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
                self._last_line = time.monotonic()
                print_notice(f"  {decimal(self._done)} of {decimal(self._size)}")
