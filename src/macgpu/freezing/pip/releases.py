"""The releases of pip's projects that one environment can take, in the order in which to try them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

from macgpu.channel import Entry, layout
from macgpu.formats.specs import satisfies, spec_name
from macgpu.freezing.frameworks import BY_PIP_NAME, CPU_NAMES
from macgpu.freezing.nearness import distance
from macgpu.freezing.packages import Packages
from macgpu.freezing.packing import MADE_FROM
from macgpu.freezing.pip.index import Index, Wheel
from macgpu.freezing.pip.provider import Release
from macgpu.freezing.pip.section import PipEntry, PipSection
from macgpu.freezing.pip.supplied import Supplied
from macgpu.freezing.pip.wheels import Wheels, wheel_of


class NeedsFramework(Exception):
    """A wheel needs a framework that the conda packages lack. PyPI's build of it would use only the CPU."""

    def __init__(self, project: str, needed_by: str = "") -> None:
        super().__init__(project)
        self.project, self.framework, self.needed_by = project, BY_PIP_NAME[project], needed_by


class OnlySource(Exception):
    """A project has no wheel in any release. To go back to what did not need it would go back years."""


@dataclass(frozen=True)
class Surroundings:
    """What the rest of a freeze has settled before pip's turn."""

    python: str
    """The whole version."""
    members: Sequence[Entry]
    supplied: Mapping[str, Supplied]
    specs: Sequence[str]
    """The file's conda specs."""
    taken_names: Collection[str]
    """Names that the channel's own packages have."""
    locked: Sequence[Entry]
    """The packages of the lock that is being replaced."""
    kept: Collection[str]
    """The paths of those among them that should not move."""
    barred: Collection[str]
    """File names of wheels."""


class _Planned(NamedTuple):
    name: str
    version: str
    build: str = "wheel"
    build_number: int = 0


@dataclass
class Releases:
    section: PipSection
    around: Surroundings
    index: Index
    wheels: Wheels
    packages: Packages
    loosened: set[str] = field(default_factory=set)
    """The projects whose pins cannot be met. Their releases are tried from the nearest on."""

    def __post_init__(self) -> None:
        self._entries = [each for each in self.section.entries if each.applies(self.around.python)]
        self._constraints = [each for each in self.section.constraints if each.applies(self.around.python)]
        self._members = {entry.name for entry in self.around.members}
        self._bounds = [*self.around.specs]
        self._bounds += [spec for each in self.around.members for spec in (*each.depends, *each.constrains)]
        self._kept_wheels = [
            wheel_of(entry) for entry in self.around.locked if entry.path in self.around.kept
        ]
        # One file's private wheel must not stand in for another file's project of the same name.
        locked = {entry.path for entry in self.around.locked}
        self._frozen = [
            Release(parse_wheel_filename(wheel.filename)[0], wheel.version, wheel=wheel, frozen=entry)
            for entry in sorted(self.packages.on_disk(), key=lambda entry: entry.path not in locked)
            if (wheel := wheel_of(entry))
            and entry.depends[0] == f"python {self.series}.*"
            and (entry.path in locked or not (self.section.is_private or entry.record[MADE_FROM]["private"]))
        ]

    @property
    def series(self) -> str:
        return ".".join(self.around.python.split(".")[:2])

    def conda_name(self, project: str) -> str:
        """A wheel takes the place and the name of a conda package that has another version of its project."""
        if supplied := self.around.supplied.get(project):
            return supplied.entry.name
        return (
            f"{project}-pypi" if project in self._members or project in self.around.taken_names else project
        )

    def __call__(self, name: str, specifier: SpecifierSet) -> Iterator[Release]:
        """The index is asked only after what conda supplies, and what the lock holds, have been tried."""
        asked = [each for each in (*self._entries, *self._constraints) if each.name == name]
        supplied = self.around.supplied.get(name)
        if name in BY_PIP_NAME and not supplied:
            raise NeedsFramework(name)
        if name in self.loosened:
            target, asked = str(asked[0].requirement.specifier), []
        for each in asked:
            specifier &= each.requirement.specifier
        is_one_file = any(each.url for each in asked) or any(
            each.hashes for each in asked if self.section.is_private
        )
        if supplied and not is_one_file and specifier.contains(supplied.version, prereleases=True):
            yield Release(name, supplied.version, supplied)
        if name in CPU_NAMES or (supplied and not self._can_replace(supplied)):
            return
        frozen = [each for each in self._frozen if each.name == name and self._is_usable(each, asked)]
        kept = [each for each in frozen if each.frozen and each.frozen.path in self.around.kept]
        yield from (each for each in kept if specifier.contains(each.version, prereleases=True))
        others = self._by_version([*frozen, *self._listed(name, specifier, asked)], specifier)
        if name in self.loosened:
            others.sort(key=lambda each: distance(target, str(each.version)))
        others.sort(key=lambda each: each.wheel not in self._kept_wheels)  # Its package may have been lost.
        if not (others or supplied or frozen or is_one_file) and self.index.project(name).is_source_only:
            raise OnlySource(name)
        yield from (each for each in others if each not in kept)

    def requirements(self, release: Release, extra: str) -> Sequence[str] | None:
        if release.supplied:
            return (
                release.supplied.extra_requirements(self.packages.file(release.supplied.entry))
                if extra
                else []
            )
        if release.frozen:
            origin = release.frozen.record[MADE_FROM]
            lines, requires_python = origin["requires"], origin["requires_python"]
        else:
            assert release.wheel
            info = self.wheels.info(release.wheel)
            lines, requires_python = info.requires, info.requires_python
        return lines if self.index.admits(requires_python) else None

    def original(self, release: Release) -> Wheel | None:
        """The wheel of a frozen release, where it can be downloaded."""
        asked = [each for each in self._entries if each.name == release.name]
        listed = self._listed(release.name, SpecifierSet(f"=={release.version}"), asked)
        return next((each.wheel for each in listed if each == release), None)

    def _listed(self, name: str, specifier: SpecifierSet, asked: Sequence[PipEntry]) -> Iterator[Release]:
        if named := next((each for each in asked if each.url), None):
            filename = unquote(urlsplit(named.url).path.rpartition("/")[2])
            sha256 = named.hashes[0] if len(named.hashes) == 1 else ""
            wheels = [Wheel(filename, parse_wheel_filename(filename)[1], named.url, sha256)]
        else:
            wheels = self.index.project(name).wheels
        is_exact = any(each.operator in ("==", "===") and "*" not in each.version for each in specifier)
        for wheel in wheels:
            if (is_exact or not wheel.is_yanked) and specifier.contains(wheel.version, prereleases=True):
                release = Release(name, wheel.version, wheel=wheel)
                if self.index.fits(wheel.filename) and self._is_usable(release, asked):
                    yield release

    def _by_version(self, releases: Sequence[Release], specifier: SpecifierSet) -> list[Release]:
        """The first of each version, and the newest version first."""
        first = {release.version: release for release in reversed(releases)}
        versions = specifier.filter(first, prereleases=self.section.allows_prereleases or None)
        return [first[version] for version in sorted(versions, reverse=True)]

    def _is_usable(self, release: Release, asked: Sequence[PipEntry]) -> bool:
        assert release.wheel
        planned = _Planned(self.conda_name(release.name), str(release.version))
        return (
            release.wheel.filename not in self.around.barred
            and all(satisfies(planned, spec) for spec in self._bounds if spec_name(spec) == planned.name)
            and not (release.frozen and any(each.url and not each.hashes for each in asked))
            and all(self.wheels.sha256(release.wheel) in each.hashes for each in asked if each.hashes)
            and (not release.frozen or self.packages.is_held(release.frozen))
        )

    def _can_replace(self, supplied: Supplied) -> bool:
        """Only a conda-forge package that holds this one project and no other."""
        holders = [each for each in self.around.supplied.values() if each.entry == supplied.entry]
        return layout.is_frozen(supplied.entry.path) and len(holders) == 1
