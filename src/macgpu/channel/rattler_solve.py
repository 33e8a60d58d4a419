"""Solve packages for High Sierra with py-rattler. Reads a request as JSON, and prints the failures as JSON.

This is a program of its own because py-rattler sometimes aborts while the interpreter exits.
"""

import json
import sys
from pathlib import Path
from typing import Any

from rattler import BuildString, Gateway, GenericVirtualPackage, MatchSpec, PackageName, Version, solve
from rattler.exceptions import InvalidMatchSpecError, SolverError

from macgpu.tools.rattler_exit import run_and_exit
from macgpu_doctor.core.redaction import redact

# What conda detects on the oldest Mac that we serve.
_HIGH_SIERRA = [
    GenericVirtualPackage(PackageName(name), Version(version), BuildString(build))
    for name, version, build in (
        ("__osx", "10.13.6", "0"),
        ("__unix", "0", "0"),
        ("__archspec", "1", "x86_64"),
    )
]


class _Solver:
    def __init__(self, channels: list[str], cache: Path) -> None:
        self._channels = channels
        self._gateway = Gateway(cache_dir=cache)
        self._answers: dict[str, str] = {}

    async def failure(self, spec: str) -> str:
        """The solver's reason why `spec` cannot be installed by itself, or "" if it can."""
        if spec not in self._answers:
            try:
                await solve(
                    self._channels,
                    [MatchSpec(spec)],
                    gateway=self._gateway,
                    platforms=["osx-64", "noarch"],
                    virtual_packages=_HIGH_SIERRA,
                )
                self._answers[spec] = ""
            except (SolverError, InvalidMatchSpecError) as error:
                self._answers[spec] = redact(str(error)).strip() or "It cannot be solved."
        return self._answers[spec]


async def _print_failures(request: dict[str, Any]) -> None:
    solver = _Solver(request["channels"], Path(request["cache"]))
    failures = {}
    for spec, depends in request["packages"].items():
        if reason := await solver.failure(spec):
            missing = [dependency for dependency in depends if await solver.failure(dependency)]
            failures[spec] = {"reason": reason, "missing": missing}
    print(json.dumps(failures))


if __name__ == "__main__":
    run_and_exit(_print_failures(json.load(sys.stdin)))
