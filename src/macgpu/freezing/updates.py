"""Whether the channel has something better than what a lock holds. This needs no network."""

from collections.abc import Iterator, Sequence

from macgpu.channel import Entry, layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.coverage import gpus_of
from macgpu.channel.storage.dependencies import Builds
from macgpu.findings import Finding
from macgpu.formats.specs import satisfies, spec_name
from macgpu.freezing.codes import CODES, lines
from macgpu.freezing.frameworks import foreign_framework, translate
from macgpu_doctor.core.frameworks import ALIAS_BUILD, BY_PACKAGE
from macgpu_doctor.core.wording import listing


def update_findings(catalog: Catalog, name: str) -> Iterator[Finding]:
    lock, offered = catalog.locks[name], Builds(catalog.offered())
    members = [entry for entry in catalog.members(lock) if not entry.build.startswith(ALIAS_BUILD)]
    specs = lock.request.get("specs") or [each for spec in lock.specs for each in translate(spec)]
    better, on_cpu = {}, []
    for entry in members:
        if framework := foreign_framework(entry.name, entry.build):
            on_cpu.append(entry.stem)
            if counterpart := next(offered.matching(framework.package), None):
                better[entry] = next(offered.matching(f"{framework.package} =={entry.version}"), counterpart)
        elif not layout.is_frozen(entry.path) and (newer := _newer(entry, members, specs, offered)):
            better[entry] = newer
    if on_cpu:
        message = f"The lock holds {listing(on_cpu)}, which does not use the GPU."
        fix = f"When the channel has a GPU build, run `macgpu freeze {name}.yml --update`."
        yield CODES.finding("cpu-build", name, message, fix, "warning")
    if better:
        message = lines(
            "An update is available:", [f"{old.stem} -> {new.stem}" for old, new in better.items()]
        )
        options = " ".join(f"--update-package {entry.name}" for entry in better)
        yield CODES.finding("update-available", name, message, f"Run `macgpu freeze {name}.yml {options}`.")


def _newer(
    entry: Entry, members: Sequence[Entry], specs: Sequence[str], offered: Builds[Entry]
) -> Entry | None:
    """The best build that outranks `entry`, and that the file and the lock's other packages allow."""
    by_name = {each.name: each for each in members}
    # A pin that --relax had to loosen now stands for the version that it got.
    pins = [
        spec if satisfies(held, spec) else f"{held.name} =={held.version}"
        for spec in specs
        if (held := by_name.get(spec_name(spec))) and spec != held.name
    ]
    # A framework takes its Python and its toolkit along, unless the file pins them.
    held_back = set(map(spec_name, pins)) if entry.name in BY_PACKAGE else by_name
    followers = offered if entry.name in BY_PACKAGE else Builds[Entry](())
    bounds = [*pins, *(spec for each in members for spec in (*each.depends, *each.constrains))]
    for build in offered.matching(f"{entry.name} >={entry.version}"):
        is_newer = (
            not satisfies(build, f"{entry.name} =={entry.version}") or build.build_number > entry.build_number
        )
        is_demoted = build.record.get("track_features") and not entry.record.get("track_features")
        if (
            (is_newer or gpus_of(build) > gpus_of(entry))
            and not is_demoted
            and all(satisfies(build, spec) for spec in bounds if spec_name(spec) == entry.name)
            and all(
                _can_follow(spec, by_name, pins, followers)
                for spec in build.depends
                if spec_name(spec) in held_back
            )
        ):
            return build
    return None


def _can_follow(spec: str, members: dict[str, Entry], pins: Sequence[str], offered: Builds[Entry]) -> bool:
    """Whether a pinned package meets `spec` as it is, or in another build that its pin allows."""
    own_pins = [pin for pin in pins if spec_name(pin) == spec_name(spec)]
    others = (each for each in offered.matching(spec) if all(satisfies(each, pin) for pin in own_pins))
    return satisfies(members[spec_name(spec)], spec) or any(others)
