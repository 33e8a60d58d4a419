"""Replace one file by one rename, so that a crash or a full disk leaves the old content or the new.

The new content goes to a draft beside the file. A draft has a fixed name and is locked while it is written,
so writers take turns, and the next one can tell the draft of a killed process and delete it.
"""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, *, mode: int | None = None, new_mode: int = 0o644) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` if the block ends without an error.

    A symbolic link is followed, and an old file's owner is kept. So is its mode, unless `mode` is given.
    A new file gets `new_mode`. An OSError of the writing names `path`.
    """
    target, draft = _target_and_draft(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _new_draft(draft) as file:
            try:
                yield file
                file.flush()
                os.fsync(file.fileno())
                if target.exists():
                    old = target.stat()
                    new_mode = stat.S_IMODE(old.st_mode)
                    with suppress(OSError):  # Not every user, disk or container may set an owner.
                        os.chown(draft, old.st_uid, old.st_gid)
                with suppress(PermissionError):  # A FAT disk has no modes.
                    draft.chmod(new_mode if mode is None else mode)
                draft.replace(target)
            except BaseException:
                draft.unlink(missing_ok=True)
                raise
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def write_atomically(path: Path, data: bytes, *, mode: int | None = None, new_mode: int = 0o644) -> None:
    with replacing(path, mode=mode, new_mode=new_mode) as file:
        file.write(data)


def _target_and_draft(path: Path) -> tuple[Path, Path]:
    target = Path(os.path.realpath(path))
    return target, target.with_name(f".{target.name.lstrip('.')}.macgpu-draft")


def _lock(file: BinaryIO, draft: Path) -> bool:
    """Wait for the file's lock. False if, by then, another process has renamed or deleted the file."""
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        return os.path.samestat(os.fstat(file.fileno()), draft.lstat())
    except FileNotFoundError:
        return False


def _private(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOFOLLOW, 0o600)


def _delete_abandoned(draft: Path) -> None:
    with suppress(FileNotFoundError), open(draft, "r+b", opener=_private) as file:
        if _lock(file, draft):
            draft.unlink()


@contextmanager
def _new_draft(draft: Path) -> Iterator[BinaryIO]:
    while True:
        try:
            file = open(draft, "xb", opener=_private)  # noqa: SIM115
        except FileExistsError:
            _delete_abandoned(draft)
            continue
        with file:
            if _lock(file, draft):
                yield file
                return
