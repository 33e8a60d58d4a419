"""A change to one of the user's files. All are worked out before any is made, so a dry run can show them."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401

PRIVATE = 0o600
_LARGEST = 1024 * 1024

# `action` follows "Would" in a dry run, and `done` reports it. Each has {} for the path.
Wording = NamedTuple("Wording", [("action", str), ("done", str)])
# `mode` is None to keep the file's own.
Edit = NamedTuple("Edit", [("path", str), ("data", bytes), ("wording", Wording), ("mode", "int | None")])


def storing(what):
    # type: (str) -> Wording
    return Wording("store " + what + " in {}", "Stored " + what + " in {}")


def read_settings(path):
    # type: (str) -> bytes
    if disk.exists(disk.real(path)) and (not disk.is_file(path) or disk.size(path) > _LARGEST):
        raise MacgpuError(
            "{} is not a plain file of at most 1 MiB.".format(path),
            "Check that path, and the variables CONDARC and NETRC.",
        )
    return disk.read(path)


def needed(path, data, wording, mode=None):
    # type: (str, bytes, Wording, int | None) -> list[Edit]
    """The edit, unless the file is like that already."""
    if disk.is_file(path) and disk.read(path) == data and mode in (None, disk.mode(path)):
        return []
    disk.check_writable(path)
    return [Edit(path, data, wording, mode)]


def save(edits):
    # type: (Sequence[Edit]) -> None
    for edit in edits:
        disk.write(edit.path, edit.data, edit.mode)
