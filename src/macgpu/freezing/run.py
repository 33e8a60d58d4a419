"""One run of `macgpu freeze`: choose the files, resolve those that need it, and store the result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from macgpu.channel import Channel, Entry, layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.lock_checks import stale_lock
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.freezing.codes import changed_meanwhile
from macgpu.freezing.composing import Workshop
from macgpu.freezing.downloads import Downloads, Progress
from macgpu.freezing.packages import Packages, is_made
from macgpu.freezing.planning import Planner
from macgpu.freezing.reasons import Reasons
from macgpu.freezing.resolving import Resolver
from macgpu.freezing.selection import Options, Selection
from macgpu.freezing.storing import Changes, check_clashes, check_names, store
from macgpu.freezing.updates import update_findings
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
    name: str = "",
    relax: bool = False,
    without: Sequence[str] = (),
    update_packages: Sequence[str] = (),
) -> Result:
    """Freeze `files`, or else each environment that the channel can serve. Raises FreezeRefused."""
    if name and len(files) != 1:
        raise MacgpuError("A name can be given to only one lock.", "Give exactly one environment file.")
    progress, project = progress or Progress(), project or find_project()
    options = Options(name, relax, without, update, update_packages)
    if not dry_run:
        channel.finish_interrupted()
    if not files:
        channel.require()
    before, selection = channel.catalog(), Selection(channel, project, options)
    downloads, is_stored = Downloads(progress), False
    packages, reasons = Packages(channel, downloads), Reasons(Pool(before.published()), project)
    resolver = Resolver(Workshop(channel, packages, reasons), progress.notice)
    planner = Planner(before, options, packages, resolver, reasons)
    jobs = selection.given(files) if files else planner.servable(selection.known())
    check_names(before, [job.name for job in jobs])

    try:
        changes = planner.plan(jobs)
        restored = _restore(channel, changes, packages, [job.name for job in jobs] if files else None)
        if dry_run:
            check_clashes(before, changes)
            after = changes.applied_to(before)
        else:
            after, is_stored = store(channel, changes, packages), True
    except (MacgpuError, OSError):
        if path := packages.vanished():
            raise changed_meanwhile(f"{path} was pruned") from None
        raise
    finally:
        downloads.close(keep=not is_stored)

    findings = [*planner.findings, *packages.findings]
    findings += filter(None, (stale_lock(after, name) for name in sorted(after.locks)))
    findings += (each for job in jobs for each in update_findings(after, job.name))
    outcomes = [_outcome(job.name, before, after) for job in jobs]
    return Result(outcomes, restored, after.micromamba, list(dict.fromkeys(findings)))


def _restore(
    channel: Channel, changes: Changes, packages: Packages, names: Sequence[str] | None
) -> list[str]:
    """Add the lost files of these locks, or of all, to `changes`. Return the paths of all that come back."""
    before = channel.catalog()
    after = changes.applied_to(before)
    names = list(after.locks) if names is None else names

    def untouched(paths: Iterable[str]) -> list[Entry]:
        frozen = (
            after.frozen[path] for path in sorted({*paths} - {*changes.frozen}) if layout.is_frozen(path)
        )
        return [entry for entry in frozen if not entry.pruned or entry.path in current]

    current = {after.micromamba, *(path for name in names for path in after.locks[name].packages)}
    lost = packages.restore(entry for entry in untouched(current) if not is_made(entry))
    earlier = {path for name in names for lock in after.revisions(name) for path in lock.packages} - current
    lost += packages.restore_if_possible(untouched(earlier))
    changes.frozen |= {entry.path: replace(entry, pruned=False) for entry in lost}
    return [
        path
        for path, entry in sorted(changes.frozen.items())
        if path in before.frozen and not before.frozen[path].pruned and not packages.is_held(entry)
    ]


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
