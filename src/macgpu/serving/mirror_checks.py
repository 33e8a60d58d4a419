"""Refuse a destination at which a mirror would undo or overwrite anything."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from macgpu.channel import Channel, layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.channel import was_made_by_macgpu
from macgpu.channel.storage.copies import Copies
from macgpu.channel.storage.history import behind_in
from macgpu.channel.upkeep.salvaging import salvage
from macgpu.errors import MacgpuError
from macgpu.serving.destinations import Destination
from macgpu.serving.rclone import Rclone
from macgpu_doctor.core.wording import listing

_MOST_SHOWN = 5


class Found(NamedTuple):
    """What a destination holds. `catalog` is rebuilt from its indexes if no copy there is current."""

    sizes: dict[str, int]
    catalog: Catalog


def check_destination(destination: Destination, rclone: Rclone, catalog: Catalog) -> Found:
    there = rclone.listing()
    with _descriptions(destination, rclone, there) as folder:
        if layout.PAGE in there and not was_made_by_macgpu(folder):
            raise MacgpuError(
                f"{destination.shown} has an {layout.PAGE} that is not a channel's, which would be replaced.",
                "Choose an empty place, such as a folder named macgpu inside that one.",
            )
        theirs = _their_catalog(destination, folder, catalog)
    sizes = {entry.path: entry.size for entry in catalog.all_packages()}
    for path in sorted(there):
        if path in layout.RIVAL_INDEXES or (layout.is_package(path) and path not in sizes):
            raise MacgpuError(
                f"{destination.shown} holds another channel, or a newer copy of this one: it has {path}.",
                "Choose an empty place, or delete what does not belong there.",
            )
        if sizes.get(path) not in (None, 0, there[path]):
            raise other_bytes(destination, path)
    return Found(there, theirs)


def other_bytes(destination: Destination, path: str) -> MacgpuError:
    return MacgpuError(
        f"{destination.shown} has other bytes under the name {path}.",
        "If that copy of the file is damaged, delete it there, and run the command again.",
    )


@contextmanager
def _descriptions(destination: Destination, rclone: Rclone, there: dict[str, int]) -> Iterator[Path]:
    """A folder on this machine with the destination's catalogs, indexes, locks and page."""
    if destination.folder:
        yield destination.folder
        return
    wanted = [p for p in there if layout.is_public(p) and not layout.is_package(p) and p != layout.DOCTOR]
    with tempfile.TemporaryDirectory(prefix="macgpu-mirror-") as scratch:
        rclone.download(wanted, Path(scratch))
        yield Path(scratch)


def _their_catalog(destination: Destination, folder: Path, catalog: Catalog) -> Catalog:
    copies = Copies(folder)
    newest = copies.newest()
    if newest and not copies.newer_indexes(newest):
        if lacking := behind_in(catalog, newest):
            raise _ahead(
                destination,
                lacking,
                "Make the same change in this channel, or mirror the other way. If the destination is "
                "another channel, choose an empty place.",
            )
        return newest

    stated, _ = salvage(Channel(folder), copies, newest)
    if copies.stamps and all(map(catalog.includes, copies.stamps.values())):
        # Its indexes were made from this catalog, or from an earlier state of it.
        return replace(stated, extras={})  # Nothing shows that macgpu put these there, so none is deleted.
    lacking = [*behind_in(catalog, stated), *_stated_otherwise(catalog, stated)]
    if lacking:
        raise _ahead(
            destination,
            lacking,
            f"The catalog there is lost. To keep those changes, copy this channel's {layout.CATALOG} there, "
            "and run `macgpu verify --repair` on the destination.",
        )
    return stated


def _stated_otherwise(catalog: Catalog, stated: Catalog) -> Iterator[str]:
    """An index holds neither patches as such nor a history, so these show only as differences."""
    for entry in stated.offered():
        own = catalog.package(entry.path)
        if own and own.yanked:
            yield f"the undoing of the yank of {entry.path}"
        elif own and (own.depends, own.constrains) != (entry.depends, entry.constrains):
            yield f"the dependencies that {entry.path} has there"


def _ahead(destination: Destination, lacking: list[str], fix: str) -> MacgpuError:
    return MacgpuError(
        f"{destination.shown} has changes that mirroring would undo, so nothing there was replaced. "
        f"This channel lacks {listing(lacking, at_most=_MOST_SHOWN)}.",
        fix,
    )
