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
    if not (fault := lock_fault(catalog, catalog.locks[name])):
        return None
    message = (
        f"conda can no longer install it: {fault}. {name}.explicit.txt, which needs no solver, is as it was."
    )
    return CODES.finding("stale-lock", layout.lock_path(name), message, update_fix(name))


def locks_naming(catalog: Catalog, entries: Sequence[Entry]) -> list[str]:
    paths = {entry.path for entry in entries}
    return sorted(name for name, lock in catalog.locks.items() if not paths.isdisjoint(lock.packages))


def affected_locks(catalog: Catalog, entries: Sequence[Entry]) -> Iterator[Finding]:
    """A warning for each lock that names a package that has just been yanked or patched."""
    for name in locks_naming(catalog, entries):
        message = f"It names {entries[0].stem}. Its packages still fit together."
        yield stale_lock(catalog, name) or CODES.finding("lock-affected", layout.lock_path(name), message)
