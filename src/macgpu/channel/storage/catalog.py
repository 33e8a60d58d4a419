"""macgpu-channel.json, which lists all that the channel holds. The indexes, the locks' files and the page
are made from it. See docs/internals/channel-format.md.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from macgpu.channel import layout
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.fields import (
    list_of,
    mapping_of,
    number,
    read_row,
    stored,
    text,
    texts,
    write_row,
)
from macgpu.channel.storage.locks import Lock, format_2_lock_files, lock_files
from macgpu.checksums import digest
from macgpu.errors import MacgpuError

FORMAT_VERSION = 3

_STAMP_LENGTH = 12
_SEAL = re.compile(rb'\{"version":(\d+),"checksum":"([0-9a-f]{64})",')
_RECORD = {"name": str, "version": str, "build": str, "build_number": int, "size": int, "sha256": str}

_compact = partial(json.dumps, separators=(",", ":"))


class CatalogDamaged(MacgpuError):
    def __init__(self, root: Path, cause: str) -> None:
        super().__init__(
            f"The channel's catalog, {root / layout.CATALOG}, {cause}.",
            "Run `macgpu verify --repair`, which restores the catalog from its second copy if it can.",
        )


def is_record(record: Any) -> bool:
    """Whether an Entry can be made of a stored record."""
    return (
        isinstance(record, dict)
        and all(map(isinstance, map(record.get, _RECORD), _RECORD.values()))
        and isinstance(depends := record.get("depends", []), list)
        and isinstance(constrains := record.get("constrains", []), list)
        and all(isinstance(spec, str) for spec in depends + constrains)
    )


def _read_entries(subdirs: tuple[str, ...], rows: Mapping[str, Any]) -> dict[str, Entry]:
    entries = {}
    for path, row in rows.items():
        subdir, _, filename = path.rpartition("/")
        if not (subdir in subdirs and layout.is_package_name(filename) and is_record(row["record"])):
            raise ValueError(f"the entry of {path} is not valid")
        entry = Entry.from_record(filename, subdir, row["record"], **read_row(Entry, row))
        entries[path] = entry.with_patches(entry.patches) if entry.patches else entry
    return entries


@dataclass(frozen=True)
class Catalog:
    entries: Mapping[str, Entry] = stored({}, partial(_read_entries, layout.SUBDIRS))
    """The channel's own packages, by file name. They are stored under `packages`, by path."""
    extras: Mapping[str, str] = stored({}, mapping_of(text))
    """The sha256 of each extra, by its path."""
    page: str = stored("", text)
    """The sha256 of the page."""
    frozen: Mapping[str, Entry] = stored({}, partial(_read_entries, layout.FROZEN_SUBDIRS))
    """The third-party packages, by path."""
    locks: Mapping[str, Lock] = stored({}, mapping_of(Lock.read))
    """The current revision of each lock, by the stem of its environment file."""
    micromamba: str = stored("", text)
    """The path of the frozen micromamba, which is kept although no lock names it."""
    history: Mapping[str, tuple[str, ...]] = stored({}, mapping_of(texts))
    """See history.py."""
    earlier: Mapping[str, tuple[Lock, ...]] = stored({}, mapping_of(list_of(Lock.read)))
    """The other revisions of each lock that has some, oldest first."""
    version: int = stored(FORMAT_VERSION, number, compare=False)
    """The format in which it was read."""
    checksum: str = stored("", text, compare=False)
    """The sha256 of the version and of all that follows the checksum in the file. Empty before format 3."""
    ancestors: tuple[str, ...] = stored((), texts, compare=False)
    """The stamp of each catalog that this one grew out of, oldest first."""

    @property
    def stamp(self) -> str:
        """What the indexes that are made from this catalog call it."""
        return self.checksum[:_STAMP_LENGTH]

    def includes(self, stamp: str) -> bool:
        """Whether this is the catalog that a stamp names, or a later state of it."""
        return stamp == self.stamp or stamp in self.ancestors

    def published(self) -> list[Entry]:
        """Every package, yanked or not, in order of file name."""
        return [self.entries[filename] for filename in sorted(self.entries)]

    def offered(self) -> list[Entry]:
        """What a solver can choose from."""
        return [entry for entry in self.published() if not entry.yanked]

    def with_entries(self, entries: Iterable[Entry]) -> "Catalog":
        return replace(self, entries={**self.entries, **{entry.filename: entry for entry in entries}})

    def with_frozen(self, entries: Iterable[Entry]) -> "Catalog":
        return replace(self, frozen={**self.frozen, **{entry.path: entry for entry in entries}})

    def with_packages(self, entries: Iterable[Entry]) -> "Catalog":
        """For entries of which some may be frozen."""
        entries = list(entries)
        frozen = (entry for entry in entries if layout.is_frozen(entry.path))
        return self.with_frozen(frozen).with_entries(e for e in entries if not layout.is_frozen(e.path))

    def all_packages(self) -> list[Entry]:
        """The frozen ones, then the channel's own. Those that are yanked or pruned are among them."""
        return [*(self.frozen[path] for path in sorted(self.frozen)), *self.published()]

    def package(self, path: str) -> Entry | None:
        entry = self.frozen.get(path) or self.entries.get(path.partition("/")[2])
        return entry if entry and entry.path == path else None

    def members(self, lock: Lock) -> list[Entry]:
        return [self.frozen.get(path) or self.entries[path.partition("/")[2]] for path in lock.packages]

    def revisions(self, name: str) -> tuple[Lock, ...]:
        """Oldest first, so the last is the current one. Empty if there is no such lock."""
        return (*self.earlier.get(name, ()), self.locks[name]) if name in self.locks else ()

    def with_revisions(self, name: str, revisions: Iterable[Lock]) -> "Catalog":
        """Give a lock exactly these revisions, oldest first. With none, the lock is gone."""
        revisions = tuple(revisions)
        locks = {key: lock for key, lock in self.locks.items() if key != name}
        earlier = {key: kept for key, kept in self.earlier.items() if key != name}
        if revisions:
            locks[name] = revisions[-1]
        if revisions[:-1]:
            earlier[name] = revisions[:-1]
        return replace(self, locks=locks, earlier=earlier)

    def with_lock(self, name: str, lock: Lock) -> "Catalog":
        """Make `lock` the next revision of `name`, unless it is the same as the current one."""
        current, lock = self.locks.get(name), replace(lock, request=json.loads(json.dumps(lock.request)))
        if lock == current:
            return self
        numbered = replace(lock, revision=current.revision + 1 if current else 1)
        return self.with_revisions(name, (*self.revisions(name), numbered))

    def locked_paths(self) -> set[str]:
        """The packages that some revision of some lock names."""
        return set().union(*(lock.packages for name in self.locks for lock in self.revisions(name)))

    def frozen_subdirs(self) -> tuple[str, ...]:
        """Those that have an index: none until something is frozen. A lock names them even if empty."""
        return layout.FROZEN_SUBDIRS if self.frozen or self.locks else ()

    def lock_files(self) -> dict[str, bytes]:
        write = lock_files if self.version > 2 else format_2_lock_files
        files: dict[str, bytes] = {}
        for name, lock in sorted(self.locks.items()):
            files |= write(name, lock, self.members(lock))
        return files

    def seal(self) -> tuple["Catalog", bytes]:
        """The catalog as it is to be stored, and its file. If it has changed, it gets a new stamp."""
        content = _compact(self._document())[1:].encode() + b"\n"

        def body(ancestors: tuple[str, ...]) -> bytes:
            return f'"ancestors":{_compact(ancestors)},'.encode() + content

        sealed = replace(self, version=FORMAT_VERSION)
        if _checksum(body(self.ancestors)) != self.checksum:
            ancestors = (*self.ancestors, self.stamp) if self.stamp else self.ancestors
            sealed = replace(sealed, ancestors=ancestors, checksum=_checksum(body(ancestors)))
        head = f'{{"version":{FORMAT_VERSION},"checksum":"{sealed.checksum}",'
        return sealed, head.encode() + body(sealed.ancestors)

    def _document(self) -> dict[str, Any]:
        return {
            "page": self.page,
            "extras": dict(sorted(self.extras.items())),
            "packages": {entry.path: _row(entry) for entry in self.published()},
            "frozen": {path: _row(entry) for path, entry in sorted(self.frozen.items())},
            "locks": {name: write_row(lock) for name, lock in sorted(self.locks.items())},
            "earlier": {name: list(map(write_row, locks)) for name, locks in sorted(self.earlier.items())},
            "micromamba": self.micromamba,
            "history": dict(sorted(self.history.items())),
        }


def _row(entry: Entry) -> dict[str, Any]:
    row = write_row(entry, only_sparse=layout.is_frozen(entry.subdir))
    row["record"] = entry.unpatched_record or entry.record
    return row


def _checksum(body: bytes, version: bytes = b"%d" % FORMAT_VERSION) -> str:
    return digest(version + body)


def is_sealed(data: bytes) -> bool | None:
    """Whether a catalog's file still matches its checksum. None if it does not start with one."""
    match = _SEAL.match(data)
    return _checksum(data[match.end() :], match[1]) == match[2].decode() if match else None


def decode_catalog(data: bytes, root: Path) -> Catalog:
    """Raises CatalogDamaged, or a plain MacgpuError for a newer format."""
    try:
        document = json.loads(data)
        if (version := document["version"]) > FORMAT_VERSION:
            raise MacgpuError(
                f"{root} is a channel of format {version}, and this macgpu knows format {FORMAT_VERSION}.",
                "Upgrade macgpu.",
            )
        found = read_row(Catalog, {**document, "entries": document["packages"]})
        found["entries"] = {entry.filename: entry for entry in found["entries"].values()}
        catalog = Catalog(**found)
        _check_references(catalog)
        return catalog
    except KeyError as error:
        raise CatalogDamaged(root, f"is damaged: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise CatalogDamaged(root, f"is damaged: {error}") from None


def _check_references(catalog: Catalog) -> None:
    if not all(map(layout.is_extra, catalog.extras)):
        raise ValueError("an extra has a path that no extra can have")
    if not all(layout.is_public(layout.lock_path(name)) for name in catalog.locks):
        raise ValueError("a lock has a name that no lock can have")
    for name in catalog.earlier.keys() - catalog.locks.keys():
        raise KeyError(name)
    for path in catalog.locked_paths() | {catalog.micromamba}:
        if path and not catalog.package(path):
            raise KeyError(path)
