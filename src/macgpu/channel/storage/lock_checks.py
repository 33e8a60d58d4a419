"""Whether a lock still holds, after a yank, a patch or a change to its environment file."""

from collections.abc import Iterator, Sequence

from macgpu.channel import layout
from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.locks import Lock
from macgpu.findings import Finding
from macgpu.formats.specs import satisfies, spec_name


def lock_fault(catalog: Catalog, lock: Lock) -> str:
    """Why a solver would no longer accept the lock. Empty if it would."""
    members = {entry.name: entry for entry in catalog.members(lock)}
    for entry in members.values():
        if entry.yanked:
            return f"{entry.filename} is yanked"
        if entry.pruned:
            return f"{entry.filename} is no longer in the channel"
        for spec in (*entry.depends, *entry.constrains):
            other = members.get(spec_name(spec))
            if other and not satisfies(other, spec):
                return f"{entry.filename} needs {spec}, and the lock has {other.filename}"
            if not other and spec in entry.depends and not spec.startswith("__"):
                return f"{entry.filename} needs {spec}, which the lock lacks"
    return ""


def update_fix(name: str) -> str:
    return f"Run `macgpu freeze {name}.yml --update`."


def stale_lock(catalog: Catalog, name: str) -> Finding | None:
    lock = catalog.locks[name]
    if fault := lock_fault(catalog, lock):
        message = (
            f"conda can no longer install this lock, because {fault}. {name}.explicit.txt needs no solver, "
            "and has not changed."
        )
        return CODES.finding("stale-lock", layout.lock_path(name), message, update_fix(name))
    names = {entry.name for entry in catalog.members(lock)}
    rivals = (entry for entry in catalog.entries.values() if entry.name in names and not entry.yanked)
    return next(filter(None, (_hidden(catalog, name, rival) for rival in rivals)), None)


def hidden_locks(catalog: Catalog, entry: Entry) -> list[Finding]:
    """A warning for each lock that has a package which the offered `entry` hides."""
    return [finding for name in sorted(catalog.locks) if (finding := _hidden(catalog, name, entry))]


def _hidden(catalog: Catalog, name: str, rival: Entry) -> Finding | None:
    member = next((each for each in catalog.members(catalog.locks[name]) if each.name == rival.name), None)
    if member is None:
        return None
    if layout.is_frozen(member.path):
        same = catalog.entries.get(member.filename)
        if same and not same.yanked and same.sha256 == member.sha256:
            return None
        cause = "With `channel_priority: strict`, conda cannot install this lock"
    elif (
        member.stem == rival.stem and member.filename != rival.filename and rival.filename.endswith(".conda")
    ):
        cause = "conda prefers a .conda file to a .tar.bz2, and so cannot install this lock"
    else:
        return None
    message = f"{rival.path} hides the locked package {member.path}. {cause}."
    fix = f"Run `macgpu freeze {name}.yml --update-package {rival.name}` to lock the published package."
    return CODES.finding("stale-lock", layout.lock_path(name), message, fix)


def affected_locks(catalog: Catalog, entries: Sequence[Entry]) -> Iterator[Finding]:
    """A warning for each lock that names a package that has just been yanked or patched."""
    paths = {entry.path for entry in entries}
    for name, lock in sorted(catalog.locks.items()):
        if not paths.isdisjoint(lock.packages):
            message = (
                f"This lock names {entries[0].stem}, and its packages still fit together. An install from "
                f"{name}.explicit.txt records the package's own dependencies, without any patch."
            )
            yield stale_lock(catalog, name) or CODES.finding("lock-affected", layout.lock_path(name), message)
