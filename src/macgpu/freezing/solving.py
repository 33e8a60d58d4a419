"""Solve the conda packages of one environment: on the GPU builds, and moving as little as possible."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion

from macgpu.channel import Channel, Entry
from macgpu.channel.storage.dependencies import Builds
from macgpu.findings import Finding
from macgpu.formats.specs import is_spec, satisfies, spec_name
from macgpu.freezing.codes import CODES
from macgpu.freezing.frameworks import GPU_BUILDS_ONLY, conda_spec, is_own_name
from macgpu.freezing.packages import Packages, exact_spec, is_made
from macgpu.freezing.pins import Fitted, Unmet, fit
from macgpu.freezing.pip.section import PipEntry
from macgpu.freezing.requests import plain_name
from macgpu.tools.environments import conda_forge
from macgpu.tools.solver import Limits, Solution, solve_for_high_sierra
from macgpu_doctor.core.frameworks import ALIAS_BUILD, BY_PACKAGE

# The newest solvers read these. conda 4.9, and the micromamba for macOS 10.13, do not.
_CONDITION = re.compile(r"\[.*\b(?:when|extras|flags)\s*=|;\s*if\b")


@dataclass(frozen=True)
class Earlier:
    """The lock that a freeze replaces. Its `members` stay as they are, unless they are `moving`."""

    members: Sequence[Entry] = ()
    moving: Collection[Entry] = ()
    moves_all: bool = False

    @property
    def kept(self) -> list[Entry]:
        return [] if self.moves_all else [entry for entry in self.members if entry not in self.moving]


@dataclass
class Solved:
    """With `unmet` entries, `specs` and `records` are the nearest environment that can be had."""

    specs: Sequence[str]
    records: list[dict[str, Any]] = field(default_factory=list)
    unmet: list[Unmet] = field(default_factory=list)
    failure: str = ""


class CondaSolver:
    """For one environment. `findings` has the builds that it excluded by their records alone."""

    def __init__(
        self, channel: Channel, packages: Packages, earlier: Earlier, pip: Sequence[PipEntry]
    ) -> None:
        self._offered = channel.catalog().offered()
        # A channel that another process is making has its catalog before it has an index.
        self._channels: list[str | Path] = [*[channel.root.resolve()] * bool(self._offered), conda_forge()]
        self._spare, self._earlier, self._pip = packages.spare_records(), earlier, pip
        self._excluded: list[str] = []
        self._fitted: dict[tuple[str, ...], Fitted] = {}
        self.findings: list[Finding] = []

    def solve(self, specs: Sequence[str], barred: Sequence[str], may_loosen: bool) -> Solved:
        while True:
            limits = Limits([*barred, *self._excluded], GPU_BUILDS_ONLY, self._spare)
            solved = self._solve_or_fit(specs, limits, may_loosen)
            if not (unreadable := dict(_conditional(solved.records))):
                return solved
            self._excluded += unreadable
            for stem, spec in unreadable.items():
                message = (
                    f"It depends on `{spec}`, a condition that the conda clients for macOS 10.13 cannot read."
                )
                self.findings.append(CODES.finding("build-excluded", stem, message))

    def aliases(self, members: Sequence[Entry]) -> Iterator[Entry]:
        """The empty packages by whose names add-ons ask for the frameworks among `members`."""
        by_name, offered = {entry.name: entry for entry in members}, Builds(self._offered)
        bounds = [spec for entry in members for spec in entry.constrains]
        for entry in members:
            if (framework := BY_PACKAGE.get(entry.name)) and framework.name not in by_name:
                fitting = [
                    alias
                    for alias in offered.matching(f"{framework.name} =={entry.version} {ALIAS_BUILD}*")
                    if all(satisfies(alias, spec) for spec in bounds if spec_name(spec) == alias.name)
                    and all(any(satisfies(each, spec) for each in members) for spec in alias.depends)
                ]
                yield from sorted(fitting, key=lambda alias: alias not in self._earlier.kept)[:1]

    def _solve_or_fit(self, specs: Sequence[str], limits: Limits, may_loosen: bool) -> Solved:
        fitted = self._fitted.get(tuple(specs))
        solution = self._solve(fitted.specs if fitted else specs, limits)
        if solution.failure and may_loosen:
            names = {entry.name for entry in self._offered}
            fitted = self._fitted[tuple(specs)] = fit(self._channels, specs, limits, names)
            solution = self._solve(fitted.specs, limits)
        if fitted:
            return Solved(fitted.specs, solution.records, fitted.unmet, solution.failure)
        return Solved(specs, solution.records, failure=solution.failure)

    def _solve(self, specs: Sequence[str], limits: Limits) -> Solution:
        """A wish binds a package only if it is installed, so each one that must stay is also asked for."""
        kept = [entry for entry in self._earlier.kept if not is_made(entry)]
        moving = [
            entry for entry in self._earlier.moving if not is_made(entry) and self._is_installable(entry)
        ]
        wanted = {entry: f"{entry.name} >{entry.version}" for entry in moving}
        wanted |= {entry: exact_spec(entry) for entry in kept}

        def rank(entry: Entry) -> int:
            """A framework takes Python and CUDA along when it moves. No other package does."""
            if entry in moving:
                return 0 if entry.name in BY_PACKAGE else 2
            return 1 if entry.name == "python" or is_own_name(entry.name) else 3

        wishes = [wanted[entry] for entry in sorted(wanted, key=rank)]
        specs = [*specs, *(entry.name for entry in moving)]
        # conda takes pip for a dependency of Python, and would refuse a lock that lacked it.
        requests = [[*specs, "pip"]] + [specs] * ("python" not in map(spec_name, specs))
        with_pip, *plain = solve_for_high_sierra(self._channels, requests, limits, wishes=wishes)
        if plain and not any(record["name"] == "python" for record in plain[0].records):
            return plain[0]
        if pins := dict(self._pips_pins(with_pip.records)):
            request = [*specs, "pip", *pins]
            return solve_for_high_sierra(self._channels, [request], limits, wishes=[*pins.values(), *wishes])[
                0
            ]
        return with_pip

    def _is_installable(self, entry: Entry) -> bool:
        """An old lock may hold a CPU framework, and an alias only follows its framework."""
        return entry.name not in map(spec_name, GPU_BUILDS_ONLY)

    def _pips_pins(self, records: Sequence[dict[str, Any]]) -> Iterator[tuple[str, str]]:
        """Where `pip:` pins what conda installs anyway, conda is asked for that version first."""
        by_name = {
            plain_name(each["name"]): each for each in records if "python" in map(spec_name, each["depends"])
        }
        python = next((each["version"] for each in records if each["name"] == "python"), "")
        for entry in self._pip:
            if (record := by_name.get(entry.name)) and python and not entry.url and entry.applies(python):
                spec = conda_spec(record["name"], entry.requirement.specifier)
                try:
                    is_met = entry.requirement.specifier.contains(record["version"], prereleases=True)
                except InvalidVersion:
                    continue
                if not is_met and is_spec(spec):
                    yield record["name"], spec


def _conditional(records: Sequence[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    for record in records:
        for spec in filter(_CONDITION.search, (*record["depends"], *record.get("constrains", ()))):
            yield "{name}-{version}-{build}".format_map(record), spec
