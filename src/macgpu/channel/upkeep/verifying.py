"""Compare a channel's folder with its catalog."""

import json
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from macgpu.channel import layout
from macgpu.channel.codes import CODES
from macgpu.channel.storage import transaction
from macgpu.channel.storage.catalog import Catalog, CatalogDamaged
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.indexes import index_document, indexed_records
from macgpu.channel.storage.lock_checks import stale_lock
from macgpu.channel.storage.modes import is_shared
from macgpu.channel.storage.names import clashing
from macgpu.checksums import digest, file_digest, has_digest
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.conda_package import SUFFIXES
from macgpu.formats.environment_files import require_no_secret, specs_in

_REPAIR = "Run `macgpu verify --repair`."


def verify(channel: Channel, dry_run: bool = False) -> list[Finding]:
    """Find every altered, missing and stray file. Reads all the packages.

    Unless `dry_run`, it first tidies up after a writer that was interrupted.
    """
    with channel.without_writers(recover=not dry_run):
        if not channel.exists():
            fix = "Give its folder with --channel."
            return [CODES.finding("no-channel", str(channel.root), "There is no channel here.", fix)]
        if transaction.is_unfinished(channel.root):
            fix = "Run `macgpu verify`, with no --dry-run, as a user who may write to the channel."
            return [CODES.finding("unfinished-change", str(channel.root), "A change was interrupted.", fix)]
        try:
            catalog = channel.catalog()
        except CatalogDamaged as error:
            return [CODES.finding("damaged-catalog", layout.CATALOG, error.message, error.fix)]
        findings = [*index_faults(channel, catalog), *_clashes(catalog), *_strays(channel, catalog)]
        findings += map(_closed, closed_paths(channel, catalog))
        findings += [*published_secrets(channel, catalog), *_stale_locks(channel, catalog)]
    if catalog.locks and not catalog.stamp:
        channel.notify(
            "This channel's locks have no checksums yet. They gain them with the channel's next change, or "
            "with `macgpu verify --repair`."
        )

    # A published file never changes, so publishers need not wait while these are read.
    faults = package_faults(channel, catalog.all_packages())
    if faults:  # A prune may have run meanwhile.
        pruned = {entry.path for entry in channel.catalog().all_packages() if entry.pruned}
        findings += (fault for fault in faults if fault.subject not in pruned)
    pool = Pool(catalog.published())
    for entry in catalog.offered():
        findings += (pool.unmet_finding(entry, spec, "warning") for spec in pool.unmet(entry))
    return findings


def index_faults(channel: Channel, catalog: Catalog) -> list[Finding]:
    """Those of all files but the packages. These files change together, so keep writers out."""
    return [*_second_copy(channel, catalog), *_indexes(channel, catalog), *_other_files(channel, catalog)]


def package_faults(channel: Channel, entries: Sequence[Entry]) -> list[Finding]:
    return [fault for entry in entries if (fault := _package(channel.root, entry, read=True))]


def closed_paths(channel: Channel, catalog: Catalog) -> Iterator[str]:
    """The public files, and their folders, that some who may enter the channel may not read."""
    for path in (*layout.FOLDERS, *_known_files(catalog)):
        if not is_shared(channel.root, channel.root / path):
            yield path


def published_secrets(channel: Channel, catalog: Catalog) -> Iterator[Finding]:
    """macgpu 0.1 published a project's environment files as they were."""
    for path in sorted(catalog.extras.keys() - {layout.DOCTOR}):
        try:
            with suppress(PermissionError):
                require_no_secret(channel.read(path) or b"", path)
        except MacgpuError as error:
            fix = (
                "Revoke that secret, since the channel's users could read it. Then run `macgpu build` to "
                "replace the file, or delete the file and run `macgpu verify --repair`."
            )
            yield CODES.finding("published-secret", path, error.message, fix)


def _second_copy(channel: Channel, catalog: Catalog) -> Iterator[Finding]:
    if catalog.stamp and (
        fault := _fault(channel.root, layout.CATALOG_COPY, file_digest(channel.root / layout.CATALOG))
    ):
        state = "is missing" if fault[0] == "missing-file" else "differs from the first"
        if fault[0] == "unreadable-file":
            state = "cannot be read"
        message = f"The second copy of the catalog {state}. The first copy is sound."
        yield CODES.finding("damaged-catalog", layout.CATALOG_COPY, message, _REPAIR)


def _clashes(catalog: Catalog) -> Iterator[Finding]:
    """Format 2 let a package be published under the name of a frozen one."""
    for entry, frozen in clashing(catalog.offered(), (e for e in catalog.frozen.values() if not e.pruned)):
        message = f"{frozen.path} has the same name, version and build, and other bytes."
        fix = "Yank this package, and publish it again with a higher build number."
        yield CODES.finding("name-taken", entry.path, message, fix)


def _stale_locks(channel: Channel, catalog: Catalog) -> Iterator[Finding]:
    for name, lock in sorted(catalog.locks.items()):
        specs = specs_in(channel.read(layout.environment_path(name)))
        if finding := stale_lock(catalog, name):
            yield finding
        elif specs and {*specs} != {*lock.specs}:
            message = f"{name}.yml has changed since it was frozen."
            yield CODES.finding("stale-lock", layout.lock_path(name), message, "Run `macgpu freeze`.")


def _closed(path: str) -> Finding:
    message = "Some users who may enter the channel cannot read this, and your web server may be one of them."
    fix = f"{_REPAIR} To keep other users out, close the channel's folder itself."
    return CODES.finding("unreadable-file", path, message, fix)


def _known_files(catalog: Catalog) -> list[str]:
    indexes = (layout.index_path(subdir) for subdir in (*layout.SUBDIRS, *catalog.frozen_subdirs()))
    packages = (entry.path for entry in catalog.all_packages())
    return [*layout.CATALOGS, layout.PAGE, *indexes, *catalog.extras, *catalog.lock_files(), *packages]


def indexes_are_sound(findings: Sequence[Finding]) -> bool:
    """Whether, by the findings of `verify`, a client would see what the catalog holds."""
    return not any(
        finding.code in ("no-channel", "unfinished-change")
        or finding.subject in (layout.CATALOG, *layout.INDEXES, *layout.RIVAL_INDEXES)
        for finding in findings
        if finding.severity == "error"
    )


def quick_check(channel: Channel) -> list[Finding]:
    """The faults that show without reading a package, and that a new index does not fix."""
    rivals = (path for path in layout.RIVAL_INDEXES if (channel.root / path).exists())
    packages = (_package(channel.root, entry, read=False) for entry in channel.catalog().offered())
    return [*map(_stray, rivals), *filter(None, packages)]


def _package(root: Path, entry: Entry, *, read: bool) -> Finding | None:
    fault = (
        None if entry.pruned else _fault(root, entry.path, entry.sha256 if read else None, entry.size or None)
    )
    if fault is None:
        return None
    code, message = fault
    if layout.is_frozen(entry.path):
        fix = (
            "Run `macgpu freeze` to download the file again, or copy it from a mirror. If no lock needs "
            "the file, run `macgpu prune`."
        )
        return CODES.finding(code, entry.path, message, fix)
    fix = "Publish the original file again to restore it"
    if entry.yanked and code == "missing-file":
        message += " Installs that are pinned to its URL will fail."
        return CODES.finding(code, entry.path, message, f"{fix}, or run `macgpu prune`.", "warning")
    fix += ", or else delete this one." if entry.yanked else ". If you have no copy, yank it."
    return CODES.finding(code, entry.path, message, fix)


def _fault(root: Path, path: str, sha256: str | None, size: int | None = None) -> tuple[str, str] | None:
    """A code and a message, if the file is not as it was published."""
    try:
        status = os.lstat(f"{root}/{path}")
        if not stat.S_ISREG(status.st_mode):
            return "altered-file", "This is no longer a regular file."
        if size not in (None, status.st_size):
            return "altered-file", f"The file has {status.st_size} bytes, and was published with {size}."
        if sha256 is not None and not has_digest(root / path, sha256):
            return "altered-file", "The file's bytes are not the ones that were published."
    except (FileNotFoundError, NotADirectoryError):
        return "missing-file", "This file was published, and is no longer there."
    except OSError as error:
        return "unreadable-file", f"The file cannot be read: {error.strerror}."
    return None


def _other_files(channel: Channel, catalog: Catalog) -> Iterator[Finding]:
    generated = {layout.PAGE: catalog.page} | {
        path: digest(data) for path, data in catalog.lock_files().items()
    }
    for path, sha256 in {**generated, **catalog.extras}.items():
        if fault := _fault(channel.root, path, sha256):
            rebuild = "Run `macgpu build` to put the file back. To do without it, delete it and use --repair."
            yield CODES.finding(fault[0], path, fault[1], _REPAIR if path in generated else rebuild)


def _indexes(channel: Channel, catalog: Catalog) -> Iterator[Finding]:
    entries = catalog.all_packages()
    for subdir in (*layout.SUBDIRS, *catalog.frozen_subdirs()):
        path = layout.index_path(subdir)
        data = channel.read(path)
        if data is None:
            yield CODES.finding("missing-file", path, "The index is not there.", _REPAIR)
        elif difference := _index_difference(data, index_document(subdir, entries, catalog.stamp)):
            yield CODES.finding("altered-file", path, difference, _REPAIR)


def _index_difference(data: bytes, expected: dict[str, Any]) -> str:
    try:
        document = json.loads(data)
        if document == expected:
            return ""
        actual, wanted = indexed_records(document), indexed_records(expected)
    except (ValueError, RecursionError):
        return "The file is not a valid index."
    kinds = {
        "lacks": wanted.keys() - actual.keys(),
        "should not offer": actual.keys() - wanted.keys(),
        "misdescribes": {name for name in wanted.keys() & actual.keys() if wanted[name] != actual[name]},
    }
    parts = [
        f"{verb} {min(names)}" + (f" (and {len(names) - 1} more)" if len(names) > 1 else "")
        for verb, names in kinds.items()
        if names
    ]
    return f"The index {', and '.join(parts) or 'is not the one that macgpu wrote'}."


def _strays(channel: Channel, catalog: Catalog) -> Iterator[Finding]:
    expected = {layout.PRIVATE, layout.README, *_known_files(catalog)}
    expected.update(folder for folder in layout.FOLDERS if (channel.root / folder).is_dir())
    for prefix in ("", *(f"{folder}/" for folder in layout.FOLDERS if folder in expected)):
        for name in sorted(os.listdir(channel.root / prefix)):
            if prefix + name not in expected and not layout.is_litter(name):
                yield _stray(prefix + name)


def _stray(path: str) -> Finding:
    message, fix = "macgpu did not put this file here.", "Move it out of the channel."
    if path.startswith("."):  # Such as a web server's settings.
        return CODES.finding(
            "stray-file", path, message, "Make sure that your web server hides it.", "warning"
        )
    if path in layout.RIVAL_INDEXES:
        message = "Another tool wrote this index. Clients prefer it, and so miss new packages and yanks."
        fix = "Delete it, and run no other indexer on this channel."
    elif path.endswith(SUFFIXES) and not layout.is_frozen(path):
        message = "This package was never published, so it has not been audited."
        fix = "Give it to `macgpu publish`, or move it out of the channel."
    return CODES.finding("stray-file", path, message, fix)
