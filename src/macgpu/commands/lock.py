"""macgpu lock"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_findings, print_json, print_notice, print_table, say
from macgpu.findings import REPORT_VERSION, report_document
from macgpu_doctor.core.wording import listing

if TYPE_CHECKING:
    from macgpu.channel.storage.catalog import Catalog
    from macgpu.channel.storage.locks import Lock
    from macgpu.channel.upkeep.revisions import LockEdit


@click.group("lock")
def command() -> None:
    """List, restore and drop the revisions of locks.

    A lock is the exact set of packages that `macgpu freeze` chose for an environment file. Each change
    makes a new revision. The earlier revisions and their packages are kept until you drop them.

    \b
    Examples:
      macgpu lock list
      macgpu lock restore vision 2
      macgpu lock drop vision 1
    """


@command.command("list")
@click.argument("name", required=False)
@channel_option
@json_option
def list_locks(name: str | None, channel: Path, as_json: bool) -> None:
    """Show the channel's locks, or the revisions of one lock.

    \b
    Examples:
      macgpu lock list
      macgpu lock list vision
    """
    from rich.filesize import decimal

    from macgpu.channel import open_channel
    from macgpu.channel.upkeep.revisions import find_lock

    opened = open_channel(channel, notify=print_notice)
    opened.finish_interrupted()
    opened.require()
    catalog = opened.catalog()
    if name is None:
        rows = [
            {**_row(catalog, each, lock), "revisions": [kept.revision for kept in catalog.revisions(each)]}
            for each, lock in sorted(catalog.locks.items())
        ]
    else:
        name = find_lock(catalog, name)
        revisions = catalog.revisions(name)
        rows = [
            {**_row(catalog, name, lock), **_changes(before, lock), "current": lock is revisions[-1]}
            for before, lock in zip((None, *revisions), revisions, strict=False)
        ]
    if as_json:
        print_json({"version": REPORT_VERSION, "revisions" if name else "locks": rows})
    elif not rows:
        say(f"{channel} has no locks. `macgpu freeze` makes them.")
    else:
        headings = (
            "Lock",
            "Revision",
            "Environment",
            "Packages",
            "Size",
            "Changes" if name else "Revisions kept",
        )
        cells = (
            (
                row["name"],
                f"{row['revision']}{' (current)' * row.get('current', False)}",
                row["environment"],
                str(len(row["packages"])),
                decimal(row["size"]),
                _describe(row) if name else str(len(row["revisions"])),
            )
            for row in rows
        )
        print_table(headings, cells)


def _row(catalog: "Catalog", name: str, lock: "Lock") -> dict[str, Any]:
    size = sum(entry.size for entry in catalog.members(lock))
    described = {"name": name, "revision": lock.revision, "environment": lock.environment}
    return {**described, "specs": lock.specs, "packages": lock.packages, "size": size}


def _changes(before: "Lock | None", lock: "Lock") -> dict[str, list[str]]:
    old, new = {*(before or lock).packages}, {*lock.packages}
    return {"added": sorted(new - old), "removed": sorted(old - new)}


def _describe(row: dict[str, Any]) -> str:
    from macgpu.channel.layout import stem_of

    named = {key: [stem_of(path.rpartition("/")[2]) for path in row[key]] for key in ("added", "removed")}
    return "; ".join(f"{key} {listing(stems, at_most=3)}" for key, stems in named.items() if stems) or "-"


@command.command("restore")
@click.argument("name")
@click.argument("revision", type=click.IntRange(min=1))
@channel_option
@dry_run_option
@json_option
def restore_lock(name: str, revision: int, channel: Path, dry_run: bool, as_json: bool) -> None:
    """Make an earlier revision of a lock the current one.

    The restored lock gets the next revision number, so the revision that it replaces is kept too. The
    channel's copy of the environment file is restored with it.

    \b
    Examples:
      macgpu lock restore vision 2
    """
    from macgpu.channel import open_channel
    from macgpu.channel.upkeep.revisions import restore

    edit = restore(open_channel(channel, notify=print_notice), name, revision, dry_run)
    verb = "Would restore" if dry_run else "Restored"
    done = f"{verb} revision {revision} of {edit.name} as revision {edit.revisions[0]}."
    _print(edit, done if edit.changed else f"{edit.name} already matches revision {revision}.", as_json)


@command.command("drop")
@click.argument("name")
@click.argument("revision", type=click.IntRange(min=1), required=False)
@channel_option
@dry_run_option
@json_option
def drop_lock(name: str, revision: int | None, channel: Path, dry_run: bool, as_json: bool) -> None:
    """Drop an earlier revision of a lock, or the whole lock.

    With no REVISION, the lock and all its revisions are dropped. `macgpu prune` then deletes the packages
    that no other revision needs.

    \b
    Examples:
      macgpu lock drop vision 1
      macgpu lock drop vision
    """
    from macgpu.channel import open_channel
    from macgpu.channel.upkeep.revisions import drop

    edit = drop(open_channel(channel, notify=print_notice), name, revision, dry_run)
    what = f"revision {revision} of {edit.name}" if revision else f"the lock {edit.name}, with every revision"
    hint = "`macgpu prune` deletes the packages that no other revision needs."
    _print(edit, f"Would drop {what}." if dry_run else f"Dropped {what}. {hint}", as_json)


def _print(edit: "LockEdit", line: str, as_json: bool) -> None:
    if as_json:
        print_json(
            report_document(edit.findings, name=edit.name, revisions=edit.revisions, changed=edit.changed)
        )
    else:
        print_findings(edit.findings, err=True)
        say(line)
