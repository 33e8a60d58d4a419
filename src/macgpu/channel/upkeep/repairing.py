"""Rebuild the catalog, the indexes and the page from the packages.

A repair accepts no altered file: one whose bytes differ from what the catalog or an index says keeps its
old record, so that clients go on rejecting it. No package is changed, moved or deleted.
"""

from contextlib import nullcontext
from dataclasses import replace

from macgpu.channel import layout
from macgpu.channel.admission.auditing import audit_packages
from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog, CatalogDamaged
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.modes import share
from macgpu.channel.storage.transaction import Transaction
from macgpu.channel.upkeep.salvaging import LOST_REASON, Recovered, lost_patches, salvage, with_locks
from macgpu.channel.upkeep.verifying import closed_paths
from macgpu.checksums import checksums
from macgpu.findings import Finding


def repair(channel: Channel, dry_run: bool = False) -> list[Finding]:
    """Return a note for each file that was rewritten, and a warning for what could not be recovered."""
    if not channel.exists():
        return []
    with nullcontext() if dry_run else channel.transaction() as change:
        try:
            recovered = Recovered(channel.catalog())
        except CatalogDamaged:
            recovered = salvage(channel)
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


def _reread(channel: Channel, recovered: Recovered) -> Catalog:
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
        if name in known and recovered.is_salvaged:
            entries.append(entry.with_patches(lost_patches(entry, known[name])))
        elif name in known:
            entries.append(replace(entry, pruned=known[name].pruned).with_upkeep_of(known[name]))
        elif name in recovered.yanked:
            entries.append(replace(entry, yank_reason=LOST_REASON))
        elif entry.audit != "failed":
            entries.append(entry)
    extras = {
        path: sha256 for path, sha256 in recovered.catalog.extras.items() if (channel.root / path).exists()
    }
    catalog = replace(recovered.catalog.with_entries(entries), extras=extras)
    return with_locks(channel, catalog, recovered) if recovered.is_salvaged else catalog
