"""Which of the channel's own packages depend on which."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from macgpu.channel.codes import CODES
from macgpu.channel.entries import Entry
from macgpu.channel.layout import SUBDIRS
from macgpu.findings import Finding, Severity
from macgpu.formats.specs import satisfies, spec_name


class Pool:
    """Packages that may depend on one another."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        self._providers: dict[str, list[Entry]] = {}
        for entry in entries:
            self._by_name[entry.name].append(entry)

    def named(self, name: str) -> list[Entry]:
        return self._by_name.get(name, [])

    def is_ours(self, spec: str) -> bool:
        """Whether this channel, and not conda-forge, has to supply a dependency."""
        name = spec_name(spec)
        return name in self._by_name or name.endswith("-mac") or name.startswith("macgpu-")

    def providers(self, spec: str) -> list[Entry]:
        """The packages that satisfy a dependency, yanked ones included."""
        if spec not in self._providers:
            candidates = self.named(spec_name(spec))
            self._providers[spec] = [entry for entry in candidates if satisfies(entry, spec)]
        return self._providers[spec]

    def unmet(self, entry: Entry) -> Iterator[str]:
        """The entry's dependencies of our own that no solver would find."""
        for spec in entry.depends:
            if self.is_ours(spec) and all(provider.yanked for provider in self.providers(spec)):
                yield spec

    def unmet_finding(self, entry: Entry, spec: str, severity: Severity) -> Finding:
        fix = f"Publish a build of {spec_name(spec)} that fits, first or in the same command."
        if yanked := self.providers(spec):
            cause = f"{yanked[-1].filename}, which would do, is yanked"
            fix = f"Undo that yank, or publish another build of {spec_name(spec)} that fits."
        elif others := [f"{other.version} {other.build}" for other in self.named(spec_name(spec))]:
            more = f" and {len(others) - 3} more" if len(others) > 3 else ""
            cause = f"the channel has only {', '.join(others[-3:])}{more}"
        else:
            cause = f"the channel has no {spec_name(spec)}"
        return CODES.finding(
            "missing-dependency", entry.filename, f"It needs {spec}, and {cause}.", fix, severity
        )


def index_steps(published: Sequence[Entry], added: Sequence[Entry]) -> Iterator[tuple[str, list[Entry]]]:
    """The indexes to show on the way to `published`, each as a subdir and its entries.

    No one rename can change two indexes. So when both gain packages, they take turns in such a way that a
    package never appears before one that it depends on. Packages that need each other across the two
    subdirs are left to the end.
    """
    pending = {entry.filename: entry for entry in added}
    while len({entry.subdir for entry in pending.values()}) > 1:
        turns = ((subdir, _ready(subdir, list(pending.values()))) for subdir in SUBDIRS)
        subdir, ready = max(turns, key=lambda turn: len(turn[1]))
        if not ready:
            return
        for entry in ready:
            del pending[entry.filename]
        yield subdir, [entry for entry in published if entry.filename not in pending]


def _ready(subdir: str, pending: Sequence[Entry]) -> list[Entry]:
    """The pending packages of a subdir that need none of the other subdir's, directly or not."""
    ready = [entry for entry in pending if entry.subdir == subdir]
    held = {entry.name for entry in pending if entry.subdir != subdir}
    while held:
        blocked = {entry.filename for entry in ready if not held.isdisjoint(map(spec_name, entry.depends))}
        held = {entry.name for entry in ready if entry.filename in blocked}
        ready = [entry for entry in ready if entry.filename not in blocked]
    return ready
