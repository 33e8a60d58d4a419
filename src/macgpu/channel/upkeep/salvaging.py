"""What the indexes, the locks' files and the packages still tell of a channel whose catalog is lost."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from macgpu.channel import layout
from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog, is_record
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.entries import PATCHABLE, Entry, Patch
from macgpu.channel.storage.indexes import indexed_records
from macgpu.channel.storage.locks import SIGNATURE, Lock
from macgpu.checksums import file_digest
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.environment_files import parse_environment, specs_in
from macgpu.formats.specs import spec_name

_DAMAGE = (ValueError, KeyError, TypeError, RecursionError)
LOST_REASON = "The reason was lost with the channel's catalog."


@dataclass
class Recovered:
    """What is still known of the channel. `without_checksum` holds paths, by file name."""

    catalog: Catalog
    is_salvaged: bool = False
    without_checksum: dict[str, str] = field(default_factory=dict)
    yanked: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)


def _read_index(channel: Channel, subdir: str) -> tuple[list[Entry], set[str]]:
    """What it lists, and the names of the yanked files."""
    document = json.loads(channel.read(f"{subdir}/{layout.INDEX}") or b"")
    listed = [
        Entry.from_record(filename, subdir, record)
        for filename, record in indexed_records(document).items()
        if layout.is_package_name(filename) and is_record(record)
    ]
    return listed, set(document["removed"])


def _files(channel: Channel, folder: str) -> Iterator[str]:
    if (channel.root / folder).is_dir():
        for name in sorted(os.listdir(channel.root / folder)):
            if (channel.root / folder / name).is_file():
                yield f"{folder}/{name}".removeprefix("./")


def _is_lock(channel: Channel, path: str) -> bool:
    """A maintainer's own environment file may be named like one."""
    return (
        path.endswith(layout.LOCK_SUFFIX)
        and layout.is_public(path)
        and (
            SIGNATURE.encode() in (channel.read(path) or b"")
            or (channel.root / f"{path.removesuffix(layout.LOCK_SUFFIX)}.explicit.txt").exists()
        )
    )


def salvage(channel: Channel) -> Recovered:
    """Without a catalog, the indexes say what was published and yanked. Without those, the files do."""
    paths = [*_files(channel, "."), *_files(channel, layout.ENVIRONMENTS)]
    paths = [path for path in paths if not _is_lock(channel, path)]
    extras = {path: file_digest(channel.root / path) for path in filter(layout.is_extra, paths)}
    recovered = Recovered(Catalog(extras=extras), is_salvaged=True)
    for subdir, index in zip(layout.SUBDIRS, layout.INDEXES, strict=True):
        present = {
            path.partition("/")[2]: path for path in _files(channel, subdir) if layout.is_package(path)
        }
        try:
            listed, removed = _read_index(channel, subdir)
        except _DAMAGE:
            recovered.without_checksum |= present
            if present:
                message = "With the catalog and this index gone, its packages were taken as found, unyanked."
                fix = "Repeat any yanks."
                recovered.findings.append(CODES.finding("history-lost", index, message, fix))
            continue
        unproved = (replace(entry, audit="failed") for entry in listed)  # Until its file proves whole.
        recovered.catalog = recovered.catalog.with_entries(unproved)
        for filename in sorted(removed & present.keys()):
            recovered.without_checksum[filename] = present[filename]
            recovered.yanked.add(filename)
            message, fix = "It stays yanked, but the reason is lost.", "Yank it again, with the reason."
            recovered.findings.append(CODES.finding("history-lost", present[filename], message, fix))
    return recovered


def lost_patches(in_file: Entry, in_index: Entry) -> Iterator[Patch]:
    """Those that make the file's record into the index's."""
    for key in PATCHABLE:
        old, new = (entry.record.get(key) or () for entry in (in_file, in_index))
        for name in dict.fromkeys(map(spec_name, [*new, *old])):
            before, after = (tuple(spec for spec in specs if spec_name(spec) == name) for specs in (old, new))
            if before != after:
                yield Patch(key, name, after, LOST_REASON)


def with_locks(channel: Channel, catalog: Catalog, recovered: Recovered) -> Catalog:
    """Add the frozen packages, and each lock whose packages are all still known."""
    for subdir in layout.FROZEN_SUBDIRS:
        with suppress(*_DAMAGE):
            catalog = catalog.with_frozen(_read_index(channel, subdir)[0])
    known, locks = {entry.path for entry in catalog.all_packages()}, {}
    for path in _files(channel, layout.ENVIRONMENTS):
        if not _is_lock(channel, path):
            continue
        name = path.partition("/")[2].removesuffix(layout.LOCK_SUFFIX)
        explicit = (channel.read(layout.explicit_path(name)) or b"").decode(errors="replace")
        packages = tuple(re.findall(r"(?m)^\./(\S+)#", explicit))
        specs = tuple(sorted(specs_in(channel.read(layout.environment_path(name)))))
        with suppress(MacgpuError):
            pinned = parse_environment(channel.read(path) or b"", path)
            if len(packages) == len(pinned.specs) and known.issuperset(packages):
                locks[name] = Lock(pinned.name, specs, packages)
        if name not in locks:
            message, fix = "The lock could not be read back.", "Run `macgpu freeze`."
            recovered.findings.append(CODES.finding("history-lost", path, message, fix))
    micromambas = (path for path, entry in catalog.frozen.items() if entry.name == "micromamba")
    return replace(catalog, locks=locks, micromamba=max(micromambas, default=""))
