"""Which GPUs a build runs on, by architecture, and which cards belong to each architecture."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from macgpu_doctor.core.gpu_coverage import COMPILED_AT_FIRST_START, NO_CODE, READY, coverage_levels
from macgpu_doctor.tables.gpus import DRIVEN_FAMILIES, NAMES, find_gpu

_FAMILIES = {"Fermi": (20,), "Kepler": (30, 35), "Maxwell": (50, 52), "Pascal": (61,)}


@dataclass(frozen=True)
class Gpus:
    """The architectures at each level of support, by name. A family is split only if its members differ."""

    ready: str
    slow_start: str
    unsupported: str
    runs_on: frozenset[int]


@dataclass(frozen=True)
class Architecture:
    title: str
    number: int
    """As in sm_35. 0 if no build can have code for it."""
    has_driver: bool
    cards: tuple[str, ...]


def shared_gpus(descriptions: Iterable[str]) -> Gpus | None:
    """The GPUs that can run all of some builds, from each one's `gpus`. None if no build has GPU code."""
    return _shared_gpus(frozenset(filter(None, descriptions)))


@cache
def _shared_gpus(descriptions: frozenset[str]) -> Gpus | None:
    builds = list(filter(None, map(coverage_levels, descriptions)))
    if not builds:
        return None
    levels = {gpu: min(build[gpu] for build in builds) for gpu in builds[0]}
    names: dict[int, list[str]] = {READY: [], COMPILED_AT_FIRST_START: [], NO_CODE: []}
    for family, members in _FAMILIES.items():
        if len({levels[gpu] for gpu in members}) > 1:
            for gpu in members:
                names[levels[gpu]].append(_title(family, gpu))
        elif levels[members[0]] or family != "Fermi":  # No toolkit after CUDA 8 supports Fermi.
            names[levels[members[0]]].append(family)
    ready, slow_start, unsupported = map(", ".join, names.values())
    return Gpus(ready, slow_start, unsupported, frozenset(gpu for gpu in levels if levels[gpu]))


@cache
def architectures() -> list[Architecture]:
    """Every card that the doctor knows by name, from the oldest architecture to the newest.

    A name can be under two architectures, since NVIDIA sold different chips as a GT 730.
    """
    cards: dict[tuple[str, int], set[str]] = {}
    for gpu in sorted(filter(None, map(find_gpu, NAMES)), key=lambda gpu: gpu.capability):
        capability = int(gpu.capability.replace(".", ""))
        number = max((each for each in _FAMILIES.get(gpu.family, ()) if each <= capability), default=0)
        name = re.sub(r"^GeForce | \dGB$", "", gpu.name)
        cards.setdefault((gpu.family, number), set()).add(name)
    return [
        Architecture(_title(family, number), number, family in DRIVEN_FAMILIES, _in_order(names))
        for (family, number), names in cards.items()
    ]


def _title(family: str, number: int) -> str:
    return f"{family} {number / 10}" if len(_FAMILIES.get(family, ())) > 1 else family


def _in_order(cards: Iterable[str]) -> tuple[str, ...]:
    """The GTX 980 comes before the GTX 1080."""
    return tuple(sorted(cards, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(5), name)))
