"""Find every pin of a file that cannot be met, each with the nearest version that can."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from macgpu.channel.storage.dependencies import Builds
from macgpu.formats.specs import spec_name, version_and_build
from macgpu.freezing.frameworks import foreign_framework, is_own_name
from macgpu.freezing.nearness import distance, series
from macgpu.freezing.other_systems import LINUX_ONLY, known_elsewhere
from macgpu.tools.solver import (
    Build,
    Limits,
    Solution,
    find_builds,
    fit_for_high_sierra,
    solve_for_high_sierra,
)
from macgpu_doctor.core.frameworks import GPU_FRAMEWORKS, Framework

_NEAREST_VERSIONS = 3
_NEAREST_SERIES = 4
_MAX_REASON_LINES = 8


@dataclass(frozen=True)
class Unmet:
    """An entry that cannot be had as it is written. `nearest` is a version that can, if there is one."""

    text: str
    name: str
    reason: str
    nearest: str = ""
    can_drop: bool = False
    """The package is of no use on a Mac."""
    framework: Framework | None = None
    """The entry is this framework, or needs a release of it that the channel lacks."""
    details: str = ""
    """In the solver's words."""

    @property
    def can_relax(self) -> bool:
        return bool(self.nearest) or self.can_drop


@dataclass(frozen=True)
class Fitted:
    """`specs` are the nearest to the file's that can be installed together, as `records`."""

    specs: list[str]
    records: list[dict[str, Any]]
    unmet: list[Unmet]


def fit(
    channels: Sequence[str | Path], specs: Sequence[str], limits: Limits, offered: Collection[str]
) -> Fitted:
    """`offered` are the names that the first channel supplies, and so hides in the others."""
    found = find_builds(channels, sorted(set(map(spec_name, specs))))
    found = [
        each for each in found if each.name not in offered or each.url.startswith(Path(channels[0]).as_uri())
    ]
    found += [
        Build(each["name"], each["version"], each["build"], each["build_number"], "") for each in limits.spare
    ]
    builds = Builds(found)
    solution = fit_for_high_sierra(channels, _stages(specs, builds), limits)
    versions = {record["name"]: record["version"] for record in solution.records}

    fitted, unmet, absent = [], [], []
    for spec in specs:
        name, choice = spec_name(spec), solution.choices.get(spec)
        if choice == spec or (spec == name and name in versions):
            fitted.append(spec)
        elif name in versions:
            fitted.append(f"{name} =={versions[name]}")
            unmet.append(Unmet(spec, name, _pin_fault(spec, builds), versions[name]))
        else:
            absent.append(spec)
    unmet += _absent(channels, absent, fitted, builds, limits)
    return Fitted(fitted, solution.records, sorted(unmet, key=lambda each: specs.index(each.text)))


def _stages(specs: Sequence[str], builds: Builds[Build]) -> list[Mapping[str, Sequence[str]]]:
    """What matters most is settled first: the framework's series, then Python, and then the rest."""
    specs = [spec for spec in specs if builds.named(spec_name(spec))]
    main = [spec for spec in specs if spec_name(spec) in (each.package for each in GPU_FRAMEWORKS)]
    python = [spec for spec in specs if spec_name(spec) == "python"]
    ours = [spec for spec in specs if is_own_name(spec_name(spec))]

    def names(some: Sequence[str]) -> dict[str, list[str]]:
        return {f"any {name}": [name] for name in map(spec_name, some)}

    def ladders(some: Sequence[str], is_close: bool = False) -> dict[str, list[str]]:
        pinned = (spec for spec in some if spec != spec_name(spec))
        return {spec: list(dict.fromkeys(_ladder(spec, builds, is_close))) for spec in pinned}

    first = [names(main), ladders(main, is_close=True), names(python), ladders(python), ladders(main)]
    return [*first, names(ours), ladders(ours), names(specs), ladders(specs)]


def _ladder(spec: str, builds: Builds[Build], is_close: bool) -> Iterator[str]:
    """The spec and then looser ones. If `is_close`, only those in the series that it asks for."""
    name, (wanted, _) = spec_name(spec), version_and_build(spec)
    yield from (each for each in (spec, f"{name} {wanted}".strip()) if next(builds.matching(each), None))
    versions = sorted(
        {each.version for each in builds.named(name)}, key=lambda each: (distance(wanted, each), each)
    )
    if is_close:
        versions = [version for version in versions if series(version) == series(wanted)]
    firsts = {tuple(series(version)): None for version in versions}
    of_each_series = [next(each for each in versions if tuple(series(each)) == key) for key in firsts]
    nearest = [*versions[:_NEAREST_VERSIONS], *of_each_series[:_NEAREST_SERIES]]
    yield from (f"{name} =={version}" for version in nearest if wanted)
    if wanted and not is_close:
        yield f"{name} <{versions[0]}"


def _pin_fault(spec: str, builds: Builds[Build]) -> str:
    if next(builds.matching(spec), None):
        return "it does not fit the rest of the environment on macOS 10.13"
    if next(builds.matching(f"{spec_name(spec)} {version_and_build(spec)[0]}".strip()), None):
        return "that build does not exist for macOS"
    return "that version does not exist for macOS"


def _absent(
    channels: Sequence[str | Path],
    specs: Sequence[str],
    fitted: Sequence[str],
    builds: Builds[Build],
    limits: Limits,
) -> Iterator[Unmet]:
    """Why no version at all of each of these can be installed."""
    names = {spec: spec_name(spec) for spec in specs}
    reasons = {name: known_elsewhere(name) for name in names.values()}
    missing = [name for name in reasons if not (reasons[name] or builds.named(name) or is_own_name(name))]
    reasons |= {build.name: LINUX_ONLY for build in find_builds(channels[-1:], missing, ["linux-64"])}
    blocked = [name for name in reasons if builds.named(name) and not reasons[name]]
    # With any framework allowed, the solver shows whether that is all that stands in the way.
    alone = solve_for_high_sierra(channels, [[name] for name in blocked], limits._replace(constraints=()))
    together = solve_for_high_sierra(channels, [[*fitted, name] for name in blocked], limits)
    for spec, name in names.items():
        if reasons[name]:
            yield Unmet(spec, name, f"it {reasons[name]}", can_drop=True)
        elif name not in blocked:
            yield Unmet(
                spec, name, "neither conda-forge nor this channel has a package of that name for macOS"
            )
        else:
            yield _blocked(spec, alone[blocked.index(name)], together[blocked.index(name)])


def _blocked(spec: str, alone: Solution, together: Solution) -> Unmet:
    for record in alone.records:
        if framework := foreign_framework(record["name"], record["build"]):
            reason = f"it needs {framework.title}, and only conda-forge's CPU build would suit it"
            return Unmet(spec, spec_name(spec), reason, framework=framework)
    reason = "can be installed on macOS 10.13" if alone.failure else "fits the rest of the environment"
    lines = (alone.failure or together.failure).splitlines()
    details = "\n".join(lines[:_MAX_REASON_LINES] + ["..."] * (len(lines) > _MAX_REASON_LINES))
    return Unmet(spec, spec_name(spec), f"no version of it {reason}", details=details)
