"""Solves for High Sierra, as py-rattler does them. Only `rattler_child` imports this."""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import rattler
from rattler import (
    BuildString,
    Gateway,
    GenericVirtualPackage,
    MatchSpec,
    PackageName,
    PackageRecord,
    RepoDataRecord,
    Version,
)
from rattler.exceptions import InvalidMatchSpecError, SolverError

from macgpu_doctor.core.redaction import redact

MAC_SUBDIRS: Any = ("osx-64", "noarch")
# What conda detects on the Macs that we serve.
_HIGH_SIERRA = [
    GenericVirtualPackage(PackageName(name), Version(version), BuildString(build))
    for name, version, build in (
        ("__osx", "10.13.6", "0"),
        ("__unix", "0", "0"),
        ("__archspec", "1", "x86_64"),
    )
]

Answer = dict[str, Any]  # The fields of `solver.Solution`.


class Solver:
    """The arguments after `gateway` are the fields of `solver.Limits`."""

    def __init__(
        self,
        channels: list[str],
        gateway: Gateway,
        without: list[str],
        constraints: list[str],
        spare: list[dict[str, Any]],
    ) -> None:
        self._channels, self._gateway = channels, gateway
        self._without, self._constraints, self._spare = set(without), constraints, spare
        self._candidates: list[RepoDataRecord] | None = None

    async def prepare(self, specs: Iterable[str]) -> None:
        """If the channels' own lists will not do, list all that a solve of any of `specs` may choose from."""
        exact = ["{name} =={version} {build}".format_map(record) for record in self._spare]
        listed = await self._gateway.query(self._channels, MAC_SUBDIRS, exact, recursive=False)
        stems = {_stem(record) for records in listed for record in records}
        withdrawn = [record for record in map(_record, self._spare) if _stem(record) not in stems]
        if not (withdrawn or self._without):
            return
        # Given a version too, the gateway would list no other version for whatever else needs that name.
        names = _names([*specs, *(spec for record in withdrawn for spec in record.depends)])
        self._candidates, first_channel = [], dict[str, str]()
        for records in await self._gateway.query(self._channels, MAC_SUBDIRS, sorted(set(names))):
            for record in (record for record in records if _stem(record) not in self._without):
                if first_channel.setdefault(record.name.normalized, record.channel) == record.channel:
                    self._candidates.append(record)
        self._candidates += [record for record in withdrawn if _stem(record) not in self._without]

    async def solve(self, specs: Sequence[str], wishes: Sequence[str] = ()) -> Answer:
        """Keep to every wish if that is possible, and else to as many as can be, the first ones first."""
        found = await self._attempt(specs, wishes)
        if wishes and isinstance(found, str) and not isinstance(found := await self._attempt(specs), str):
            found = await self._attempt(specs, await _most(wishes, lambda some: self._works(specs, some)))
        if isinstance(found, str):
            return {"failure": found}
        return {"records": [json.loads(record.to_json()) for record in found]}

    async def fit(self, stages: list[dict[str, list[str]]]) -> Answer:
        """See `solver.fit_for_high_sierra`."""
        accepted: list[str] = []
        choices: dict[str, str] = {}
        for stage in stages:
            ladders = {key: iter(specs) for key, specs in stage.items() if key not in choices}
            while rungs := {key: spec for key, ladder in ladders.items() if (spec := next(ladder, ""))}:
                kept = await _most([*rungs.values()], lambda some: self._works([*accepted, *some]))
                accepted.extend(kept)
                choices |= {key: spec for key, spec in rungs.items() if spec in kept}
                ladders = {key: ladders[key] for key in rungs if key not in choices}
        return {**await self.solve(accepted), "choices": choices}

    async def _works(self, specs: Sequence[str], constraints: Sequence[str] = ()) -> bool:
        return not isinstance(await self._attempt(specs, constraints), str)

    async def _attempt(self, specs: Sequence[str], wishes: Sequence[str] = ()) -> list[RepoDataRecord] | str:
        try:
            return await rattler.solve(
                self._channels if self._candidates is None else [],
                [MatchSpec(spec) for spec in dict.fromkeys(specs)],
                self._gateway,
                platforms=MAC_SUBDIRS,
                additional_packages=self._candidates,
                virtual_packages=_HIGH_SIERRA,
                constraints=[MatchSpec(spec) for spec in (*self._constraints, *wishes)],
            )
        except (SolverError, InvalidMatchSpecError) as error:
            return redact(str(error)).strip() or "It cannot be solved."


async def _most(items: Sequence[str], works: Callable[[list[str]], Awaitable[bool]]) -> list[str]:
    """Each item that works with those kept before it. Halving takes few solves when most items do."""
    kept: list[str] = []
    pending = [items]
    while pending:
        if await works([*kept, *(batch := pending.pop())]):
            kept += batch
        elif half := len(batch) // 2:
            pending += [batch[half:], batch[:half]]
    return kept


def _names(specs: Iterable[str]) -> Iterator[str]:
    for spec in specs:
        with suppress(InvalidMatchSpecError):  # The solve reports it.
            yield MatchSpec(spec).name.normalized


def _stem(record: RepoDataRecord) -> str:
    return f"{record.name.normalized}-{record.version}-{record.build}"


def _record(record: dict[str, Any]) -> RepoDataRecord:
    """As much of a record as a solve takes into account."""
    features = str(record.get("track_features") or "").replace(",", " ").split()
    package = PackageRecord(
        record["name"],
        record["version"],
        BuildString.new_unchecked(record["build"]),
        record["build_number"],
        record["subdir"],
        depends=record.get("depends"),
        constrains=record.get("constrains"),
        track_features=features,
    )
    return RepoDataRecord(package, record["fn"], record["url"], record["url"].rsplit("/", 2)[0])
