"""Choose the wheels of a `pip:` section, and find every entry that cannot be met."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from resolvelib import BaseReporter, ResolutionImpossible, ResolutionTooDeep, Resolver

from macgpu.channel import Entry
from macgpu.errors import MacgpuError
from macgpu.formats.specs import spec_name
from macgpu.freezing.pins import Unmet
from macgpu.freezing.pip.provider import UNUSABLE, Choice, Key, Need, Provider, Release, needs_of
from macgpu.freezing.pip.releases import NeedsFramework, OnlySource, Releases
from macgpu.freezing.pip.section import PipEntry
from macgpu.tools.downloading import local_path

MAX_ROUNDS = 20_000

_Cause = tuple[Need, Choice | None]  # A need that cannot be met, and the release that has it.


@dataclass
class Chosen:
    """`needs` has the projects that each one needs, extras aside."""

    releases: dict[str, Release] = field(default_factory=dict)
    needs: dict[str, set[str]] = field(default_factory=dict)
    unmet: list[Unmet] = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)


def choose_wheels(releases: Releases, without: Collection[str]) -> Chosen:
    """An entry that cannot be met is loosened, and else set aside, until the rest resolve."""
    python = releases.around.python
    entries = [entry for entry in releases.section.entries if entry.applies(python)]
    given_up = {entry.name: why for entry in entries if (why := _file_fault(entry, releases))}
    reasons: dict[str, str] = {}
    unbuilt: list[Unmet] = []
    provider = Provider(python, releases, releases.requirements, {*without})
    while True:
        wanted = [entry for entry in entries if entry.name not in given_up]
        roots = {entry.name: entry for entry in wanted}
        try:
            result = _resolve(provider, wanted, releases.loosened)
        except OnlySource as error:
            name, root = str(error), _root(str(error), roots, provider)
            reason = f"{name} is published only as source code"
            if name in roots:
                given_up[name] = reason
            else:
                unbuilt.append(Unmet(root.text, name, f"it needs {name}, and {reason}"))
            provider.without.add(name)
            continue
        if isinstance(result, dict):
            break
        suspects = [_root(parent.name if parent else need.name, roots, provider) for need, parent in result]
        pinned = [
            each for each in suspects if each.requirement.specifier and each.name not in releases.loosened
        ]
        culprit = min(pinned or suspects, key=lambda each: each.name != result[0][0].name)
        reasons.setdefault(culprit.name, _reason(result, releases))
        if culprit in pinned and not culprit.url:
            releases.loosened.add(culprit.name)
        else:
            given_up[culprit.name] = _reason(result, releases)

    chosen = Chosen({name: each.release for (name, _), each in result.items()})
    for name, release in chosen.releases.items():
        chosen.needs[name] = {need.name for need in provider.get_dependencies(Choice(release, ""))}
    chosen.left_out, chosen.unmet = provider.left_out, unbuilt
    for entry in entries:
        if entry.name in given_up:
            is_foreign = not entry.url and releases.index.project(entry.name).is_for_other_systems
            chosen.unmet.append(Unmet(entry.text, entry.name, given_up[entry.name], can_drop=is_foreign))
        elif entry.name in releases.loosened:
            chosen.unmet.append(
                Unmet(entry.text, entry.name, reasons[entry.name], str(chosen.releases[entry.name].version))
            )
    return chosen


def wheel_packages(chosen: Chosen, releases: Releases) -> Iterator[Entry]:
    """A conda package for each chosen wheel. A frozen one serves if its dependencies are here."""
    names = {project: releases.conda_name(project) for project in chosen.releases}
    present = {*names.values(), *(entry.name for entry in releases.around.members)}
    for project, release in chosen.releases.items():
        wheel, frozen = release.wheel, release.frozen
        if frozen and frozen.name == names[project] and present.issuperset(map(spec_name, frozen.depends)):
            yield frozen
        elif wheel:
            if not (source := releases.original(release) if frozen else wheel):
                raise MacgpuError(
                    f"{wheel.filename} has to be packaged again for this environment, and no source has it.",
                    "Give the original environment file, with the wheel where that file expects it.",
                )
            depends = sorted({names[each] for each in chosen.needs[project]} - {names[project]})
            is_private = releases.section.is_private
            yield releases.wheels.package(source, names[project], releases.series, depends, is_private)


def _resolve(
    provider: Provider, entries: Sequence[PipEntry], loosened: Collection[str]
) -> dict[Key, Choice] | list[_Cause]:
    loose = dict.fromkeys(loosened, SpecifierSet())
    needs = [need for entry in entries for need in needs_of(entry.requirement, loose.get(entry.name))]
    provider.origins.clear()
    try:
        return dict(Resolver(provider, BaseReporter[Need, Choice, Key]()).resolve(needs, MAX_ROUNDS).mapping)
    except ResolutionImpossible as error:
        return [(cause.requirement, cause.parent) for cause in error.causes]
    except NeedsFramework as error:
        raise NeedsFramework(error.project, provider.origins[error.project]) from None
    except ResolutionTooDeep:
        raise MacgpuError(
            f"No set of wheels for the `pip:` section was found in {MAX_ROUNDS:,} steps.",
            "Pin the versions of its main packages, so that there are fewer combinations to try.",
        ) from None


def _root(name: str, roots: Mapping[str, PipEntry], provider: Provider) -> PipEntry:
    """The entry of the file that led to a project."""
    while name not in roots:
        name = provider.origins[name]
    return roots[name]


def _file_fault(entry: PipEntry, releases: Releases) -> str:
    if entry.needs_building:
        return "it is source code, not a wheel"
    if (path := local_path(entry.url)) and not path.is_file():
        return "there is no such file"
    if path and not releases.index.fits(path.name):
        return f"this wheel is not for Python {releases.series} on macOS 10.13"
    return ""


def _reason(causes: Sequence[_Cause], releases: Releases) -> str:
    need, parent = causes[0]
    target = f"Python {releases.series} on macOS 10.13"
    if need.name == UNUSABLE and parent:
        return (
            f"{parent.name} {parent.release.version} needs another Python, or has metadata that is not valid"
        )
    # The first release that was tried speaks for the rest.
    users = {parent.name: (need, parent) for need, parent in reversed(causes) if parent}
    clauses = [f"{name} {parent.release.version} needs {need}" for name, (need, parent) in users.items()]
    if supplied := releases.around.supplied.get(need.name):
        return ", and ".join([*clauses, f"conda supplies {supplied.entry.name} {supplied.entry.version}"])
    project = releases.index.project(need.name)
    versions = [wheel.version for wheel in project.wheels]
    if project.is_for_other_systems:
        fault = f"{need.name} exists only for other systems than macOS"
    elif not (project.platforms or project.has_source):
        fault = f"no package index or folder has {need.name}"
    elif not any(need.specifier.filter(versions, prereleases=True)):
        fault = f"{need} has no wheel for {target}"
    elif len({str(need) for need, _ in causes}) > 1:
        fault = f"no release of {need.name} suits all that need it"
    else:
        fault = f"the wheels of {need} are ruled out by a hash, a constraint or a conda package's bounds"
    return ", and ".join([*clauses, fault])
