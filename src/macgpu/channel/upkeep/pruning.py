"""Delete the files that no one should install any more. Their names stay taken."""

import os
from collections.abc import Iterator
from dataclasses import replace

from macgpu.channel import layout
from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.channel import Channel, DiskFull
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.lock_checks import update_fix
from macgpu.channel.upkeep.editing import CatalogEdit, editing, save_and_delete
from macgpu.findings import Finding
from macgpu_doctor.core.wording import listing


def prune(channel: Channel, dry_run: bool = False) -> CatalogEdit:
    """Take every yanked or frozen package that no revision of a lock names."""
    try:
        return _prune(channel, dry_run)
    except DiskFull:
        if (channel.root / layout.MUTEX).exists():
            raise
    # This is a mirror with no room even for the mutex, so no other writer can be at work.
    for entry in _unneeded(channel, channel.catalog()):
        (channel.root / entry.path).unlink(missing_ok=True)
    return _prune(channel, dry_run)


def _prune(channel: Channel, dry_run: bool) -> CatalogEdit:
    with editing(channel, dry_run) as change:
        catalog = channel.catalog()
        entries = _unneeded(channel, catalog)
        if change:
            save_and_delete(channel, change, catalog.with_packages(entries), [each.path for each in entries])
    return CatalogEdit(entries, bool(entries), list(_kept(catalog)))


def _unneeded(channel: Channel, catalog: Catalog) -> list[Entry]:
    """A mirror may still have a file that its catalog calls pruned."""
    needed = {catalog.micromamba, *catalog.locked_paths()}
    return [
        replace(entry, pruned=True)
        for entry in catalog.all_packages()
        if (entry.yanked or layout.is_frozen(entry.path))
        and entry.path not in needed
        and (not entry.pruned or os.path.lexists(channel.root / entry.path))
    ]


def _kept(catalog: Catalog) -> Iterator[Finding]:
    yanked = [entry.path for entry in catalog.published() if entry.yanked and not entry.pruned]
    for path in yanked:
        for name, current in sorted(catalog.locks.items()):
            if numbers := [str(lock.revision) for lock in catalog.revisions(name) if path in lock.packages]:
                revisions = f"revision{'s' * (len(numbers) > 1)} {listing(numbers, at_most=5)}"
                message = f"This package is yanked, but the lock {name} needs it in {revisions}."
                fix = f"Run `macgpu lock drop {name} REVISION` for {revisions}, and prune again."
                if path in current.packages:
                    fix = f"{update_fix(name)} {fix.replace('Run', 'Then run', 1)}"
                yield CODES.finding("not-pruned", path, message, fix)
