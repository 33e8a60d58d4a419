"""Which of the channel's own packages depend on which."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, TypeVar

from macgpu.channel.codes import CODES
from macgpu.channel.layout import SUBDIRS
from macgpu.channel.storage.entries import Entry
from macgpu.findings import Finding, Severity
from macgpu.formats.specs import Candidate, is_spec, spec_name

if TYPE_CHECKING:
    from rattler import PackageRecord


_Build = TypeVar("_Build", bound=Candidate)


class Builds(Generic[_Build]):
    """Packages to match specs against. Each is parsed once, however many specs are put to it."""

    def __init__(self, builds: Iterable[_Build]) -> None:
        self._by_name: dict[str, list[_Build]] = defaultdict(list)
        self._parsed: dict[str, list[tuple[PackageRecord, _Build]]] = {}
        for build in builds:
            self._by_name[build.name].append(build)

    def named(self, name: str) -> list[_Build]:
        return self._by_name.get(name, [])

    def matching(self, spec: str) -> Iterator[_Build]:
        """The newest comes first. Nothing matches a malformed spec, and a malformed package matches none."""
        name = spec_name(spec)
        if not self.named(name) or not is_spec(spec):
            return iter(())
        from rattler import BuildString, MatchSpec, PackageRecord
        from rattler.exceptions import InvalidPackageNameError, InvalidVersionError

        if name not in self._parsed:
            parsed = self._parsed[name] = []
            for each in self.named(name):
                with suppress(InvalidPackageNameError, InvalidVersionError, OverflowError):
                    string = BuildString.new_unchecked(each.build)
                    parsed.append(
                        (PackageRecord(name, each.version, string, each.build_number, "osx-64"), each)
                    )
            parsed.sort(key=lambda pair: (pair[0].version, pair[1].build_number), reverse=True)
        matches = MatchSpec(spec).matches
        return (build for record, build in self._parsed[name] if matches(record))


class Pool(Builds[Entry]):
    """The channel's packages, yanked ones included."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        super().__init__(entries := list(entries))
        # A third party's package that was published by hand is ours only until it is yanked.
        self._own_names = {entry.name for entry in entries if entry.fingerprint or not entry.yanked}
        self._is_met: dict[str, bool] = {}

    def is_ours(self, spec: str) -> bool:
        """Whether this channel, and not conda-forge, has to supply a dependency."""
        name = spec_name(spec)
        return name in self._own_names or name.endswith("-mac") or name.startswith("macgpu-")

    def providers(self, spec: str) -> list[Entry]:
        return list(self.matching(spec))

    def lacks(self, spec: str) -> bool:
        """Whether a spec is for the channel to meet, and no solver would find a package for it."""
        if spec not in self._is_met:
            self._is_met[spec] = not self.is_ours(spec) or any(
                not each.yanked for each in self.matching(spec)
            )
        return not self._is_met[spec]

    def unmet(self, entry: Entry) -> Iterator[str]:
        return filter(self.lacks, entry.depends)

    def unmet_finding(self, entry: Entry, spec: str, severity: Severity) -> Finding:
        fix = f"Publish a build of {spec_name(spec)} that fits, first or in the same command."
        if yanked := self.providers(spec):
            cause = f"{yanked[0].filename}, which fits, is yanked"
            fix = f"Undo that yank, or publish another build of {spec_name(spec)} that fits."
        elif others := [f"{other.version} {other.build}" for other in self.named(spec_name(spec))]:
            more = f" and {len(others) - 3} more" if len(others) > 3 else ""
            cause = f"the channel has only {', '.join(others[-3:])}{more}"
        else:
            cause = f"the channel has no {spec_name(spec)}"
        return CODES.finding(
            "missing-dependency", entry.filename, f"This package needs {spec}, and {cause}.", fix, severity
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
