"""Restore the catalog from its newest sound copy, and rebuild the indexes, the locks and the page from it.

A repair accepts no altered file: one whose bytes differ from the recorded hash keeps its old record, so that
clients go on rejecting it. No package is changed, moved or deleted.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

from macgpu.channel import layout
from macgpu.channel.admission.auditing import audit_packages
from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog, CatalogDamaged
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.copies import Copies
from macgpu.channel.storage.entries import LOST_REASON
from macgpu.channel.storage.modes import share
from macgpu.channel.upkeep.salvaging import salvage
from macgpu.channel.upkeep.verifying import closed_paths
from macgpu.checksums import checksums
from macgpu.findings import Finding


def repair(channel: Channel, dry_run: bool = False) -> list[Finding]:
    """Return a note for each file that was rewritten, and a warning for what could not be recovered."""
    if not channel.exists():
        return []
    with nullcontext() if dry_run else channel.transaction() as change:
        try:
            catalog, lost = channel.catalog(), list[Finding]()
        except CatalogDamaged:
            catalog, lost = _recover(channel)
            if change and (data := channel.read(layout.CATALOG)):  # It may still be legible.
                (channel.root / layout.DAMAGED_CATALOG).write_bytes(data)
        closed = []
        for path in closed_paths(channel, catalog):  # One by one: a folder hides its files' modes.
            closed.append(path)
            if change:
                share(channel.root, channel.root / path)
        catalog = _reread(channel, catalog)
        if change:
            rewritten = channel.save(change, catalog)
        else:
            rewritten = [path for path, _ in channel.updates(catalog)]
    was = "would be" if dry_run else "was"
    return [
        *(CODES.finding("permissions-reset", path, f"This file {was} made readable.") for path in closed),
        *(CODES.finding("rebuilt", path, f"This file {was} rebuilt.") for path in rewritten),
        *lost,
        *(_lost_patch_reasons(catalog) if lost else ()),
    ]


def _recover(channel: Channel) -> tuple[Catalog, list[Finding]]:
    copies = Copies(channel.root)
    newest = copies.newest()
    if newest and not copies.newer_indexes(newest):
        return newest, []
    return salvage(channel, copies, newest)


def _reread(channel: Channel, catalog: Catalog) -> Catalog:
    """Audit each package that is whole, and forget the extras that have been deleted."""
    known, root = catalog.entries, channel.root
    sums = {name: checksums(root / each.path) for name, each in known.items() if (root / each.path).is_file()}
    whole = {name: found for name, found in sums.items() if known[name].describes(found)}
    entries = [
        audited.entry.with_upkeep_of(known[name])
        for name, audited in audit_packages(whole, lambda name: root / known[name].path, [])
        if audited.entry and audited.entry.path == known[name].path
    ]
    extras = {path: sha256 for path, sha256 in catalog.extras.items() if (root / path).exists()}
    return replace(catalog.with_entries(entries), extras=extras)


def _lost_patch_reasons(catalog: Catalog) -> Iterator[Finding]:
    for entry in catalog.published():
        if changes := [patch.change for patch in entry.patches if patch.reason == LOST_REASON]:
            message = f"This package stays patched ({'; '.join(changes)}), but the reason is lost."
            yield CODES.finding("history-lost", entry.path, message, "Patch it again, with the reason.")
