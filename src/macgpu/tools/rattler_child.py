"""The jobs that py-rattler does. Takes a job's name, reads its request as JSON, and prints its result."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, NoReturn

import rattler
from rattler import (
    BuildString,
    Gateway,
    GenericVirtualPackage,
    MatchSpec,
    PackageName,
    RepoDataRecord,
    Version,
)
from rattler.exceptions import GatewayError, InvalidMatchSpecError, SolverError

from macgpu.tools.rattler_client import RattlerClient
from macgpu_doctor.core.redaction import redact

_MAC_SUBDIRS: Any = ("osx-64", "noarch")
# What conda detects on the Macs that we serve.
_HIGH_SIERRA = [
    GenericVirtualPackage(PackageName(name), Version(version), BuildString(build))
    for name, version, build in (
        ("__osx", "10.13.6", "0"),
        ("__unix", "0", "0"),
        ("__archspec", "1", "x86_64"),
    )
]


async def _install(client: RattlerClient, gateway: Gateway, specs: list[str], prefix: str) -> None:
    here = rattler.VirtualPackage.detect()
    records = await rattler.solve(client.channels, specs, gateway, virtual_packages=here)
    reporter: Any = client  # It has the one method that we need.
    await rattler.install(records, prefix, client.packages, client=client.http, reporter=reporter)


async def _solve(
    client: RattlerClient, gateway: Gateway, requests: list[list[str]], without: list[str]
) -> list[Any]:
    answers: list[dict[str, Any]] = []
    for request in requests:
        try:
            specs = [MatchSpec(spec) for spec in request]
            records = await rattler.solve(
                [] if without else client.channels,
                specs,
                gateway,
                platforms=_MAC_SUBDIRS,
                additional_packages=await _candidates(client, gateway, specs, set(without))
                if without
                else [],
                virtual_packages=_HIGH_SIERRA,
            )
            answers.append({"records": [json.loads(record.to_json()) for record in records]})
        except (SolverError, InvalidMatchSpecError) as error:
            answers.append({"failure": redact(str(error)).strip() or "It cannot be solved."})
    return answers


async def _candidates(
    client: RattlerClient, gateway: Gateway, specs: list[MatchSpec], without: set[str]
) -> list[RepoDataRecord]:
    """What the solver would choose from under strict channel priority, less some builds."""
    candidates, first_channel = [], dict[str, str]()
    for records in await gateway.query(client.channels, _MAC_SUBDIRS, specs):
        for record in records:
            name = record.name.normalized
            if f"{name}-{record.version}-{record.build}" in without:
                continue
            if first_channel.setdefault(name, record.channel) == record.channel:
                candidates.append(record)
    return candidates


_JOBS: dict[str, Callable[..., Awaitable[Any]]] = {"install": _install, "solve": _solve}


async def _run(job: str, channels: list[str], cache: str, offline: bool = False, **arguments: Any) -> Any:
    client = RattlerClient(channels, Path(cache))

    async def attempt(sharded: bool) -> Any:
        gateway = client.gateway(sharded=sharded, offline=offline)
        return await client.watch(_JOBS[job](client, gateway, **arguments))

    try:
        return await attempt(sharded=True)
    except GatewayError as error:
        # A bucket that may not be listed answers 403, not 404, for the sharded index that it lacks.
        if not (offline or "403 Forbidden" in str(error)):
            raise
    return await attempt(sharded=False)


def main() -> NoReturn:
    status = 0
    try:
        loop = asyncio.new_event_loop()  # Never closed: that would wait for a download that has stalled.
        print(json.dumps(loop.run_until_complete(_run(sys.argv[1], **json.load(sys.stdin)))), flush=True)
    except Exception as error:  # py-rattler's errors share no base class.
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # With no clean-up, in which py-rattler sometimes aborts.


if __name__ == "__main__":
    main()
