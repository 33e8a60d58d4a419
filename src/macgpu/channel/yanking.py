"""Take a package out of the index, and put it back. Its file and its name stay."""

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from macgpu.channel import layout
from macgpu.channel.catalog import Catalog
from macgpu.channel.codes import CODES
from macgpu.channel.dependencies import Pool
from macgpu.channel.entries import Entry
from macgpu.channel.folder import Channel
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.specs import satisfies, spec_name

MAX_REASON_LENGTH = 2000

_LIST_ITEM = re.compile(r"^\s*-\s+['\"]?([^#'\"\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class Yank:
    """`entries` as they now are: one, or two if the package was published in both formats."""

    entries: list[Entry]
    changed: bool
    findings: list[Finding]


def yank(channel: Channel, file: str, reason: str, dry_run: bool = False) -> Yank:
    """Yank `file`, or give a yanked one another reason. The findings name what depends on it."""
    reason = reason.strip()
    if not reason or len(reason) > MAX_REASON_LENGTH:
        raise MacgpuError(
            f"A yank needs a reason of 1 to {MAX_REASON_LENGTH} characters.",
            "Say what is wrong with the package, and what to use instead.",
        )
    return _set_reason(channel, file, reason, dry_run)


def undo_yank(channel: Channel, file: str, dry_run: bool = False) -> Yank:
    """Offer `file` again. The findings name what it needs that is still yanked."""
    return _set_reason(channel, file, None, dry_run)


def _set_reason(channel: Channel, file: str, reason: str | None, dry_run: bool) -> Yank:
    if not dry_run:
        channel.finish_interrupted()
    _find(channel, file)  # A mistyped folder or name should not leave a lock file behind.
    with nullcontext() if dry_run else channel.transaction() as change:
        found = _find(channel, file)
        entries = [replace(entry, yank_reason=reason) for entry in found]
        before = channel.catalog()
        after = before.with_entries(entries)
        if reason is None:
            _require_whole(channel, [entry for entry in found if entry.yanked])
            pool = Pool(after.published())
            findings = [pool.unmet_finding(entries[0], spec, "warning") for spec in pool.unmet(entries[0])]
        else:
            findings = list(_dependents(channel, after, entries[0]))
        if change:
            channel.save(change, after)
    return Yank(entries, entries != found, findings)


def _find(channel: Channel, file: str) -> list[Entry]:
    """`file` is a file name, with or without its folders and its suffix."""
    channel.require()
    entries, name = channel.entries(), PurePosixPath(file.strip()).name.lower()
    stems = {entry.stem for entry in entries if name in (entry.filename.lower(), entry.stem.lower())}
    if stems:
        return [entry for entry in entries if entry.stem in stems]
    similar = [entry.filename for entry in entries if entry.name in (name, layout.package_of(name))]
    similar = similar[-5:] or difflib.get_close_matches(
        name, [entry.filename for entry in entries], cutoff=0.8
    )
    fix = f"Did you mean {' or '.join(similar)}?" if similar else "`macgpu list` shows the file names."
    raise MacgpuError(f"{channel.root} has no package file named {file}.", fix)


def _require_whole(channel: Channel, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if not channel.holds_package(entry):
            raise MacgpuError(
                f"{entry.filename} stays yanked: its file in the channel is missing or altered.",
                "Publish the original file again, which restores it, and then undo the yank.",
            )


def _dependents(channel: Channel, catalog: Catalog, gone: Entry) -> Iterator[Finding]:
    """Warn of each package and environment file that could use `gone`, or one that falls with it."""
    pool = Pool(catalog.published())
    users: dict[str, list[tuple[str, str]]] = {}
    for subject, spec in _requirements(channel, catalog):
        users.setdefault(spec_name(spec), []).append((subject, spec))

    fallen, findings = [gone], {}
    out = {gone.filename}
    for lost in fallen:
        for subject, spec in users.get(lost.name, ()):
            if subject in out or not satisfies(lost, spec):
                continue
            left = [other for other in pool.providers(spec) if not other.yanked and other.filename not in out]
            if left:
                message = f"It needs {spec}, and must now use another, such as {left[-1].filename}."
                findings[subject] = CODES.finding("dependency-yanked", subject, message)
                continue
            message = f"It needs {spec}, and can no longer be installed."
            fix = f"Publish a replacement for {gone.filename}."
            findings[subject] = CODES.finding("missing-dependency", subject, message, fix, "warning")
            out.add(subject)
            if subject in catalog.entries:
                fallen.append(catalog.entries[subject])
    yield from findings.values()


def _requirements(channel: Channel, catalog: Catalog) -> Iterator[tuple[str, str]]:
    for entry in catalog.offered():
        for spec in entry.depends:
            yield entry.filename, spec
    for path in catalog.extras:
        if path.endswith(".yml"):
            for spec in _LIST_ITEM.findall((channel.read(path) or b"").decode(errors="replace")):
                yield path, spec.strip()
