"""Copy a channel's public files elsewhere, in an order that keeps the copy usable at every moment."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

from macgpu.channel import Channel, Entry, layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.indexes import encode_index
from macgpu.channel.storage.transaction import Notify
from macgpu.channel.upkeep.verifying import index_faults, package_faults, published_secrets
from macgpu.checksums import digest
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.mutex import mutex
from macgpu.serving.destinations import Destination
from macgpu.serving.mirror_checks import check_destination, other_bytes
from macgpu.serving.plain_files import open_plain_file
from macgpu.serving.rclone import Rclone, open_rclone
from macgpu.tools.environments import cache_folder

_VERIFY = "Run `macgpu verify`, and fix what it finds."

# What rclone calls a file until it is whole.
_PARTIAL = re.compile(r"(.+)\.\w{1,8}\.partial")


@dataclass(frozen=True)
class Mirror:
    """A copy that has been checked and is ready to be made. `new` are the packages that it lacks."""

    entries: Sequence[Entry]
    new: Sequence[Entry]
    compared_by_size: bool
    unyanked: Sequence[Entry]
    """The packages that are yanked at the destination, and that this copy offers again."""
    _root: Path
    _catalog: Catalog
    _files: Mapping[str, bytes]
    """All but the packages, as they were when the run began."""
    _destination: Destination
    _rclone: Rclone
    _leftovers: Sequence[str]
    _notify: Notify

    @property
    def holds_cudnn(self) -> bool:
        return any(entry.holds_cudnn for entry in self.entries)

    @property
    def holds_toolkit(self) -> bool:
        return any(entry.holds_toolkit for entry in self.entries)

    def copy(self) -> None:
        self._rclone.delete(self._leftovers)
        self._rclone.add(self._root, [entry.path for entry in self.new])
        with self._as_its_only_writer():
            # The packages may have taken hours, and rclone passes over a file that has gone.
            there, theirs = check_destination(self._destination, self._rclone, self._catalog)
            if lacking := [entry.path for entry in self.entries if entry.path not in there]:
                raise MacgpuError(
                    f"{lacking[0]} did not reach {self._destination.shown}, so its indexes were left alone.",
                    "Run the command again.",
                )
            dropped = {*theirs.extras, *theirs.lock_files()} - self._files.keys()
            self._rclone.delete(sorted(dropped & there.keys()))
            for files in filter(None, self._steps(theirs)):
                self._replace(files)

    def _steps(self, theirs: Catalog) -> Iterator[dict[str, bytes]]:
        """The catalog, the indexes, and then the locks and the page, which name what the indexes list."""

        def chosen(*paths: str) -> dict[str, bytes]:
            return {path: self._files[path] for path in paths if path in self._files}

        stamp = self._catalog.stamp
        # Until the old locks are replaced, the packages that they name stay listed, even if pruned since.
        still_named = {entry.path for lock in theirs.locks.values() for entry in theirs.members(lock)}
        frozen = self._catalog.frozen.values()
        kept = [
            replace(entry, pruned=False) for entry in frozen if entry.pruned and entry.path in still_named
        ]
        interim = {
            layout.index_path(subdir): encode_index(
                subdir, self._catalog.with_frozen(kept).all_packages(), stamp
            )
            for subdir in {entry.subdir for entry in kept}
        }
        yield chosen(*self._catalog.extras, layout.CATALOG)
        yield chosen(layout.CATALOG_COPY, *layout.FROZEN_INDEXES, *layout.INDEXES) | interim
        yield chosen(*self._catalog.lock_files(), layout.PAGE)
        yield chosen(*interim)

    def _replace(self, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory(prefix="macgpu-mirror-") as scratch:
            for path, data in files.items():
                Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, path).write_bytes(data)
            self._rclone.replace(Path(scratch), list(files))

    def _as_its_only_writer(self) -> AbstractContextManager[object]:
        """A folder may be a channel that is in use, as when a backup is restored."""
        folder = self._destination.folder
        if folder and (folder / layout.MUTEX).exists():
            return Channel(folder, self._notify).transaction()
        return nullcontext()


@contextmanager
def prepare_mirror(channel: Channel, destination: Destination, notify: Notify) -> Iterator[Mirror]:
    """Check both ends, and change neither. A publish that comes after this is left for the next run."""
    channel.require()
    if destination.folder and destination.folder.is_relative_to(channel.root.resolve()):
        raise MacgpuError(f"{destination.shown} is inside the channel itself.", "Choose another folder.")
    with _in_turn(destination, notify), open_rclone(destination, notify) as rclone:
        with channel.without_writers():
            catalog, public = channel.catalog(), set(channel.public_files())
            _refuse([*index_faults(channel, catalog), *published_secrets(channel, catalog)])
            files = {path: _read(channel.root, path) for path in filterfalse(layout.is_package, public)}
            files.setdefault(layout.CATALOG_COPY, files[layout.CATALOG])  # Formats 1 and 2 have one copy.
        entries = [entry for entry in catalog.all_packages() if entry.path in public]
        _refuse(package_faults(channel, entries))
        there, theirs = check_destination(destination, rclone, catalog)
        different, by_size = rclone.compare(
            channel.root, [each.path for each in entries if each.path in there]
        )
        if different:
            raise other_bytes(destination, different[0])
        new = [entry for entry in entries if entry.path not in there]
        leftovers = [path for path in there if (cut := _PARTIAL.fullmatch(path)) and layout.is_public(cut[1])]
        offered = {entry.path for entry in catalog.offered()}
        unyanked = [entry for entry in theirs.published() if entry.yanked and entry.path in offered]
        yield Mirror(
            entries,
            new,
            by_size,
            unyanked,
            channel.root,
            catalog,
            files,
            destination,
            rclone,
            leftovers,
            notify,
        )


@contextmanager
def _in_turn(destination: Destination, notify: Notify) -> Iterator[None]:
    """One user's runs to one place take turns. S3 and SFTP have no mutex that other machines would see."""
    name = digest(destination.remote.rstrip("/").encode(errors="replace"))[:16]
    waiting = f"Waiting for another mirror to {destination.shown}."
    with ExitStack() as stack:
        with suppress(OSError):  # An account may have no cache to write to.
            stack.enter_context(mutex(cache_folder() / "mirrors" / f"{name}.lock", lambda: notify(waiting)))
        yield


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
