"""Rebuild a catalog from what the indexes and the locks' files state, when no copy of it is current.

An older catalog, if there is one, supplies what they do not state, and never overrules them. A file is never
believed over a recorded hash. Whatever cannot be recovered gets a finding.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from macgpu.channel import layout
from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog, is_record
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.copies import Copies
from macgpu.channel.storage.entries import LOST_REASON, Entry
from macgpu.channel.storage.history import with_history
from macgpu.channel.storage.indexes import REMOVED_KEY, index_record, indexed_records
from macgpu.channel.storage.locks import Lock
from macgpu.channel.upkeep.lock_reading import StatedLock, stated_locks
from macgpu.checksums import checksums, file_digest
from macgpu.findings import Finding
from macgpu.formats.archives import ArchiveError
from macgpu.formats.conda_package import read_index

_PACKAGE = re.compile(r"(.+)-([^-]+)-([^-]+)")


def salvage(channel: Channel, copies: Copies, older: Catalog | None) -> tuple[Catalog, list[Finding]]:
    """Entries whose records come from an index are marked `from_index`, for a repair to audit again."""
    newer = copies.newer_indexes(older) if older else layout.ALL_SUBDIRS
    work = _Salvage(channel, older)
    for subdir in layout.ALL_SUBDIRS:
        work.take_index(subdir, is_newer=subdir in newer)
    work.take_locks()
    work.take_extras()
    catalog = work.catalog
    if older:
        catalog = with_history(catalog, older)
    if not catalog.micromamba:
        catalog = replace(catalog, micromamba=_micromamba(catalog))
    # It must include the indexes' stamps, in case the repair is interrupted before it has replaced them.
    stamps = dict.fromkeys(filter(None, (*catalog.ancestors, catalog.stamp, *copies.stamps.values())))
    return replace(catalog, checksum="", ancestors=tuple(stamps)), work.findings


def _micromamba(catalog: Catalog) -> str:
    """It is frozen although no lock names it."""
    unlocked = (catalog.frozen[path] for path in catalog.frozen.keys() - catalog.locked_paths())
    return max((each.path for each in unlocked if each.name == "micromamba" and not each.pruned), default="")


class _Salvage:
    def __init__(self, channel: Channel, older: Catalog | None) -> None:
        self._channel = channel
        self._has_older = older is not None
        self._locks = stated_locks(channel)
        self._md5s = {path: md5 for each in self._locks.values() if each for path, md5 in each.md5s.items()}
        self.catalog = older or Catalog()
        self.findings: list[Finding] = []
        if older:
            cause = "The catalog was older than the indexes, so it only filled in what they do not state."
            lost = "Any later smoke results, and any later wording of a reason, are lost."
        else:
            cause = "Both copies of the catalog were lost, so it was rebuilt from the indexes and the locks."
            lost = "Any smoke results are lost, and so is the history by which `mirror` compares two copies."
        fix = "If a mirror is up to date, mirror it to this folder. Otherwise record the smoke reports again."
        self._lose(layout.CATALOG, f"{cause} {lost}", fix)

    def _lose(self, subject: str, message: str, fix: str) -> None:
        self.findings.append(CODES.finding("history-lost", subject, message, fix))

    def take_index(self, subdir: str, *, is_newer: bool) -> None:
        try:
            document = json.loads(self._channel.read(layout.index_path(subdir)) or b"")
            records, removed = indexed_records(document), dict.fromkeys(map(str, document["removed"]))
            removed |= document["info"].get(REMOVED_KEY, {})
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            if (self._channel.root / subdir).is_dir():
                kept = (
                    "Its packages were taken from the older catalog."
                    if self._has_older
                    else "Only the packages that a lock names were taken back."
                )
                message = f"This index was lost too, with the yanks, patches and pruned names in it. {kept}"
                fix = "Publish each stray package that should be offered, and repeat any yanks and patches."
                self._lose(layout.index_path(subdir), message, fix)
            return
        if not is_newer:
            return
        names = filter(layout.is_package_name, dict.fromkeys([*records, *removed]))
        entries = (
            self._listed(f"{subdir}/{name}", records[name])
            if is_record(records.get(name))
            else self._removed(f"{subdir}/{name}", removed.get(name))
            for name in names
        )
        self.catalog = self.catalog.with_packages(entries)

    def _listed(self, path: str, record: dict[str, Any]) -> Entry:
        subdir, _, filename = path.rpartition("/")
        known = self.catalog.package(path)
        if layout.is_frozen(path):
            return Entry.from_record(filename, subdir, record)
        if known is None or known.sha256 != record["sha256"]:
            return Entry.from_record(filename, subdir, record, audit="failed", from_index=True)
        return replace(known, yank_reason=None, pruned=False).with_patches(known.patches_to(record))

    def _removed(self, path: str, record: Any) -> Entry:
        """A yanked or pruned file. An index of format 1 or 2 has no record for it."""
        known = self.catalog.package(path)
        if is_record(record):
            entry = replace(self._listed(path, record), audit=known.audit if known else "passed")
        else:
            entry = known or self._unrecorded(path)
        if layout.is_frozen(path):
            return replace(entry, pruned=True)
        reason = known.yank_reason if known else None
        if reason is None:
            message = "This package stays yanked, and its name stays taken, but the reason is lost."
            self._lose(path, message, f"Run `macgpu yank {entry.filename} --reason TEXT` to record it again.")
        is_gone = not (self._channel.root / path).is_file() and path not in self._md5s
        return replace(entry, yank_reason=reason or LOST_REASON, pruned=is_gone)

    def _unrecorded(self, path: str) -> Entry:
        entry = self._from_file(path)
        if path not in self._md5s:
            outcome = "the file was taken as it was found" if entry.sha256 else "only its name is known"
            message = f"The checksums and any patches of this removed package are lost, so {outcome}."
            self._lose(path, message, "A mirror's catalog may still have them.")
        return entry

    def _from_file(self, path: str) -> Entry:
        """For a package that no index describes. Only its name is kept if a lock has another hash for it."""
        file, md5 = self._channel.root / path, self._md5s.get(path, "")
        if file.is_file() and md5 in ("", (sums := checksums(file)).md5):
            with suppress(ArchiveError):
                record = index_record(read_index(file), size=sums.size, md5=sums.md5, sha256=sums.sha256)
                if is_record(record):
                    return Entry.from_record(file.name, path.rpartition("/")[0], record)
        return _name_only(path, md5)

    def take_locks(self) -> None:
        for name in sorted(self.catalog.locks):
            self._keep_whole_revisions(name)
        for name, stated in self._locks.items():
            if stated and self._agrees(stated):
                self._take_lock(name, stated.lock)
            else:
                kept = "The older catalog's revision replaces it." if name in self.catalog.locks else ""
                message = f"This lock could not be read back: its files are missing or damaged. {kept}"
                self._lose(layout.lock_path(name), message.strip(), f"Run `macgpu freeze {name}.yml`.")

    def _keep_whole_revisions(self, name: str) -> None:
        """A revision whose packages have been pruned was dropped after the older catalog was written."""
        whole = [
            lock
            for lock in self.catalog.revisions(name)
            if not any(entry.pruned for entry in self.catalog.members(lock))
        ]
        self.catalog = self.catalog.with_revisions(name, whole)
        if whole and name not in self._locks:
            message = "This lock's files were gone, so it was taken from the older catalog."
            self._lose(
                layout.lock_path(name), message, f"If you had dropped it, run `macgpu lock drop {name}`."
            )

    def _agrees(self, stated: StatedLock) -> bool:
        known = ((self.catalog.package(path), md5) for path, md5 in stated.md5s.items())
        return all(entry.md5 in (md5, "") for entry, md5 in known if entry)

    def _take_lock(self, name: str, lock: Lock) -> None:
        self.catalog = self.catalog.with_packages(self._unlisted(lock.packages))
        known = self.catalog.revisions(name)
        if not known or known[-1].revision < lock.revision:
            self.catalog = self.catalog.with_revisions(name, (*known, lock))
        else:  # Format 2 had no numbers, and a lock that was dropped and frozen again starts from 1.
            self.catalog = self.catalog.with_lock(name, lock)
        first, last = known[-1].revision + 1 if known else 1, lock.revision - 1
        if first <= last:
            numbers = f"Revision {first} is" if first == last else f"Revisions {first} to {last} are"
            message = f"{numbers} lost. The current revision, {lock.revision}, was kept."
            self._lose(layout.lock_path(name), message, "Their packages stay until the next `macgpu prune`.")

    def _unlisted(self, paths: Iterable[str]) -> Iterator[Entry]:
        """A lock's packages that no index has. One whose bytes cannot be proved is not offered."""
        for path in paths:
            if self.catalog.package(path) is None:
                entry = self._from_file(path)
                if not entry.sha256:
                    is_frozen = layout.is_frozen(path)
                    entry = replace(entry, pruned=is_frozen, yank_reason=None if is_frozen else LOST_REASON)
                    message = (
                        "This file is missing, or lacks the MD5 that a lock records, so it is not offered."
                    )
                    fix = (
                        "Freeze the lock again." if is_frozen else "Publish the original, and undo the yank."
                    )
                    self._lose(path, message, fix)
                yield entry

    def take_extras(self) -> None:
        root, extras = self._channel.root, dict(self.catalog.extras)
        generated = set(map(layout.lock_path, self._locks))
        for name, lock in self.catalog.locks.items():
            if self._channel.holds(path := layout.environment_path(name), lock.environment_file.encode()):
                extras[path] = file_digest(root / path)
        found = (f"{layout.ENVIRONMENTS}/{file.name}" for file in (root / layout.ENVIRONMENTS).glob("*.yml"))
        for path in sorted({layout.DOCTOR, *found} - generated - extras.keys()):
            if layout.is_extra(path) and (root / path).is_file() and not (root / path).is_symlink():
                extras[path] = file_digest(root / path)
                message = "The checksum of this file was lost, so the file was taken as it was found."
                self._lose(path, message, "Run `macgpu build` or `macgpu freeze` to write it again.")
        self.catalog = replace(self.catalog, extras=extras)


def _name_only(path: str, md5: str) -> Entry:
    subdir, _, filename = path.rpartition("/")
    match = _PACKAGE.fullmatch(stem := layout.stem_of(filename))
    name, version, build = match.groups() if match else (stem, "0", "0")
    record = {"build": build, "build_number": 0, "md5": md5, "name": name, "sha256": "", "size": 0}
    return Entry.from_record(
        filename, subdir, {**record, "subdir": subdir.rpartition("/")[2], "version": version}
    )
