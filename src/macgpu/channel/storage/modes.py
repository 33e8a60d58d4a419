"""Permissions. Whoever may enter a channel's folder may read its public files, whatever a writer's umask."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def share(root: Path, path: Path) -> None:
    """Give a file or a folder the mode, group and owner of `root`, as far as we and the file system may."""
    top = root.stat()
    if path.is_dir():
        mode = stat.S_IRWXU | top.st_mode & 0o2775
    else:
        mode = 0o600 | (top.st_mode & 0o111) << 2 | top.st_mode & stat.S_IWGRP
    with suppress(OSError):
        os.chown(path, top.st_uid if os.geteuid() == 0 else -1, top.st_gid)
    with suppress(OSError):
        path.chmod(mode)


def make_folder(root: Path, folder: Path) -> None:
    """Make a folder of the channel, and those above it, unless it is there."""
    if not folder.is_dir():
        make_folder(root, folder.parent)
        folder.mkdir(exist_ok=True)
        share(root, folder)


def is_shared(root: Path, path: Path) -> bool:
    """False if someone may enter `root` and may not use `path`. A link or a missing file is not judged."""
    if path.is_symlink() or not path.exists():
        return True
    top, status = root.stat(), path.stat()
    bit = stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else stat.S_IROTH
    owner, group, others = (bool(status.st_mode & bit << shift) for shift in (6, 3, 0))
    return (
        (owner if status.st_uid == top.st_uid else group or others)
        and (not top.st_mode & stat.S_IXGRP or (group if status.st_gid == top.st_gid else others))
        and (not top.st_mode & stat.S_IXOTH or others)
    )
