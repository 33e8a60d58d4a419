"""Rebuild the catalog, the indexes and the page from the packages.

A repair accepts no altered file: one whose bytes differ from what the catalog or an index says keeps its
old record, so that clients go on rejecting it. No package is changed, moved or deleted.
"""

import json
import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from macgpu.channel import layout
from macgpu.channel.auditing import audit_packages
from macgpu.channel.catalog import Catalog, CatalogDamaged, is_record
from macgpu.channel.checksums import checksums, file_digest
from macgpu.channel.codes import CODES
from macgpu.channel.entries import Entry
from macgpu.channel.folder import Channel
from macgpu.channel.indexes import indexed_records
from macgpu.channel.modes import share
from macgpu.channel.transaction import Transaction
from macgpu.channel.verifying import closed_paths
from macgpu.findings import Finding

LOST_REASON = "The reason was lost with the channel's catalog."


@dataclass
class _Recovered:
    """What is still known of the channel. `without_checksum` holds paths, by file name."""

    catalog: Catalog
    without_checksum: dict[str, str] = field(default_factory=dict)
    yanked: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)


def repair(channel: Channel, dry_run: bool = False) -> list[Finding]:
    """Return a note for each file that was rewritten, and a warning for what could not be recovered."""
    if not channel.exists():
        return []
    with nullcontext() if dry_run else channel.transaction() as change:
        try:
            recovered = _Recovered(channel.catalog())
        except CatalogDamaged:
            recovered = _salvage(channel)
            _keep_damaged_catalog(channel, change)
        closed = []
        for path in closed_paths(channel, recovered.catalog):  # One by one: a folder hides its files' modes.
            closed.append(path)
            if change:
                share(channel.root, channel.root / path)
        catalog = _reread(channel, recovered)
        if change:
            rewritten = channel.save(change, catalog)
        else:
            rewritten = [path for path, _ in channel.updates(catalog)]
    was = "would be" if dry_run else "was"
    return [
        *(CODES.finding("permissions-reset", path, f"It {was} made readable.") for path in closed),
        *(CODES.finding("rebuilt", path, f"It {was} rebuilt.") for path in rewritten),
        *recovered.findings,
    ]


def _keep_damaged_catalog(channel: Channel, change: Transaction | None) -> None:
    """The reasons for yanks may still be legible in it."""
    if change and (data := channel.read(layout.CATALOG)):
        (channel.root / layout.DAMAGED_CATALOG).write_bytes(data)


def _files(channel: Channel, folder: str) -> Iterator[str]:
    if (channel.root / folder).is_dir():
        for name in sorted(os.listdir(channel.root / folder)):
            if (channel.root / folder / name).is_file():
                yield f"{folder}/{name}".removeprefix("./")


def _salvage(channel: Channel) -> _Recovered:
    """Without a catalog, the indexes say what was published and yanked. Without those, the files do."""
    paths = [*_files(channel, "."), *_files(channel, layout.ENVIRONMENTS)]
    extras = {path: file_digest(channel.root / path) for path in filter(layout.is_extra, paths)}
    recovered = _Recovered(Catalog(extras=extras))
    for subdir, index in zip(layout.SUBDIRS, layout.INDEXES, strict=True):
        present = {
            path.partition("/")[2]: path for path in _files(channel, subdir) if layout.is_package(path)
        }
        try:
            document = json.loads(channel.read(index) or b"")
            records, removed = indexed_records(document), set(document["removed"])
        except (ValueError, KeyError, TypeError, RecursionError):
            recovered.without_checksum |= present
            if present:
                message = "With the catalog and this index gone, its packages were taken as found, unyanked."
                fix = "Repeat any yanks."
                recovered.findings.append(CODES.finding("history-lost", index, message, fix))
            continue
        recovered.catalog = recovered.catalog.with_entries(
            Entry.from_record(filename, subdir, record, audit="failed")  # Until its file proves whole.
            for filename, record in records.items()
            if layout.is_package_name(filename) and is_record(record)
        )
        for filename in sorted(removed & present.keys()):
            recovered.without_checksum[filename] = present[filename]
            recovered.yanked.add(filename)
            message, fix = "It stays yanked, but the reason is lost.", "Yank it again, with the reason."
            recovered.findings.append(CODES.finding("history-lost", present[filename], message, fix))
    return recovered


def _reread(channel: Channel, recovered: _Recovered) -> Catalog:
    known = recovered.catalog.entries
    paths = {**recovered.without_checksum, **{filename: entry.path for filename, entry in known.items()}}
    sums = {
        name: checksums(channel.root / path)
        for name, path in paths.items()
        if (channel.root / path).is_file()
    }
    whole = {
        name: found for name, found in sums.items() if name not in known or known[name].sha256 == found.sha256
    }

    entries = []
    for name, audited in audit_packages(whole, lambda name: channel.root / paths[name], []):
        entry = audited.entry
        if entry is None or entry.path != paths[name]:
            continue  # `verify` reports it as a stray.
        if name in known:
            entries.append(replace(entry, pruned=known[name].pruned).with_upkeep_of(known[name]))
        elif name in recovered.yanked:
            entries.append(replace(entry, yank_reason=LOST_REASON))
        elif entry.audit != "failed":
            entries.append(entry)
    extras = {
        path: sha256 for path, sha256 in recovered.catalog.extras.items() if (channel.root / path).exists()
    }
    return replace(recovered.catalog.with_entries(entries), extras=extras)
