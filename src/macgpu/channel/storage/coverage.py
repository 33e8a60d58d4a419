"""Compare the builds of a package by the GPUs that they run on."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.entries import Entry
from macgpu.findings import Finding, Severity
from macgpu_doctor.core.gpu_coverage import coverage_levels, name_cards

_FERMI = 20  # No toolkit after CUDA 8 serves it, so every later build would seem to be a step back.


class Coverage(NamedTuple):
    """`left_out` names the cards that another offered build of the package runs on, and this one does not."""

    entry: Entry
    left_out: str


def gpus_of(entry: Entry) -> frozenset[int]:
    """The architectures that a build runs on, such as 30 for compute capability 3.0."""
    return _gpus_in(entry.gpus) if entry.gpus else frozenset()


@cache
def _gpus_in(words: str) -> frozenset[int]:
    return frozenset(gpu for gpu, level in coverage_levels(words).items() if level and gpu != _FERMI)


def widest_first(entries: Iterable[Entry]) -> list[Coverage]:
    """Group builds by package, with the widest first and the yanked last. Ties keep their order."""
    builds = defaultdict(list)
    for entry in entries:
        builds[entry.name].append(entry)
    ordered = []
    for group in builds.values():
        served = frozenset().union(*(gpus_of(entry) for entry in group if not entry.yanked))
        for entry in sorted(group, key=lambda entry: (entry.yanked, -len(gpus_of(entry)))):
            ordered.append(Coverage(entry, name_cards(served - gpus_of(entry)) if entry.gpus else ""))
    return ordered


def narrower_build(catalog: Catalog, entry: Entry, severity: Severity) -> list[Finding]:
    """A finding if solvers may prefer `entry` to an offered build that runs on GPUs which it does not."""
    wider = [
        other
        for other in (catalog.entries.values() if entry.gpus else ())
        if other.name == entry.name
        and not other.yanked
        and gpus_of(other) - gpus_of(entry)
        and _rank(entry) >= _rank(other)  # Solvers differ in how they break a tie.
    ]
    if not wider:
        return []
    widest = max(wider, key=lambda other: (len(gpus_of(other)), _rank(other)))
    message = (
        f"This build has no code for {name_cards(gpus_of(widest) - gpus_of(entry))}, and {widest.filename} "
        "does. Solvers can prefer this build, so an install or an update would break on those cards."
    )
    fix = (
        "Use a build with code for those cards. If no user of the channel has one, add --fewer-gpus."
        if severity == "error"
        else f"Tell the owners of those cards to ask for {widest.name}=={widest.version}={widest.build}."
    )
    return [CODES.finding("fewer-gpus", entry.filename, message, fix, severity)]


def _rank(entry: Entry) -> tuple[Any, ...]:
    from rattler import Version

    return not entry.record.get("track_features"), Version(entry.version), entry.build_number
