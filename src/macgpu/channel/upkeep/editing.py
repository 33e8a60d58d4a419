"""What is common to the commands that edit the catalog: yank, patch, record, prune and lock."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

from macgpu.channel import layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.channel import Channel, DiskFull
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.transaction import Transaction, finish_or_drop, is_disk_full
from macgpu.errors import MacgpuError
from macgpu.findings import Finding

MAX_REASON_LENGTH = 2000


@dataclass(frozen=True)
class CatalogEdit:
    """`entries` as they now are. A package that was published in both formats has two."""

    entries: list[Entry]
    changed: bool
    findings: list[Finding]


@contextmanager
def editing(channel: Channel, dry_run: bool) -> Iterator[Transaction | None]:
    """Be the one writer of a channel that exists. A dry run gets no transaction, and takes no mutex."""
    if not dry_run:
        channel.finish_interrupted()
    channel.require()  # First, so that a mistyped folder is not made.
    if dry_run:
        yield None
    else:
        with channel.transaction() as change:
            yield change


def save_and_delete(channel: Channel, change: Transaction, catalog: Catalog, paths: Sequence[str]) -> None:
    """Save `catalog` and delete the files that it no longer needs, even on a disk that is full.

    A transaction needs room for all its new files at once. Without that room, the files are deleted first,
    and the others are replaced one at a time. The page, which is large, gives up its room until the end.
    """
    try:
        for path in paths:
            change.delete(path)
        channel.save(change, catalog)
        return
    except OSError as error:
        if change.is_committed or not is_disk_full(error):
            raise
    finish_or_drop(channel.root)
    try:
        for path in (*paths, layout.PAGE):
            (channel.root / path).unlink(missing_ok=True)
        single = Transaction(channel.root)
        for path, data in sorted(channel.updates(catalog), key=lambda file: file[0] == layout.PAGE):
            single.write_now(path, data)
    except OSError as error:
        if not is_disk_full(error):
            raise
        state = (
            "The unneeded files were deleted, but the catalog, the indexes or the page are not up to date."
        )
        raise DiskFull(
            channel.root, error, state, "Free some disk space, then run `macgpu prune`."
        ) from error


def find_entries(channel: Channel, file: str) -> list[Entry]:
    """`file` is a file name, with or without its folders and its suffix."""
    entries, name = channel.entries(), PurePosixPath(file.strip()).name.lower()
    stems = {entry.stem for entry in entries if name in (entry.filename.lower(), entry.stem.lower())}
    if stems:
        return [entry for entry in entries if entry.stem in stems]
    if any(
        name in (entry.filename.lower(), entry.stem.lower()) for entry in channel.catalog().frozen.values()
    ):
        raise MacgpuError(
            f"{file} is a frozen third-party package, not one of the channel's own packages.",
            "To stop using it, pin another version in the environment file, and run `macgpu freeze`.",
        )
    similar = [entry.filename for entry in entries if entry.name in (name, layout.package_of(name))]
    similar = similar[-5:] or difflib.get_close_matches(
        name, [entry.filename for entry in entries], cutoff=0.8
    )
    fix = f"Did you mean {' or '.join(similar)}?" if similar else "`macgpu list` shows the file names."
    raise MacgpuError(f"{channel.root} has no package file named {file}.", fix)


def checked_reason(reason: str) -> str:
    reason = reason.strip()
    if not reason or len(reason) > MAX_REASON_LENGTH:
        raise MacgpuError(
            f"The reason must have 1 to {MAX_REASON_LENGTH} characters.",
            "Say what is wrong with the package. Users will read the reason on the channel's page.",
        )
    return reason
