"""Delete the files that no one should install any more. Their names stay taken."""

import os
from dataclasses import replace

from macgpu.channel import layout
from macgpu.channel.codes import CODES
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.lock_checks import locks_naming, update_fix
from macgpu.channel.upkeep.editing import CatalogEdit, editing


def prune(channel: Channel, dry_run: bool = False) -> CatalogEdit:
    """Take every yanked or frozen package that no lock names."""
    with editing(channel, dry_run) as change:
        catalog = channel.catalog()
        needed = {catalog.micromamba, *(path for lock in catalog.locks.values() for path in lock.packages)}
        entries = [
            replace(entry, pruned=True)
            for entry in catalog.all_packages()
            if (entry.yanked or layout.is_frozen(entry.path))
            and entry.path not in needed
            and (
                not entry.pruned or os.path.lexists(channel.root / entry.path)
            )  # A mirror may still have it.
        ]
        if change:
            for entry in entries:
                change.delete(entry.path)
            frozen = [entry for entry in entries if layout.is_frozen(entry.path)]
            ours = [entry for entry in entries if entry.yanked]
            channel.save(change, catalog.with_entries(ours).with_frozen(frozen))
    findings = [
        CODES.finding(
            "not-pruned", entry.path, f"It is yanked, but the lock of {name} names it.", update_fix(name)
        )
        for entry in catalog.published()
        if entry.yanked and entry.path in needed
        for name in locks_naming(catalog, [entry])
    ]
    return CatalogEdit(entries, bool(entries), findings)
