"""What the commands share that change what the channel says of a package: yank, patch, record and prune."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

from macgpu.channel import layout
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.transaction import Transaction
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
    """Be the one writer of a channel that exists. A dry run gets no transaction, and takes no lock."""
    if not dry_run:
        channel.finish_interrupted()
    channel.require()  # First, so that a mistyped folder is not made.
    if dry_run:
        yield None
    else:
        with channel.transaction() as change:
            yield change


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
            f"{file} is a frozen package of conda-forge's, and not one of the channel's own.",
            "To avoid it, pin another version in the environment file, and run `macgpu freeze`.",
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
            "Say what is wrong with the package. Its users will read this on the channel's page.",
        )
    return reason
