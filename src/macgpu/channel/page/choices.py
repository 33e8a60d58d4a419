"""What an owner can install from a channel: each environment, and each framework's build that none has."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from macgpu.channel import layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.lock_checks import lock_fault
from macgpu.errors import MacgpuError
from macgpu.formats.environment_files import EnvironmentFile, parse_environment
from macgpu.formats.specs import admits_series, is_spec, pinned_version, satisfies, spec_name
from macgpu_doctor.core.frameworks import (
    BY_PACKAGE,
    CUDNN_PACKAGE,
    FRAMEWORKS,
    GPU_FRAMEWORKS,
    TOOLKIT_PACKAGE,
    install_specs,
)
from macgpu_doctor.core.versions import major_minor, version_key

_NAME = re.compile(r"(?!(?:base|root)$)\w[\w.+-]{0,99}", re.ASCII)
_VERSION = re.compile(r"\d+(\.\d+)*")


class Stack(NamedTuple):
    """What a build was made for. A version that it does not pin is empty."""

    cuda: str
    cudnn: str
    python: str

    @classmethod
    def of(cls, entry: Entry) -> "Stack":
        python = pinned_version(entry.depends, "python")
        return cls(
            entry.stack if entry.stack and _VERSION.fullmatch(entry.stack) else "",
            pinned_version(entry.depends, CUDNN_PACKAGE),
            python and major_minor(python),
        )

    def words(self) -> list[str]:
        titles = ("CUDA", "cuDNN", "Python")
        return [f"{title} {version}" for title, version in zip(titles, self, strict=True) if version]


@dataclass(frozen=True)
class Choice:
    """One environment to make. It has a `lock` or a `file`, or else only `specs`."""

    name: str
    builds: tuple[Entry, ...]
    """Its frameworks, with the GPU ones first."""
    stack: Stack
    specs: tuple[str, ...] = ()
    """What installs its first framework by name."""
    file: str = ""
    lock: str = ""
    has_kernel: bool = False


def find_choices(catalog: Catalog, files: Mapping[str, bytes]) -> tuple[list[Choice], list[str]]:
    """Also the paths of the environment files that cannot be installed from this channel."""
    pool = Pool(catalog.entries.values())
    by_name = _specs_by_build(pool)
    choices = []
    for name, lock in catalog.locks.items():
        if not lock_fault(catalog, lock):
            members = catalog.members(lock)
            choices.append(_choice(_plain(lock.environment, name), members, (), by_name, lock=name))
    locked = {layout.environment_path(choice.lock) for choice in choices}
    unusable = []
    for path in sorted(catalog.extras.keys() - locked - {layout.DOCTOR}):
        file = _parsed(files.get(path, b""))
        if file and (builds := _Needs(pool, file.specs).builds()) is not None:
            name = _plain(file.name, PurePosixPath(path).stem)
            choices.append(_choice(name, builds, file.specs, by_name, file=path))
        else:
            unusable.append(path)
    covered = {_key(build) for choice in choices for build in choice.builds}
    for key, (entry, specs) in by_name.items():
        if key not in covered:
            pins = (spec.replace("-mac=", "").replace("=", "").replace("toolkit", "") for spec in specs[1:])
            name = "-".join([BY_PACKAGE[entry.name].name, entry.version.replace("!", "_"), *pins])
            choices.append(Choice(name, (entry,), Stack.of(entry), specs))
    return sorted(choices, key=_order), unusable


def newest_first(version: str) -> list[int]:
    """Good enough to order a list; the solver has the real rules."""
    return [*(-int(number[:18]) for number in re.findall(r"\d+", version)), 1]


def _order(choice: Choice) -> tuple[object, ...]:
    """As a solver would choose: the builds for the default toolkit, then the newest."""
    firsts = [
        (build.name, bool(build.record.get("track_features")), newest_first(build.version))
        for build in choice.builds[:1]
    ]
    return not firsts, firsts, version_key(choice.stack.cuda), choice.name, choice.lock, choice.file


def _plain(name: str, stem: str) -> str:
    return name if _NAME.fullmatch(name) else stem if _NAME.fullmatch(stem) else f"{stem}-gpu"


def _parsed(data: bytes) -> EnvironmentFile | None:
    with suppress(MacgpuError):
        return parse_environment(data, "")
    return None


_Key = tuple[str, str, Stack]
_ByName = dict[_Key, tuple[Entry, tuple[str, ...]]]


def _key(entry: Entry) -> _Key:
    return entry.name, entry.version, Stack.of(entry)


def _specs_by_build(pool: Pool) -> _ByName:
    """The toolkit is always named. cuDNN and Python are, where two builds differ in nothing else."""
    builds = {
        _key(entry): entry
        for framework in GPU_FRAMEWORKS
        for entry in pool.named(framework.package)
        if not entry.yanked and not any(pool.unmet(entry))
    }
    alike = Counter((name, version, stack.cuda) for name, version, stack in builds)
    found: _ByName = {}
    for (name, version, stack), entry in builds.items():
        specs = install_specs(BY_PACKAGE[name], version, stack.cuda).split()[: 2 if stack.cuda else 1]
        if alike[name, version, stack.cuda] > 1:
            pins = {CUDNN_PACKAGE: stack.cudnn, "python": stack.python}
            specs += (f"{package}={pin}" for package, pin in pins.items() if pin)
        found[name, version, stack] = entry, tuple(specs)
    return found


def _choice(
    name: str,
    members: Iterable[Entry],
    specs: Sequence[str],
    by_name: _ByName,
    file: str = "",
    lock: str = "",
) -> Choice:
    named = {entry.name: entry for entry in members}
    frameworks = sorted(FRAMEWORKS, key=lambda framework: not framework.has_gpu_code)
    builds = tuple(named[each.package] for each in frameworks if each.package in named)
    own = Stack.of(builds[0]) if builds else Stack("", "", "")
    cuda, cudnn, python = (
        named[package].version if package in named else pinned_version(specs, package) or pin
        for package, pin in zip((TOOLKIT_PACKAGE, CUDNN_PACKAGE, "python"), own, strict=True)
    )
    _, direct = by_name.get(_key(builds[0]), (None, ())) if builds else (None, ())
    has_kernel = "ipykernel" in (*named, *map(spec_name, specs))
    return Choice(
        name, builds, Stack(cuda, cudnn, python and major_minor(python)), direct, file, lock, has_kernel
    )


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
                self._found[spec] = next(filter(None, map(self._with_needs, self._pool.matching(spec))), None)
            if (found := self._found[spec]) is None:
                return None
            builds |= {entry.name: entry for entry in found}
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
