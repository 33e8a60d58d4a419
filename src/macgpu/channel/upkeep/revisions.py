"""Go back to an earlier revision of a lock, and drop revisions that are no longer wanted."""

import difflib
import json
from dataclasses import dataclass, replace

from macgpu.channel import layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.lock_checks import stale_lock
from macgpu.channel.storage.locks import SIGNATURE, Lock
from macgpu.channel.upkeep.editing import editing, save_and_delete
from macgpu.channel.upkeep.verifying import package_faults
from macgpu.checksums import digest
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.environment_files import specs_in
from macgpu_doctor.core.conda_settings import CHANNEL
from macgpu_doctor.core.wording import listing


@dataclass(frozen=True)
class LockEdit:
    """`revisions` are the numbers of those that were dropped, or that of the current one after a restore."""

    name: str
    revisions: list[int]
    changed: bool
    findings: list[Finding]


def find_lock(catalog: Catalog, given: str) -> str:
    """The name of a lock, from that name in any letter case or from the name of one of its files."""
    names = {name.lower(): name for name in catalog.locks}
    wanted = given.strip().lower().removeprefix(f"{layout.ENVIRONMENTS}/")
    for suffix in ("", layout.LOCK_SUFFIX, layout.EXPLICIT_SUFFIX, ".yml"):
        if name := names.get(wanted.removesuffix(suffix)):
            return name
    similar = [names[each] for each in difflib.get_close_matches(wanted, names)]
    fix = f"Did you mean {listing(similar, 'or')}?" if similar else "`macgpu lock list` shows the locks."
    raise MacgpuError(f"The channel has no lock named {given}.", fix)


def restore(channel: Channel, given: str, revision: int, dry_run: bool = False) -> LockEdit:
    """Make a copy of a revision the newest one, so that the revision which it replaces is kept too."""
    with editing(channel, dry_run) as change:
        before = channel.catalog()
        name = find_lock(before, given)
        lock = _find_revision(before, name, revision)
        _require_installable(channel, before, name, lock)
        # The next `freeze` would undo the restore if the environment file still asked for something else.
        path, text = layout.environment_path(name), _environment_file(channel, name, lock)
        after = replace(before.with_lock(name, lock), extras={**before.extras, path: digest(text)})
        if change:
            if not channel.holds(path, text):
                change.write(path, text)
            channel.save(change, after)
    findings = list(filter(None, [stale_lock(after, name)]))
    return LockEdit(name, [after.locks[name].revision], after != before, findings)


def drop(channel: Channel, given: str, revision: int | None = None, dry_run: bool = False) -> LockEdit:
    """Forget one earlier revision, or the whole lock. The packages stay until the next prune."""
    with editing(channel, dry_run) as change:
        catalog = channel.catalog()
        name = find_lock(catalog, given)
        revisions, files = catalog.revisions(name), []
        if revision is None:
            kept, files = [], [layout.lock_path(name), layout.explicit_path(name)]
            path = layout.environment_path(name)
            if path in catalog.extras and SIGNATURE.encode() in (channel.read(path) or b""):
                files.append(path)
        elif _find_revision(catalog, name, revision) is revisions[-1]:
            raise MacgpuError(
                f"Revision {revision} is the current revision of {name}, so it cannot be dropped by itself.",
                f"Restore another revision first, or run `macgpu lock drop {name}` to drop the whole lock.",
            )
        else:
            kept = [lock for lock in revisions if lock.revision != revision]
        if change:
            extras = {path: sha256 for path, sha256 in catalog.extras.items() if path not in files}
            save_and_delete(
                channel, change, replace(catalog.with_revisions(name, kept), extras=extras), files
            )
    return LockEdit(
        name, [lock.revision for lock in revisions if revision in (None, lock.revision)], True, []
    )


def _find_revision(catalog: Catalog, name: str, revision: int) -> Lock:
    for lock in catalog.revisions(name):
        if lock.revision == revision:
            return lock
    raise MacgpuError(
        f"The lock {name} has no revision {revision}.", f"`macgpu lock list {name}` shows its revisions."
    )


def _require_installable(channel: Channel, catalog: Catalog, name: str, lock: Lock) -> None:
    refusal = f"Revision {lock.revision} of {name} was not restored."
    members = catalog.members(lock)
    for entry in members:
        if entry.yanked or entry.pruned:
            state = f"yanked: {entry.yank_reason}" if entry.yanked else "no longer in the channel."
            undo = f", or first run `macgpu yank {entry.filename} --undo`" * entry.yanked
            raise MacgpuError(
                f"{refusal} It needs {entry.filename}, which is {state}", f"Choose another revision{undo}."
            )
    for fault in package_faults(channel, members):
        raise MacgpuError(f"{refusal} {fault.subject}: {fault.message}", fault.fix)


def _environment_file(channel: Channel, name: str, lock: Lock) -> bytes:
    """A lock of format 2 did not keep the text, but its specs are all that it asked for."""
    if lock.environment_file:
        return lock.environment_file.encode()
    present = channel.read(layout.environment_path(name))
    if present and lock == channel.catalog().locks[name] and {*specs_in(present)} == {*lock.specs}:
        return present
    lines = [
        f"# What {name}.lock.yml was solved from. {SIGNATURE}",
        f"name: {json.dumps(lock.environment)}",
        f"channels: [{CHANNEL}, conda-forge, nodefaults]",
        "dependencies:",
        *(f"  - {json.dumps(spec)}" for spec in lock.specs),
    ]
    return "".join(f"{line}\n" for line in lines).encode()
