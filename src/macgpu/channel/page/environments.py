"""The environments that the installer can offer: each lock, and each environment file that has no lock."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from macgpu.channel import layout
from macgpu.channel.page.gpus import Gpus, shared_gpus
from macgpu.channel.page.packages import Package, Stack
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.lock_checks import lock_fault
from macgpu.formats.environment_files import specs_in
from macgpu.formats.specs import admits_series, is_spec, pinned_version, satisfies, spec_name
from macgpu_doctor.core.frameworks import BY_PACKAGE, CUDNN_PACKAGE, FRAMEWORKS, TOOLKIT_PACKAGE
from macgpu_doctor.core.runtime import holds_nvidia_files
from macgpu_doctor.core.versions import major_minor

_RUNTIME_TITLES = {TOOLKIT_PACKAGE: "CUDA toolkit", CUDNN_PACKAGE: "cuDNN"}


@dataclass(frozen=True)
class Environment:
    name: str
    """What `install` calls it: the stem of its environment file."""
    members: Mapping[str, Entry]
    """By name. For an environment with no lock, these are only the channel's own packages."""
    files: Sequence[str]
    specs: Sequence[str]
    revision: int = 0
    """The lock's revision, or 0 if it has no lock."""
    fault: str = ""
    """Why its lock can no longer be installed."""

    @property
    def frameworks(self) -> list[Entry]:
        """Those with GPU code come first."""
        order = sorted(FRAMEWORKS, key=lambda framework: not framework.has_gpu_code)
        return [self.members[each.package] for each in order if each.package in self.members]

    @property
    def title(self) -> str:
        return ", ".join(f"{BY_PACKAGE[build.name].title} {build.version}" for build in self.frameworks)

    @property
    def stack(self) -> Stack:
        built_for = Stack.of(self.frameworks[0]) if self.frameworks else Stack("", "", "")
        cuda, cudnn, python = (
            self.members[name].version if name in self.members else pinned_version(self.specs, name) or pin
            for name, pin in zip((TOOLKIT_PACKAGE, CUDNN_PACKAGE, "python"), built_for, strict=True)
        )
        return Stack(cuda and major_minor(cuda), cudnn, python and major_minor(python))

    @property
    def gpus(self) -> Gpus | None:
        return shared_gpus(build.gpus for build in self.frameworks)

    @property
    def needed_on_the_mac(self) -> list[str]:
        return _needed_on_the_mac(self.members)


def list_environments(
    catalog: Catalog, pool: Pool, packages: Sequence[Package], files: Mapping[str, bytes]
) -> tuple[list[Environment], list[str]]:
    """The environments in the order of their frameworks' builds, and the files that no builds can satisfy."""
    environments, unusable = [], []
    for name, lock in catalog.locks.items():
        paths = [layout.lock_path(name), layout.explicit_path(name)]
        paths += {layout.environment_path(name)} & catalog.extras.keys()
        members, fault = _by_name(catalog.members(lock)), lock_fault(catalog, lock)
        environments.append(Environment(name, members, paths, lock.specs, lock.revision, fault))
    locked = set(map(layout.environment_path, catalog.locks))
    for path in sorted(catalog.extras.keys() - locked - {layout.DOCTOR}):
        specs = specs_in(files.get(path))
        if specs and (builds := _Needs(pool, specs).builds()) is not None:
            environments.append(Environment(PurePosixPath(path).stem, _by_name(builds), [path], specs))
        else:
            unusable.append(path)
    places = {package.entry.filename: place for place, package in enumerate(packages)}

    def order(environment: Environment) -> tuple[object, ...]:
        place = [places.get(build.filename, len(places)) for build in environment.frameworks[:1]]
        return bool(environment.fault), not place, place, environment.name

    return sorted(environments, key=order), unusable


def needed_for(pool: Pool, specs: Sequence[str]) -> list[str]:
    """What a Mac needs besides the drivers, if it installs `specs` from the channel."""
    return _needed_on_the_mac(_by_name(_Needs(pool, specs).builds() or ()))


def _needed_on_the_mac(members: Mapping[str, Entry]) -> list[str]:
    """The Mac's owner must install the toolkit or cuDNN wherever the channel's build of it is empty."""
    runtime = (members[name] for name in _RUNTIME_TITLES if name in members)
    empty = (each for each in runtime if not holds_nvidia_files(each.name, each.version, each.build))
    return [f"{_RUNTIME_TITLES[each.name]} {each.version}" for each in empty]


def _by_name(entries: Iterable[Entry]) -> dict[str, Entry]:
    return {entry.name: entry for entry in entries}


class _Needs:
    """Which of our own builds an environment file would get. What conda-forge supplies is taken on trust."""

    def __init__(self, pool: Pool, specs: Sequence[str]) -> None:
        self._pool = pool
        self._specs = specs
        self._python = pinned_version(specs, "python")
        self._found: dict[str, list[Entry] | None] = {}

    def builds(self) -> list[Entry] | None:
        """None if the channel has no builds that fit together."""
        return self._all(self._specs)

    def _all(self, specs: Sequence[str]) -> list[Entry] | None:
        builds: dict[str, Entry] = {}
        for spec in filter(self._pool.is_ours, specs):
            if spec not in self._found:
                self._found[spec] = []  # Packages may need each other.
                # Solvers take a build with a tracked feature, such as the empty cuDNN, only as a last resort.
                ranked = sorted(self._pool.matching(spec), key=lambda e: bool(e.record.get("track_features")))
                self._found[spec] = next(filter(None, map(self._with_needs, ranked)), None)
            if (found := self._found[spec]) is None:
                return None
            builds |= _by_name(found)
        return list(builds.values())

    def _with_needs(self, entry: Entry) -> list[Entry] | None:
        asked = (spec for spec in self._specs if spec_name(spec) == entry.name)
        pythons = [spec for spec in entry.depends if spec_name(spec) == "python" and is_spec(spec)]
        if (
            entry.yanked
            or not all(satisfies(entry, spec) for spec in asked)
            or (self._python and not admits_series(pythons, self._python))
            or (needs := self._all(entry.depends)) is None
        ):
            return None
        return [entry, *needs]
