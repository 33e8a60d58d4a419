"""Open a channel's file so that no link planted in the folder can lead anywhere else."""

import errno
import os
import stat
from pathlib import Path
from typing import BinaryIO

_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


def open_plain_file(root: Path, path: str) -> BinaryIO | None:
    """`path` under `root`; None if it is missing or not a plain file, or a step to it is a symbolic link."""
    descriptors: list[int] = []
    try:
        descriptors.append(os.open(root, os.O_RDONLY))
        for name in path.split("/"):
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # A named pipe must not hold us up.
            descriptors.append(os.open(name, flags, dir_fd=descriptors[-1]))
        if not stat.S_ISREG(os.fstat(descriptors[-1]).st_mode):
            return None
        return open(descriptors.pop(), "rb", buffering=0)
    except OSError as error:
        if error.errno in _NOT_THERE:
            return None
        raise
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
