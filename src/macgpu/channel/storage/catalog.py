"""macgpu-channel.json, which lists all that the channel holds. The indexes, the locks' files and the page
are made from it. See docs/internals/channel-format.md.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from macgpu.channel import layout
from macgpu.channel.storage.entries import PATCHABLE, Entry, Patch, SmokeResult
from macgpu.channel.storage.locks import Lock, lock_files
from macgpu.errors import MacgpuError

FORMAT_VERSION = 2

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
    entries: Mapping[str, Entry] = field(default_factory=dict)
    """Our own packages, by file name."""
    extras: Mapping[str, str] = field(default_factory=dict)
    """The sha256 of each extra, by its path."""
    page: str = ""
    """The sha256 of the page."""
    frozen: Mapping[str, Entry] = field(default_factory=dict)
    """The third-party packages, by path."""
    locks: Mapping[str, Lock] = field(default_factory=dict)
    """By the stem of their environment file."""
    micromamba: str = ""
    """The path of the frozen micromamba, which is kept although no lock names it."""
    history: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """See history.py."""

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

    def all_packages(self) -> list[Entry]:
        """The frozen ones, then ours. Those that are yanked or pruned are among them."""
        return [*(self.frozen[path] for path in sorted(self.frozen)), *self.published()]

    def members(self, lock: Lock) -> list[Entry]:
        return [self.frozen.get(path) or self.entries[path.partition("/")[2]] for path in lock.packages]

    def frozen_subdirs(self) -> tuple[str, ...]:
        """Those that have an index: none until something is frozen. A lock names them even if empty."""
        return layout.FROZEN_SUBDIRS if self.frozen or self.locks else ()

    def lock_files(self) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for name, lock in sorted(self.locks.items()):
            files |= lock_files(name, lock, self.members(lock))
        return files

    def encode(self) -> bytes:
        packages = {entry.path: _row(entry, _FACTS) for entry in self.published()}
        sections: dict[str, Any] = {
            "frozen": {path: _row(entry, ()) for path, entry in sorted(self.frozen.items())},
            "locks": {name: asdict(lock) for name, lock in sorted(self.locks.items())},
            "micromamba": self.micromamba,
            "history": dict(sorted(self.history.items())),
        }
        extras = dict(sorted(self.extras.items()))
        document = {
            "version": FORMAT_VERSION,
            "page": self.page,
            "extras": extras,
            "packages": packages,
            **sections,
        }
        return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def _row(entry: Entry, facts: Iterable[str]) -> dict[str, Any]:
    row = {fact: getattr(entry, fact) for fact in facts}
    return {**row, **entry.upkeep_document(), "record": entry.unpatched_record or entry.record}


def decode_catalog(data: bytes, root: Path) -> Catalog:
    """Raises CatalogDamaged, or a plain MacgpuError for a newer format."""
    try:
        document = json.loads(data)
        if (version := document["version"]) > FORMAT_VERSION:
            raise MacgpuError(
                f"{root} is a channel of format {version}, and this macgpu knows format {FORMAT_VERSION}.",
                "Upgrade macgpu.",
            )
        entries = [_entry(path, row, layout.SUBDIRS, _FACTS) for path, row in document["packages"].items()]
        extras = document["extras"]
        if not all(map(layout.is_extra, extras.keys())):
            raise ValueError("an extra has a path that no extra can have")
        catalog = Catalog({entry.filename: entry for entry in entries}, extras, document["page"])
        return catalog if version == 1 else _with_format_2(catalog, document)
    except KeyError as error:
        raise CatalogDamaged(root, f"is damaged: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise CatalogDamaged(root, f"is damaged: {error}") from None


def _with_format_2(catalog: Catalog, document: dict[str, Any]) -> Catalog:
    catalog = replace(
        catalog,
        frozen={
            path: _entry(path, row, layout.FROZEN_SUBDIRS, {}) for path, row in document["frozen"].items()
        },
        locks={
            name: Lock(_text(row["environment"]), _texts(row["specs"]), _texts(row["packages"]))
            for name, row in document["locks"].items()
        },
        micromamba=_text(document["micromamba"]),
        history={key: _texts(states) for key, states in document["history"].items()},
    )
    if not all(map(layout.is_public, catalog.lock_files())):  # This also looks up each lock's packages.
        raise ValueError("a lock has a name that no lock can have")
    if catalog.micromamba and catalog.micromamba not in catalog.frozen:
        raise KeyError(catalog.micromamba)
    return catalog


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r:.40} is not text")
    return value


def _texts(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list):
        raise ValueError(f"{values!r:.40} is not a list")
    return tuple(map(_text, values))


def is_record(record: Any) -> bool:
    """Whether an Entry can be made of a stored record."""
    return (
        isinstance(record, dict)
        and all(map(isinstance, map(record.get, _RECORD), _RECORD.values()))
        and isinstance(depends := record.get("depends", []), list)
        and isinstance(constrains := record.get("constrains", []), list)
        and all(isinstance(spec, str) for spec in depends + constrains)
    )


def _entry(path: str, row: dict[str, Any], subdirs: tuple[str, ...], kinds: Mapping[str, Any]) -> Entry:
    record = row["record"]
    facts = {fact: row[fact] for fact in kinds}
    subdir, _, filename = path.rpartition("/")
    if not (
        subdir in subdirs
        and layout.is_package_name(filename)
        and is_record(record)
        and all(map(isinstance, facts.values(), kinds.values()))
    ):
        raise ValueError(f"the entry of {path} is not valid")
    if "smoke_results" in row:
        facts["smoke_results"] = tuple(map(_smoke_result, row["smoke_results"]))
    entry = Entry.from_record(filename, subdir, record, pruned=row.get("pruned") is True, **facts)
    return entry.with_patches(map(_patch, row["patches"])) if "patches" in row else entry


def _patch(row: dict[str, Any]) -> Patch:
    if row["key"] not in PATCHABLE:
        raise ValueError(f"{row['key']!r:.40} cannot be patched")
    return Patch(row["key"], _text(row["name"]), _texts(row["specs"]), _text(row["reason"]))


def _smoke_result(row: dict[str, Any]) -> SmokeResult:
    texts = {key: _text(value) for key, value in row.items() if key != "passed"}
    return SmokeResult(**texts, passed=row["passed"] is True)
