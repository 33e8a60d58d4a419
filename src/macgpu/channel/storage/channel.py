"""Open a channel, read it, and change it as its one writer."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from macgpu.channel import layout
from macgpu.channel.page import render
from macgpu.channel.storage.catalog import Catalog, CatalogDamaged, decode_catalog
from macgpu.channel.storage.copies import Copies, index_stamps, read_file
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.history import with_history
from macgpu.channel.storage.indexes import encode_index
from macgpu.channel.storage.names import frozen_clashes
from macgpu.channel.storage.transaction import (
    Notify,
    Transaction,
    channel_mutex,
    finish_or_drop,
    is_disk_full,
    is_unfinished,
    quiet,
)
from macgpu.checksums import digest, has_digest
from macgpu.errors import MacgpuError

# Indexes to show, in turn, on the way to the final ones: each a subdir and the entries that it then has.
Steps = Iterable[tuple[str, Sequence[Entry]]]

_FORMAT_2_TITLE = b"<title>macgpu: a conda channel</title>"


class DiskFull(MacgpuError):
    def __init__(self, root: Path, error: OSError, state: str, fix: str = "") -> None:
        super().__init__(
            f"The disk that holds {root} is full ({error.strerror}). {state}",
            fix or "Free some disk space, for example with `macgpu prune`, then run the command again.",
        )


class Channel:
    """A channel's folder. Get one from `open_channel`. Every read sees the folder as it is then."""

    def __init__(self, root: Path, notify: Notify = quiet) -> None:
        self.root = root
        self.notify = notify
        self._decoded: tuple[bytes, Catalog] | None = None

    @property
    def private(self) -> Path:
        """The folder for what is never served or mirrored. A copy of a channel may not have it yet."""
        return self.root / layout.PRIVATE

    def exists(self) -> bool:
        """False for a folder that is missing or empty, which reads as a channel with nothing in it."""
        return (self.root / layout.CATALOG).exists() or not _is_empty(self.root)

    def require(self) -> None:
        """For the commands that have nothing to do in an empty channel."""
        if not self.exists():
            raise MacgpuError(f"There is no channel at {self.root}.", "Give its folder with --channel.")

    def read(self, path: str) -> bytes | None:
        """The bytes of one of the channel's files, or None if it is not there."""
        return read_file(self.root, path)

    def holds(self, path: str, data: bytes) -> bool:
        """Whether `path` is a plain file with these bytes. A link will not do: a server may not follow it."""
        return not (self.root / path).is_symlink() and self.read(path) == data

    def holds_package(self, entry: Entry) -> bool:
        file = self.root / entry.path
        return not file.is_symlink() and has_digest(file, entry.sha256)

    def catalog(self) -> Catalog:
        """Raises CatalogDamaged unless the first copy is sound and current."""
        if not self.exists():
            return Catalog()
        copies = Copies(self.root, self._decoded)
        catalog = copies.first()
        self._decoded = copies.decoded
        return catalog

    def entries(self) -> list[Entry]:
        """Every published package, yanked or not, in order of file name."""
        return self.catalog().published()

    def extras(self) -> list[str]:
        return sorted(self.catalog().extras)

    def public_files(self) -> list[str]:
        """What a mirror holds, in the order in which to copy it: packages first, indexes last."""
        catalog = self.catalog()
        packages = [  # A yanked file may have been deleted by hand.
            entry.path
            for entry in catalog.all_packages()
            if not entry.pruned and (not entry.yanked or (self.root / entry.path).exists())
        ]
        frozen = [*(layout.index_path(each) for each in catalog.frozen_subdirs()), *catalog.lock_files()]
        catalogs = layout.CATALOGS if catalog.stamp else [layout.CATALOG]
        return [*packages, *sorted(catalog.extras), *catalogs, *frozen, layout.PAGE, *layout.INDEXES]

    def finish_interrupted(self) -> None:
        """Finish a change that was interrupted after its point of no return, if there is one and we may."""
        if is_unfinished(self.root):
            self._recover()

    def _recover(self) -> None:
        if all(os.access(self.root / path, os.W_OK) for path in (layout.STAGING, layout.MUTEX)):
            with self.transaction():
                pass

    @contextmanager
    def without_writers(self, *, recover: bool = True) -> Iterator[None]:
        """Keep writers out, so that the catalog, the indexes and the page that are read belong together.

        With `recover`, first finish or clear away what an interrupted writer left, if we may.
        """
        if recover:
            self._recover()
        with channel_mutex(self.root, self.notify, shared=True):
            yield

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Be the one writer. What has not been committed when the block ends is dropped."""
        change = Transaction(self.root)
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with channel_mutex(self.root, self.notify):
                finish_or_drop(self.root)
                try:
                    yield change
                finally:
                    finish_or_drop(self.root)
        except OSError as error:
            if not is_disk_full(error):
                raise
            state = (
                "The next run will finish the change." if change.is_committed else "The channel is unchanged."
            )
            raise DiskFull(self.root, error, state) from error

    def save(self, change: Transaction, catalog: Catalog, steps: Steps = ()) -> list[str]:
        """Commit `change` and, after it, the `updates` for `catalog`. Return the paths of those."""
        if not self.exists() and catalog != Catalog():
            # To a reader, packages with no catalog beside them are a damaged channel.
            empty = dict(self.updates(Catalog()))
            change.write_first(empty.items())
            catalog = replace(catalog, checksum=decode_catalog(empty[layout.CATALOG], self.root).checksum)
        paths = []
        for path, data in self.updates(catalog, steps, change):
            change.write(path, data)
            paths.append(path)
        change.commit()
        return paths

    def updates(
        self, catalog: Catalog, steps: Steps = (), change: Transaction | None = None
    ) -> Iterator[tuple[str, bytes]]:
        """The files to write, in order, for the folder to agree with `catalog`. The indexes come last."""
        with suppress(CatalogDamaged):  # Only a repair comes here with no current catalog.
            before = self.catalog()
            for clash in frozen_clashes(before, catalog.frozen.values()):
                raise MacgpuError(f"{clash.subject} [{clash.code}]: {clash.message}", clash.fix)
            catalog = with_history(catalog, before)
        published = catalog.published()
        page = render(catalog, dict(self._extras(catalog, change))).encode(errors="replace")
        catalog, encoded = replace(catalog, page=digest(page)).seal()
        self._decoded = encoded, catalog  # Spares the next reader from decoding what we have just encoded.
        files = dict.fromkeys(layout.CATALOGS, encoded)
        for subdir in catalog.frozen_subdirs():
            files[layout.index_path(subdir)] = encode_index(subdir, catalog.all_packages(), catalog.stamp)
        for path, data in {**files, **catalog.lock_files(), layout.PAGE: page}.items():
            if not self.holds(path, data):
                yield path, data

        shown: dict[str, bytes] = {}
        for subdir, entries in chain(steps, ((subdir, published) for subdir in layout.SUBDIRS)):
            path, index = layout.index_path(subdir), encode_index(subdir, entries, catalog.stamp)
            is_in_place = shown[path] == index if path in shown else self.holds(path, index)
            if not is_in_place:
                shown[path] = index
                yield path, index

    def _extras(self, catalog: Catalog, change: Transaction | None) -> Iterator[tuple[str, bytes]]:
        """As they will be after `change`. One that is lost or altered is left out."""
        for path, sha256 in catalog.extras.items():
            with suppress(PermissionError):
                data = (change and change.staged(path)) or self.read(path) or b""
                if digest(data) == sha256:
                    yield path, data


def open_channel(path: Path, *, create: bool = False, notify: Notify = quiet) -> Channel:
    """The channel at `path`. A folder that holds something else, or a newer format, is refused.

    With `create`, a missing or empty folder becomes a channel, and an interrupted change is finished.
    Without it nothing is written, and such a folder reads as an empty channel: see `Channel.exists`.
    """
    channel = Channel(Path(os.path.expanduser(path)).absolute(), notify)
    root = channel.root
    if root.exists() and not root.is_dir():
        raise MacgpuError(f"{root} is a file, not a channel's folder.", "Give --channel a folder.")
    exists = channel.exists()
    if exists and not was_made_by_macgpu(root):
        raise _not_a_channel(root)
    with suppress(CatalogDamaged):  # Whoever needs the catalog will hear of it; a repair can restore it.
        channel.catalog()
    if create and (not exists or is_unfinished(root)):
        with channel.transaction() as change:
            channel.save(change, channel.catalog())
    return channel


def was_made_by_macgpu(root: Path) -> bool:
    """Whether a folder is a channel, even one that has lost its catalog. A mirror has no private folder."""
    return (
        any((root / path).exists() for path in (*layout.CATALOGS, layout.MUTEX))
        or bool(index_stamps(root))
        or _FORMAT_2_TITLE in (read_file(root, layout.PAGE, 4096) or b"")
    )


def _is_empty(root: Path, folder: str = "") -> bool:
    """Whether a folder holds only litter, a README, and what the first steps of making a channel leave."""
    return all(
        path in (layout.PRIVATE, layout.README)
        or (path in layout.FOLDERS and (root / path).is_dir() and _is_empty(root, f"{path}/"))
        for path in (folder + name for name in _names(root / folder))
    )


def _names(folder: Path) -> list[str]:
    return [name for name in os.listdir(folder) if not layout.is_litter(name)] if folder.exists() else []


def _not_a_channel(root: Path) -> MacgpuError:
    if (root.parent / layout.CATALOG).exists():
        fix = f"Did you mean --channel {root.parent}?"
    elif (root / "channel" / layout.CATALOG).exists():
        fix = f"Did you mean --channel {root / 'channel'}?"
    elif any((root / index).exists() for index in layout.INDEXES):
        fix = "To take over the packages of another tool's channel, publish them into a new folder."
    else:
        fix = "Give --channel an existing channel, an empty folder or a new one."
    return MacgpuError(f"{root} is not empty, and is not a macgpu channel: it has no {layout.CATALOG}.", fix)
