"""Solve, download and audit, and solve again without a bad build, until an environment loads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from macgpu.audit import audit_environment
from macgpu.audit.contents import Contents
from macgpu.channel import Channel, Entry, layout
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.specs import spec_name
from macgpu.freezing.codes import CODES, FreezeRefused
from macgpu.freezing.packages import Packages
from macgpu.freezing.verdicts import Fault, Verdict, judge
from macgpu.tools.environments import conda_forge
from macgpu.tools.solver import Solution, solve_for_high_sierra
from macgpu_doctor.core.wording import few

MICROMAMBA = "micromamba 2.5.0"  # The last release for macOS 10.13.
MAX_SOLUTIONS = 30
_MAX_REASON_LINES = 20

Solve = Callable[[Sequence[str]], Solution]  # From the builds to do without.


@dataclass(frozen=True)
class Resolved:
    """`members` are in the order of installing."""

    members: list[Entry]
    findings: list[Finding]


class Resolver:
    def __init__(self, channel: Channel, packages: Packages, notify: Callable[[str], None]) -> None:
        self._channel = channel
        self._packages = packages
        self._notify = notify
        self._read: dict[Path, Contents] = {}

    def environment(self, name: str, specs: Sequence[str]) -> Resolved:
        """Raises FreezeRefused if no solution loads."""
        # A channel that another process is making has its catalog before it has an index.
        ours = [self._channel.root.resolve()] if self._channel.catalog().offered() else []

        def solve(without: Sequence[str]) -> Solution:
            # conda takes pip for a dependency of Python, and would refuse a lock that lacked it.
            plain, with_pip = solve_for_high_sierra(
                [*ours, conda_forge()], [specs, [*specs, "pip"]], without=without
            )
            return with_pip if any(record["name"] == "python" for record in plain.records) else plain

        return self._search(name, solve)

    def micromamba(self) -> Resolved:
        """It is audited alone, since it is unpacked alone. If there is none, `members` is empty."""

        def solve(without: Sequence[str]) -> Solution:
            spec = MICROMAMBA.replace(" ", " ==")
            (solution,) = solve_for_high_sierra([conda_forge()], [[spec]], without=without)
            records = [record for record in solution.records if record["name"] == "micromamba"]
            if records and not records[0]["fn"].endswith(".tar.bz2"):  # All that High Sierra can unpack.
                return solve([*without, records[0]["fn"].removesuffix(".conda")])
            return Solution(records, solution.failure)

        try:
            return self._search("micromamba", solve)
        except MacgpuError as error:
            message = f"It is not kept, so a Mac needs a conda of its own.\n{error.message}"
            fix = "Run `macgpu freeze --update` when conda-forge, or your mirror of it, has the file."
            return Resolved([], [CODES.finding("no-micromamba", MICROMAMBA, message, fix)])

    def _search(self, name: str, solve: Solve) -> Resolved:
        """Breadth first: where either of two packages may be the cause, the fewest builds are barred."""
        pending: deque[dict[str, Fault]] = deque([{}])
        seen: set[frozenset[str]] = set()
        last: list[Fault] = []
        failure = ""
        for _ in range(MAX_SOLUTIONS):
            barred = pending.popleft()
            self._notify(f"Solving {name}" + (f" without {few(reversed(barred))}." if barred else "."))
            solution = solve(list(barred))
            if solution.failure:
                failure = _shortened(solution.failure)
                if not barred:
                    raise FreezeRefused([_no_solution(name, failure)])
            else:
                members, verdict = self._audit(name, solution.records)
                if not verdict.faults:
                    return Resolved(_in_order(members), [*_exclusions(name, barred), *verdict.warnings])
                last, failure = verdict.faults, ""
                for remedy in verdict.remedies:
                    if (builds := frozenset(barred | remedy)) not in seen:
                        seen.add(builds)
                        pending.append(barred | remedy)
            if not pending:
                raise FreezeRefused(list(_dead_end(name, last, failure)))
        raise FreezeRefused(list(_dead_end(name, last, "", gave_up=True)))

    def _audit(self, name: str, records: Sequence[dict[str, Any]]) -> tuple[list[Entry], Verdict]:
        members = sorted(self._packages.obtain(records), key=lambda entry: entry.name)
        self._notify(f"Auditing {name}.")
        files = {entry: self._packages.file(entry) for entry in members}
        reports = audit_environment(list(files.values()), self._read)
        return members, judge({entry: reports[file] for entry, file in files.items()})


def _in_order(members: Sequence[Entry]) -> list[Entry]:
    """Each package after those that it needs. Python leads, since a cycle must not put a module before it."""
    waiting, ordered = {entry.name: entry for entry in members}, []

    def place(name: str) -> None:
        if entry := waiting.pop(name, None):
            for spec in sorted(entry.depends):
                place(spec_name(spec))
            ordered.append(entry)

    for name in ("python", *waiting):
        place(name)
    return ordered


def _shortened(failure: str) -> str:
    lines = failure.splitlines()
    return "\n".join(lines[:_MAX_REASON_LINES] + ["..."] * (len(lines) > _MAX_REASON_LINES))


def _no_solution(name: str, failure: str) -> Finding:
    message = f"It cannot be installed on macOS 10.13.\n{failure}"
    return CODES.finding("no-solution", name, message, "Loosen or remove the pins that the solver names.")


def _exclusions(name: str, barred: dict[str, Fault]) -> Iterator[Finding]:
    for stem, fault in barred.items():
        beside = "" if fault.entry.stem == stem else "Beside it, "
        yield CODES.finding(
            "build-excluded", stem, f"{name} was solved again without it.\n{beside}{fault.reason}"
        )


def _dead_end(name: str, faults: Sequence[Fault], failure: str, gave_up: bool = False) -> Iterator[Finding]:
    """Of builds that were barred together, only those that the solver misses are at fault."""
    by_package = {fault.entry.name: fault for fault in reversed(faults)}
    ours = [package for package, fault in by_package.items() if not layout.is_frozen(fault.entry.path)]
    missed = [package for package in by_package if package in failure.split()]
    for package in sorted(ours or missed or by_package):
        message = f"{by_package[package].reason}\n"
        if package in ours:
            message += f"It is one of the channel's own, and no choice of conda-forge's mends that in {name}."
            fix = f"Correct the dependencies of {package} with `macgpu patch`, or build it again."
        elif gave_up:
            message += f"None of the first {MAX_SOLUTIONS} solutions of {name} loads."
            fix = f"Pin an older {package} in the environment file."
        else:
            message += f"No solution of {name} is left in which it does."
            fix = f"Allow other versions of {package} in the environment file, or remove what needs it."
        yield CODES.finding("will-not-load", package, message, fix)
