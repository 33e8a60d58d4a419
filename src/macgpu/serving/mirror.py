"""Copy a channel's public files elsewhere, in an order that keeps the copy usable at every moment."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

from macgpu.channel import Channel, Entry, layout
from macgpu.channel.transaction import Notify
from macgpu.channel.verifying import index_faults, package_faults
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.serving.plain_files import open_plain_file
from macgpu.serving.rclone import Destination, Rclone

_VERIFY = "Run `macgpu verify`, and mend what it finds."

# What rclone calls a file until it is whole.
_PARTIAL = re.compile(r"(.+)\.\w{8}\.partial")


@dataclass(frozen=True)
class Mirror:
    """A copy that has been checked and is ready to be made. `new` are the packages that it lacks."""

    entries: Sequence[Entry]
    new: Sequence[Entry]
    extras: Sequence[str]
    _root: Path
    _snapshot: Path
    _rclone: Rclone
    _leftovers: Sequence[str]

    @property
    def holds_cudnn(self) -> bool:
        return any(entry.holds_cudnn for entry in self.entries)

    def copy(self) -> None:
        self._rclone.delete(self._leftovers)
        self._rclone.copy(self._root, [entry.path for entry in self.entries], "--immutable")
        # A server that has no checksums would pass over a changed file of the same size.
        self._rclone.copy(self._snapshot, [*self.extras, layout.CATALOG], "--ignore-times")
        self._rclone.copy(self._snapshot, [layout.PAGE, *layout.INDEXES], "--ignore-times")


@contextmanager
def prepare_mirror(channel: Channel, destination: Destination, notify: Notify) -> Iterator[Mirror]:
    """Check both ends, and change neither. A publish that comes after this is left for the next run."""
    channel.require()
    if destination.folder and destination.folder.is_relative_to(channel.root.resolve()):
        raise MacgpuError(f"{destination.shown} is inside the channel itself.", "Choose another folder.")
    with tempfile.TemporaryDirectory(prefix="macgpu-mirror-") as scratch:
        with channel.read_lock():
            catalog, public = channel.catalog(), set(channel.public_files())
            _refuse(index_faults(channel, catalog))
            for path in filterfalse(layout.is_package, public):
                Path(scratch, path).parent.mkdir(exist_ok=True)
                Path(scratch, path).write_bytes(_read(channel.root, path))
        rclone = Rclone(destination, notify)
        there = rclone.listing()
        _check_destination(destination, there, catalog.published())
        entries = [entry for entry in catalog.published() if entry.path in public]
        _refuse(package_faults(channel, entries))
        new = [entry for entry in entries if entry.path not in there]
        leftovers = [path for path in there if (cut := _PARTIAL.fullmatch(path)) and layout.is_public(cut[1])]
        yield Mirror(entries, new, sorted(catalog.extras), channel.root, Path(scratch), rclone, leftovers)


def _refuse(faults: Sequence[Finding]) -> None:
    """Damage must not reach a mirror, which may hold the only sound copy."""
    if faults:
        raise MacgpuError(f"Nothing was copied. {faults[0].subject}: {faults[0].message}", _VERIFY)


def _read(root: Path, path: str) -> bytes:
    file = open_plain_file(root, path)
    if file is None:
        raise MacgpuError(f"{root / path} is missing, or is not a plain file.", _VERIFY)
    with file:
        return file.read()


def _check_destination(destination: Destination, there: Mapping[str, int], entries: Sequence[Entry]) -> None:
    sizes = {entry.path: entry.size for entry in entries}
    for path in sorted(there):
        if path in layout.RIVAL_INDEXES or (layout.is_package(path) and path not in sizes):
            raise MacgpuError(
                f"{destination.shown} holds another channel, or a newer copy of this one: it has {path}.",
                "Choose an empty place, or delete what does not belong there.",
            )
        if sizes.get(path, there[path]) != there[path]:
            raise MacgpuError(
                f"{destination.shown} has other bytes under the name {path}.",
                "If that copy is damaged, delete it there, and run the command again.",
            )
    if layout.PAGE in there and layout.CATALOG not in there:
        raise MacgpuError(
            f"{destination.shown} has an {layout.PAGE} that is not a channel's, and it would be replaced.",
            "Choose an empty place, such as a folder named macgpu inside that one.",
        )
