"""Put locks and their packages into the channel: all of them, or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from macgpu.channel import Channel, Entry, layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.lock_checks import lock_fault
from macgpu.channel.storage.locks import Lock
from macgpu.channel.storage.names import frozen_clashes
from macgpu.checksums import checksums, digest
from macgpu.errors import MacgpuError
from macgpu.freezing.codes import FreezeRefused, changed_meanwhile
from macgpu.freezing.packages import Packages


@dataclass
class Changes:
    """What a freeze has found to write, with the channel open to other writers all the while."""

    seen: Mapping[str, Lock]
    """The locks as they were when the freeze began."""
    solved: dict[str, Lock] = field(default_factory=dict)
    renamed: dict[str, Lock] = field(default_factory=dict)
    """Locks that keep their packages, under another name for the environment."""
    environment_files: dict[str, bytes] = field(default_factory=dict)
    frozen: dict[str, Entry] = field(default_factory=dict)
    micromamba: str = ""

    def applied_to(self, catalog: Catalog) -> Catalog:
        digests = {path: digest(data) for path, data in self.environment_files.items()}
        catalog = catalog.with_frozen(self.frozen.values())
        for name, lock in {**self.renamed, **self.solved}.items():
            catalog = catalog.with_lock(name, lock)
        return replace(
            catalog,
            extras={**catalog.extras, **digests},
            micromamba=self.micromamba or catalog.micromamba,
        )


def check_names(catalog: Catalog, names: Sequence[str]) -> None:
    """A lock's files must not take the place of an environment file."""
    extras = {path.lower() for path in catalog.extras}
    for path in map(layout.lock_path, names):
        if path.lower() in extras:
            raise MacgpuError(
                f"The channel has an environment file at {path}.", "Give the lock another name with --name."
            )


def check_clashes(catalog: Catalog, changes: Changes) -> None:
    if clashes := list(frozen_clashes(catalog, changes.frozen.values())):
        raise FreezeRefused(clashes)


def store(channel: Channel, changes: Changes, packages: Packages) -> Catalog:
    with channel.transaction() as change:
        before = channel.catalog()
        catalog = changes.applied_to(before)
        if conflict := _conflict(before, catalog, changes, packages):
            raise changed_meanwhile(conflict)
        check_clashes(before, changes)
        for number, (path, entry) in enumerate(sorted(changes.frozen.items())):
            if packages.is_held(entry):
                continue
            staged = change.scratch_path(f"{number}.frozen")
            with staged.open("wb") as copy:
                if checksums(packages.file(entry), copy).sha256 != entry.sha256:
                    raise MacgpuError(
                        f"{packages.file(entry)} changed after its audit.", "Run the command again."
                    )
            change.move(staged, path)
        for path, data in sorted(changes.environment_files.items()):
            if not channel.holds(path, data):
                change.write(path, data)
        channel.save(change, catalog)
    return catalog


def _conflict(before: Catalog, after: Catalog, changes: Changes, packages: Packages) -> str:
    """What another writer has done since the solve that would spoil the result."""
    if path := packages.vanished():
        return f"{path} was pruned"
    for path, entry in changes.frozen.items():
        if before.frozen.get(path, entry).sha256 not in (entry.sha256, ""):
            return f"{path} was frozen with other bytes"
    for name, lock in {**changes.renamed, **changes.solved}.items():
        if before.locks.get(name) not in (changes.seen.get(name), lock):
            return f"the lock {name} was changed by another command"
    spellings: dict[str, str] = {}
    for name in after.locks:
        if (other := spellings.setdefault(name.lower(), name)) != name:
            return f"{other} was frozen, which is the same name as {name} on a Mac"
    return next(filter(None, (lock_fault(after, lock) for lock in changes.solved.values())), "")
