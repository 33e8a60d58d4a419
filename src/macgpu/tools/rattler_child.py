"""The jobs that py-rattler does. Takes a job's name, reads its request as JSON, and prints its result."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, NoReturn

import rattler
from rattler import Gateway, MatchSpec
from rattler.exceptions import GatewayError

from macgpu.tools.rattler_client import RattlerClient
from macgpu.tools.rattler_solving import Answer, Solver


async def _install(client: RattlerClient, gateway: Gateway, specs: list[str], prefix: str) -> None:
    here = rattler.VirtualPackage.detect()
    records = await rattler.solve(client.channels, specs, gateway, virtual_packages=here)
    reporter: Any = client  # It has the one method that we need.
    await rattler.install(records, prefix, client.packages, client=client.http, reporter=reporter)


async def _solve(
    client: RattlerClient, gateway: Gateway, requests: list[list[str]], wishes: list[str], **limits: Any
) -> list[Answer]:
    solver = Solver(client.channels, gateway, **limits)
    await solver.prepare({spec: None for specs in requests for spec in specs})
    return [await solver.solve(specs, wishes) for specs in requests]


async def _fit(
    client: RattlerClient, gateway: Gateway, stages: list[dict[str, list[str]]], **limits: Any
) -> Answer:
    solver = Solver(client.channels, gateway, **limits)
    await solver.prepare({spec: None for stage in stages for specs in stage.values() for spec in specs})
    return await solver.fit(stages)


async def _find(client: RattlerClient, gateway: Gateway, specs: list[str], subdirs: list[Any]) -> list[Any]:
    found = await gateway.query(client.channels, subdirs, list(map(MatchSpec, specs)), recursive=False)
    return [
        (record.name.normalized, str(record.version), str(record.build), record.build_number, record.url)
        for records in found
        for record in records
    ]


_JOBS: dict[str, Callable[..., Awaitable[Any]]] = {
    "install": _install,
    "solve": _solve,
    "fit": _fit,
    "find": _find,
}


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
