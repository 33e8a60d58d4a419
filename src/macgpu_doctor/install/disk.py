"""Files by paths that are text, on any Python and in any locale."""

from __future__ import absolute_import, unicode_literals

import hashlib
import os
import shutil
import stat
import tempfile
from contextlib import contextmanager

from macgpu_doctor.compat import TYPE_CHECKING, native, to_text
from macgpu_doctor.core.errors import MacgpuError

if TYPE_CHECKING:
    from typing import Iterator  # noqa: F401


def variable(name):
    # type: (str) -> str
    return to_text(os.environ.get(native(name), ""))


def absolute(path):
    # type: (str) -> str
    """Also expands `~`, which the shell leaves alone inside quotes."""
    return to_text(os.path.abspath(os.path.expanduser(native(path))))


def real(path):
    # type: (str) -> str
    return to_text(os.path.realpath(native(absolute(path))))


def exists(path):
    # type: (str) -> bool
    return os.path.lexists(native(path))


def is_file(path):
    # type: (str) -> bool
    return os.path.isfile(native(path))


def is_folder(path):
    # type: (str) -> bool
    return os.path.isdir(native(path))


def names(folder):
    # type: (str) -> list[str]
    return sorted(map(to_text, os.listdir(native(folder)))) if is_folder(folder) else []


def size(path):
    # type: (str) -> int
    return os.path.getsize(native(path)) if is_file(path) else 0


def mode(path):
    # type: (str) -> int
    return stat.S_IMODE(os.stat(native(path)).st_mode)


def read(path):
    # type: (str) -> bytes
    """Nothing, if there is no such file."""
    if not is_file(path):
        return b""
    with open(native(path), "rb") as file:
        return file.read()


def sha256(path):
    # type: (str) -> str
    digest = hashlib.sha256()
    with open(native(path), "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return to_text(digest.hexdigest())


def make_folder(folder):
    # type: (str) -> None
    if not is_folder(folder):
        os.makedirs(native(folder))


def rename(source, target):
    # type: (str, str) -> None
    os.rename(native(source), native(target))


def remove(path):
    # type: (str) -> None
    """A file, a link or a whole folder, if it is there."""
    if is_folder(path) and not os.path.islink(native(path)):
        shutil.rmtree(native(path))
    elif exists(path):
        os.remove(native(path))


def link(link_path, target):
    # type: (str, str) -> None
    """Make a symbolic link, in place of any earlier one."""
    make_folder(os.path.dirname(link_path))
    if os.path.islink(native(link_path)):
        remove(link_path)
    os.symlink(native(target), native(link_path))


def unused_name(path):
    # type: (str) -> str
    """`path`, or else the first of `path`-2, `path`-3... that does not exist."""
    candidate, number = path, 1
    while exists(candidate):
        number += 1
        candidate = "{}-{}".format(path, number)
    return candidate


def draft_of(path):
    # type: (str) -> str
    """The name is fixed, so that the next run can delete what a killed one left."""
    folder, name = os.path.split(real(path))
    return "{}/.{}.macgpu-draft".format(folder, name.lstrip("."))


def write(path, data, new_mode=None, durable=True):
    # type: (str, bytes, int | None, bool) -> None
    """Replace a file by one rename. A symbolic link is followed, and the old mode is the default."""
    target, draft = real(path), draft_of(path)
    make_folder(os.path.dirname(target))
    remove(draft)
    try:
        with os.fdopen(os.open(native(draft), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if exists(target) and os.geteuid() == 0:
            old = os.stat(native(target))
            os.chown(native(draft), old.st_uid, old.st_gid)
        os.chmod(native(draft), new_mode or (mode(target) if exists(target) else 0o644))
        rename(draft, target)
    finally:
        remove(draft)


def check_writable(path, fix="Check the owner and the permissions of the file and of its folder."):
    # type: (str, str) -> None
    """Refuse before anything is changed, so that several files are written together or not at all."""
    target = real(path)
    folder = os.path.dirname(target)
    while not exists(folder):
        folder = os.path.dirname(folder)
    existing = [each for each in (folder, target) if exists(each)]
    if not is_folder(folder) or not all(os.access(native(each), os.W_OK) for each in existing):
        raise MacgpuError("{} cannot be written.".format(path), fix)


@contextmanager
def scratch(parent=None):
    # type: (str | None) -> Iterator[str]
    folder = real(to_text(tempfile.mkdtemp(prefix=native("macgpu-"), dir=parent and native(parent))))
    try:
        yield folder
    finally:
        remove(folder)
