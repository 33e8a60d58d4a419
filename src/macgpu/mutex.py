"""Let processes take turns. It is called a mutex because a "lock" in macgpu is a frozen environment."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def mutex(path: Path, on_wait: Callable[[], None] = lambda: None, *, shared: bool = False) -> Iterator[None]:
    """Hold the mutex of the file `path`. If another process has it, call `on_wait` and wait.

    The kernel lets go of it when the process ends, however it ends. A `shared` holder keeps out only
    the holders that are not shared. It needs no right to write, so the file must already exist.
    """
    if not shared:
        path.parent.mkdir(parents=True, exist_ok=True)
    flags, kind = (os.O_RDONLY, fcntl.LOCK_SH) if shared else (os.O_RDWR | os.O_CREAT, fcntl.LOCK_EX)
    descriptor = os.open(path, flags, 0o666)
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)
