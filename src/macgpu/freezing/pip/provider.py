"""What resolvelib, the resolver that pip uses, is told about projects, their releases and their needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from resolvelib import AbstractProvider

from macgpu.channel import Entry
from macgpu.formats.wheel import high_sierra_markers, tidy_requirement
from macgpu.freezing.pip.index import Wheel
from macgpu.freezing.pip.supplied import Supplied

MAX_RELEASES = 60  # Of one project. Each one that is tried has to be downloaded.
UNUSABLE = (
    "(another Python)"  # What a release needs if it cannot be installed at all. No project has this name.
)

Key = tuple[str, str]  # A project, and one of its extras or "".


@dataclass(frozen=True)
class Release:
    """One way to have a project: from a conda package, from a wheel, or from a wheel that is `frozen`."""

    name: str
    version: Version
    supplied: Supplied | None = None
    wheel: Wheel | None = None
    frozen: Entry | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Need:
    name: str
    specifier: SpecifierSet
    extra: str = ""
    release: Release | None = None
    """An extra needs the very release that it belongs to."""

    def __str__(self) -> str:
        return f"{self.name}{self.specifier}"

    def admits(self, release: Release) -> bool:
        return self.release in (None, release) and self.specifier.contains(release.version, prereleases=True)


@dataclass(frozen=True)
class Choice:
    release: Release
    extra: str

    @property
    def name(self) -> str:
        return self.release.name


def needs_of(requirement: Requirement, specifier: SpecifierSet | None = None) -> list[Need]:
    name, extras = canonicalize_name(requirement.name), sorted(requirement.extras)
    specifier = requirement.specifier if specifier is None else specifier
    return [Need(name, specifier, canonicalize_name(extra)) for extra in ("", *extras)]


@dataclass
class Provider(AbstractProvider[Need, Choice, Key]):
    """`releases` lists those of a project that meet a specifier, the best first. It is read lazily."""

    python: str
    releases: Callable[[str, SpecifierSet], Iterable[Release]]
    requirements: Callable[[Release, str], Sequence[str] | None]
    """Its Requires-Dist lines, as far as an extra or "" needs them. None if it needs another Python."""
    without: set[str]
    origins: dict[str, str] = field(default_factory=dict)
    """For each project that another one needs, the first that was seen to need it."""
    left_out: set[str] = field(default_factory=set)

    def identify(self, requirement_or_candidate: Need | Choice) -> Key:
        return requirement_or_candidate.name, requirement_or_candidate.extra

    def get_preference(self, identifier: Key, *_: Any, **state: Any) -> Any:
        """Exact pins go first, since they narrow the search, and then what caused the last conflict."""
        needs = [need for need, _ in state["information"][identifier]]
        is_exact = any(each.operator in ("==", "===") for need in needs for each in need.specifier)
        is_cause = any(self.identify(cause.requirement) == identifier for cause in state["backtrack_causes"])
        return not is_exact, not is_cause, identifier[0] in self.origins, identifier

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Need]],
        incompatibilities: Mapping[Key, Iterator[Choice]],
    ) -> Callable[[], Iterator[Choice]]:
        (name, extra), specifier = identifier, SpecifierSet()
        needs = [
            need for key in {identifier, (name, "")} if key in requirements for need in requirements[key]
        ]
        for need in needs:
            specifier &= need.specifier
        refused = set(incompatibilities[identifier])

        def matches() -> Iterator[Choice]:
            releases = () if name == UNUSABLE else self.releases(name, specifier)
            fitting = (each for each in releases if all(need.admits(each) for need in needs))
            choices = (Choice(each, extra) for each in islice(fitting, MAX_RELEASES))
            return (choice for choice in choices if choice not in refused)

        return matches

    def is_satisfied_by(self, requirement: Need, candidate: Choice) -> bool:
        return requirement.admits(candidate.release)

    def get_dependencies(self, candidate: Choice) -> list[Need]:
        release, markers = candidate.release, high_sierra_markers(self.python, candidate.extra)
        needs = [Need(release.name, SpecifierSet(), release=release)] * bool(candidate.extra)
        try:
            if (lines := self.requirements(release, candidate.extra)) is None:
                return [Need(UNUSABLE, SpecifierSet())]
            for requirement in (Requirement(tidy_requirement(line)) for line in lines):
                if not requirement.marker or requirement.marker.evaluate(markers):
                    needs += needs_of(requirement)
        except (InvalidRequirement, InvalidVersion, UndefinedComparison, UndefinedEnvironmentName):
            return [Need(UNUSABLE, SpecifierSet())]  # pip passes over such a release too.
        self.left_out |= {need.name for need in needs if need.name in self.without}
        for need in needs:
            if need.name != release.name:
                self.origins.setdefault(need.name, release.name)
        return [need for need in needs if need.name not in self.without]
