"""macgpu-channel.json, which lists all that the channel holds. The indexes and the page are made from it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from macgpu.channel import layout
from macgpu.channel.entries import Entry
from macgpu.errors import MacgpuError

FORMAT_VERSION = 1

_OPTIONAL_TEXT = (str, type(None))
_FACTS: dict[str, type | tuple[type, ...]] = {
    "stack": _OPTIONAL_TEXT,
    "gpus": str,
    "audit": str,
    "tested_on_mac": bool,
    "fingerprint": _OPTIONAL_TEXT,
    "holds_cudnn": bool,
    "yank_reason": _OPTIONAL_TEXT,
}
_RECORD = {"name": str, "version": str, "build": str, "build_number": int, "size": int, "sha256": str}


class CatalogDamaged(MacgpuError):
    def __init__(self, root: Path, cause: str) -> None:
        super().__init__(
            f"The channel's catalog, {root / layout.CATALOG}, {cause}.",
            "Restore it from a mirror or a backup, or rebuild it with `macgpu verify --repair`.",
        )


@dataclass(frozen=True)
class Catalog:
    """`entries` by file name; the sha256 of each extra, by its path; and that of the page."""

    entries: Mapping[str, Entry] = field(default_factory=dict)
    extras: Mapping[str, str] = field(default_factory=dict)
    page: str = ""

    def published(self) -> list[Entry]:
        """Every package, yanked or not, in order of file name."""
        return [self.entries[filename] for filename in sorted(self.entries)]

    listing = published  # The name under which it was released.

    def offered(self) -> list[Entry]:
        """What a solver can choose from."""
        return [entry for entry in self.published() if not entry.yanked]

    def with_entries(self, entries: Iterable[Entry]) -> "Catalog":
        return replace(self, entries={**self.entries, **{entry.filename: entry for entry in entries}})

    def encode(self) -> bytes:
        packages = {
            entry.path: {**{fact: getattr(entry, fact) for fact in _FACTS}, "record": entry.record}
            for entry in self.published()
        }
        extras = dict(sorted(self.extras.items()))
        document = {"version": FORMAT_VERSION, "page": self.page, "extras": extras, "packages": packages}
        return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def decode_catalog(data: bytes, root: Path) -> Catalog:
    """Raises CatalogDamaged, or a plain MacgpuError for a newer format."""
    try:
        document = json.loads(data)
        if (version := document["version"]) > FORMAT_VERSION:
            raise MacgpuError(
                f"{root} is a channel of format {version}, and this macgpu knows format {FORMAT_VERSION}.",
                "Upgrade macgpu.",
            )
        entries = [_entry(path, row) for path, row in document["packages"].items()]
        extras = document["extras"]
        if not all(map(layout.is_extra, extras.keys())):
            raise ValueError("an extra has a path that no extra can have")
        return Catalog({entry.filename: entry for entry in entries}, extras, document["page"])
    except KeyError as error:
        raise CatalogDamaged(root, f"is damaged: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise CatalogDamaged(root, f"is damaged: {error}") from None


def is_record(record: Any) -> bool:
    """Whether an Entry can be made of a stored record."""
    return (
        isinstance(record, dict)
        and all(map(isinstance, map(record.get, _RECORD), _RECORD.values()))
        and isinstance(depends := record.get("depends", []), list)
        and all(isinstance(spec, str) for spec in depends)
    )


def _entry(path: str, row: dict[str, Any]) -> Entry:
    record = row["record"]
    facts = {fact: row[fact] for fact in _FACTS}
    if not (
        layout.is_package(path)
        and is_record(record)
        and all(map(isinstance, facts.values(), _FACTS.values()))
    ):
        raise ValueError(f"the entry of {path} is not valid")
    subdir, _, filename = path.partition("/")
    return Entry.from_record(filename, subdir, record, **facts)
