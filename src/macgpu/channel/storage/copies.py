"""Judge the two copies of a channel's catalog: which are sound, and which is current.

A copy is current if it is sound, and neither an index nor the other copy comes from a catalog that it does
not include.
"""

import json
from contextlib import suppress
from pathlib import Path

from macgpu.channel import layout
from macgpu.channel.storage.catalog import Catalog, CatalogDamaged, decode_catalog, is_sealed
from macgpu.channel.storage.indexes import index_document, indexed_records, stamp_in
from macgpu.channel.storage.transaction import is_unfinished
from macgpu.checksums import has_digest

_STAMP_REACH = 200


def read_file(root: Path, path: str, limit: int = -1) -> bytes | None:
    """None if the file is not there, or is a pipe or the like."""
    if not (root / path).is_file():
        return None
    with (root / path).open("rb") as stream:
        return stream.read(limit)


def index_stamps(root: Path) -> dict[str, str]:
    """The stamp of each index that has one, by subdir."""
    stamps = {}
    for subdir in layout.ALL_SUBDIRS:
        with suppress(PermissionError):  # `verify` reports that, and a repair fixes it.
            stamps[subdir] = stamp_in(read_file(root, layout.index_path(subdir), _STAMP_REACH) or b"")
    return {subdir: stamp for subdir, stamp in stamps.items() if stamp}


class Copies:
    """What a folder holds at one moment. No mutex is needed: it reads in the reverse of a writer's order."""

    def __init__(self, root: Path, decoded: tuple[bytes, Catalog] | None = None) -> None:
        self._root = root
        self.decoded = decoded
        """The last file that was decoded. Pass it to the next instance, which may be spared the work."""
        self.stamps = index_stamps(root)
        self.data: dict[str, bytes | None] = {layout.CATALOG_COPY: None}
        with suppress(PermissionError):
            self.data[layout.CATALOG_COPY] = read_file(root, layout.CATALOG_COPY)
        self.data[layout.CATALOG] = read_file(root, layout.CATALOG)
        self._are_alike = self.data[layout.CATALOG] == self.data[layout.CATALOG_COPY]

    def first(self) -> Catalog:
        """The first copy, which every command but a repair uses. Raises CatalogDamaged unless current."""
        catalog = self._decode(layout.CATALOG)
        if self.newer_indexes(catalog):
            raise CatalogDamaged(self._root, "is older than the indexes")
        if not self._are_alike and (newest := self.newest()) and newest.stamp != catalog.stamp:
            raise CatalogDamaged(self._root, "is older than its second copy")
        return catalog

    def newest(self) -> Catalog | None:
        """The best of the sound copies. It may still be older than the indexes: see `newer_indexes`."""
        sound = []
        for path in layout.CATALOGS[: 1 if self._are_alike else 2]:
            with suppress(CatalogDamaged):
                sound.append(self._decode(path))
        return max(
            sound,
            key=lambda each: (not self.newer_indexes(each), each.version, len(each.ancestors)),
            default=None,
        )

    def newer_indexes(self, catalog: Catalog) -> list[str]:
        """The subdirs whose index may hold a change that `catalog` lacks."""
        if self.stamps or catalog.stamp:
            return [subdir for subdir, stamp in self.stamps.items() if not catalog.includes(stamp)]
        # Formats 1 and 2 have no stamps. A later change shows in the page, whose hash the catalog holds, or
        # in both files of a lock.
        if is_unfinished(self._root):
            return []
        other = {
            p for p, data in catalog.lock_files().items() if read_file(self._root, p) not in (None, data)
        }
        has_other_lock = any({layout.lock_path(n), layout.explicit_path(n)} <= other for n in catalog.locks)
        if not has_other_lock and has_digest(self._root / layout.PAGE, catalog.page):
            return []
        differing = [subdir for subdir in layout.ALL_SUBDIRS if self._disagrees(subdir, catalog)]
        has_new_lock = len([*self._root.glob(layout.explicit_path("[!.]*"))]) > len(catalog.locks)
        return differing or list(layout.FROZEN_SUBDIRS if has_other_lock or has_new_lock else ())

    def _disagrees(self, subdir: str, catalog: Catalog) -> bool:
        try:
            document = json.loads(read_file(self._root, layout.index_path(subdir)) or b"")
            indexed_records(document)
        except (ValueError, RecursionError):
            return False
        return bool(document != index_document(subdir, catalog.all_packages(), ""))

    def _decode(self, path: str) -> Catalog:
        data = self.data[path]
        if data is None:
            raise CatalogDamaged(self._root, "is missing")
        is_intact = self._are_alike or is_sealed(data)  # Two copies that are alike vouch for each other.
        if is_intact is not False:
            if self.decoded is None or self.decoded[0] != data:
                self.decoded = data, decode_catalog(data, self._root)
            catalog = self.decoded[1]
            if is_intact or (catalog.version < 3 and not catalog.stamp):
                return catalog
        raise CatalogDamaged(self._root, "is damaged: its content does not match its checksum")
