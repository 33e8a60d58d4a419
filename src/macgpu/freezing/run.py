"""One run of `macgpu freeze`: choose the files, resolve those that need it, and store the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from macgpu.channel import Channel, Entry, layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.lock_checks import stale_lock
from macgpu.channel.storage.locks import Lock
from macgpu.errors import MacgpuError
from macgpu.findings import Finding, has_errors
from macgpu.freezing.codes import CODES, FreezeRefused
from macgpu.freezing.downloads import Downloads, Progress
from macgpu.freezing.packages import Packages
from macgpu.freezing.resolving import Resolver
from macgpu.freezing.selection import Request, given_requests, known_requests, lacking
from macgpu.freezing.storing import Changes, check_names, store
from macgpu.project import Project, find_project


@dataclass(frozen=True)
class FreezeOutcome:
    """One lock. `added` and `removed` compare it with the one that it replaces, and are empty for a first."""

    name: str
    environment: str
    action: Literal["frozen", "updated", "unchanged"]
    members: list[Entry]
    added: list[Entry]
    removed: list[Entry]


@dataclass(frozen=True)
class Result:
    """`restored` are the paths of frozen files that had been lost or altered. `micromamba` is a path too."""

    outcomes: list[FreezeOutcome]
    restored: list[str]
    micromamba: str
    findings: list[Finding]


def freeze(
    channel: Channel,
    files: Sequence[Path] = (),
    *,
    update: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
    project: Project | None = None,
) -> Result:
    """Freeze `files`, or else each environment that the channel can serve. Raises FreezeRefused."""
    progress = progress or Progress()
    if not dry_run:
        channel.finish_interrupted()
    before = channel.catalog()
    requests, findings = _choose(channel, project or find_project(), files)
    check_names(before, [request.name for request in requests])

    downloads, is_stored = Downloads(progress), False
    try:
        packages = Packages(channel, downloads)
        changes = _plan(before, requests, Resolver(channel, packages, progress.notice), update, findings)
        after = changes.applied_to(channel.catalog())
        names = [request.name for request in requests] if files else list(after.locks)
        needed = {after.micromamba, *(path for name in names for path in after.locks[name].packages)}
        untouched = (
            after.frozen[path] for path in sorted(needed - {*changes.frozen}) if layout.is_frozen(path)
        )
        changes.frozen |= {entry.path: entry for entry in packages.restore(untouched)}
        restored = [
            path
            for path, entry in sorted(changes.frozen.items())
            if path in before.frozen and not before.frozen[path].pruned and not packages.is_held(entry)
        ]
        if not dry_run:
            after, is_stored = store(channel, changes, packages), True
    finally:
        downloads.close(keep=not is_stored)

    findings += packages.findings
    findings += filter(None, (stale_lock(after, name) for name in sorted(after.locks)))
    outcomes = [_outcome(request.name, before, after) for request in requests]
    return Result(outcomes, restored, after.micromamba, list(dict.fromkeys(findings)))


def _choose(channel: Channel, project: Project, files: Sequence[Path]) -> tuple[list[Request], list[Finding]]:
    """A file that needs a package of ours which the channel lacks is an error only if it was given."""
    if not files:
        channel.require()
    catalog = channel.catalog()
    pool, requests, findings = Pool(catalog.published()), [], list[Finding]()
    for request in given_requests(channel, project, files) if files else known_requests(channel, project):
        if spec := lacking(pool, request.specs):
            message = f"It needs {spec}, which the channel at {channel.root} lacks."
            fix = "Build or publish that package, or give the right folder with --channel."
            if not files:
                message, fix = f"Skipped: the channel has no {spec}.", ""
            findings.append(
                CODES.finding("not-in-channel", request.name, message, fix, "error" if files else "info")
            )
        else:
            requests.append(request)
            findings += request.findings
    if has_errors(findings):
        raise FreezeRefused(findings)
    if not (requests or catalog.locks):
        gaps = "".join(f"\n{each.subject}: {each.message.removeprefix('Skipped: ')}" for each in findings)
        raise MacgpuError(
            f"The channel can serve none of the environment files.{gaps}",
            "Build their packages with `macgpu build`, or give an environment file of your own.",
        )
    return requests, findings


def _plan(
    catalog: Catalog, requests: Sequence[Request], resolver: Resolver, update: bool, findings: list[Finding]
) -> Changes:
    """Adds to `findings`. Only a new or changed file, or `update`, takes the network."""
    changes = Changes()
    for request in requests:
        changes.environment_files[layout.environment_path(request.name)] = request.text
        lock = catalog.locks.get(request.name)
        if lock and not update and set(lock.specs) == set(request.specs):
            if lock.environment != request.environment:
                changes.renamed[request.name] = replace(lock, environment=request.environment)
            continue
        try:
            resolved = resolver.environment(request.name, request.specs)
        except FreezeRefused as refusal:
            findings += refusal.findings
            continue
        findings += resolved.findings
        paths = tuple(entry.path for entry in resolved.members)
        changes.solved[request.name] = Lock(request.environment, tuple(sorted(request.specs)), paths)
        changes.frozen |= {entry.path: entry for entry in resolved.members if layout.is_frozen(entry.path)}
    if has_errors(findings):
        raise FreezeRefused(findings)
    if changes.solved and not catalog.micromamba:
        resolved = resolver.micromamba()
        findings += resolved.findings
        for entry in resolved.members:
            changes.frozen[entry.path], changes.micromamba = entry, entry.path
    return changes


def _outcome(name: str, before: Catalog, after: Catalog) -> FreezeOutcome:
    old, new = before.locks.get(name), after.locks[name]
    members = after.members(new)
    if old is None:
        return FreezeOutcome(name, new.environment, "frozen", members, [], [])
    added = [entry for entry in members if entry.path not in old.packages]
    removed = [entry for entry in before.members(old) if entry.path not in new.packages]
    is_same = old == new and [each.record for each in members] == [
        each.record for each in before.members(old)
    ]
    return FreezeOutcome(
        name, new.environment, "unchanged" if is_same else "updated", members, added, removed
    )
