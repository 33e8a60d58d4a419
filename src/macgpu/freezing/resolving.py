"""Solve, download and audit, and solve again without a bad build, until an environment loads."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence

from macgpu.audit import audit_environment
from macgpu.channel import Entry, layout
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.specs import spec_name
from macgpu.freezing.codes import CODES, FreezeRefused
from macgpu.freezing.composing import Composer, Draft, Workshop
from macgpu.freezing.packages import is_made
from macgpu.freezing.selection import Job
from macgpu.freezing.solving import Earlier
from macgpu.freezing.verdicts import Fault, Verdict, judge
from macgpu.tools.environments import conda_forge
from macgpu.tools.solver import Limits, solve_for_high_sierra
from macgpu_doctor.core.wording import few

MICROMAMBA = "micromamba 2.5.0"  # The last release for macOS 10.13.
MAX_SOLUTIONS = 30

Compose = Callable[[Mapping[str, Entry]], Draft]  # From the builds to do without. Raises FreezeRefused.


class Resolver:
    """A draft that it returns has passed the audit, and its members are in the order of installing."""

    def __init__(self, workshop: Workshop, notify: Callable[[str], None]) -> None:
        self._shop = workshop
        self._notify = notify

    def environment(self, job: Job, earlier: Earlier) -> Draft:
        """Raises FreezeRefused if no solution loads."""
        return self._search(job.name, Composer(self._shop, job, earlier).compose)

    def micromamba(self) -> Draft:
        """It is audited alone, since it is unpacked alone. If there is none, `members` is empty."""
        spec, packed_too_new = MICROMAMBA.replace(" ", " =="), list[str]()

        def compose(barred: Mapping[str, Entry]) -> Draft:
            (solution,) = solve_for_high_sierra([conda_forge()], [[spec]], Limits([*barred, *packed_too_new]))
            if solution.failure:
                raise FreezeRefused([CODES.finding("no-solution", "micromamba", solution.failure)])
            (record,) = (record for record in solution.records if record["name"] == "micromamba")
            if not record["fn"].endswith(".tar.bz2"):  # All that High Sierra can unpack.
                packed_too_new.append(record["fn"].removesuffix(".conda"))
                return compose(barred)
            return Draft(self._shop.packages.obtain([record]))

        try:
            return self._search("micromamba", compose)
        except MacgpuError as error:
            message = (
                f"The channel has no micromamba to offer, so each Mac needs its own conda.\n{error.message}"
            )
            fix = "Run `macgpu freeze --update` when conda-forge, or your mirror of it, has the file."
            return Draft([], [CODES.finding("no-micromamba", MICROMAMBA, message, fix)])

    def _search(self, name: str, compose: Compose) -> Draft:
        """Breadth first: where either of two packages may be the cause, the fewest builds are barred."""
        pending: deque[dict[str, Fault]] = deque([{}])
        seen: set[frozenset[str]] = set()
        builds: dict[str, Entry] = {}
        last: list[Fault] = []
        failure = ""
        for _ in range(MAX_SOLUTIONS):
            barred = pending.popleft()
            self._notify(f"Solving {name}" + (f" without {few(reversed(barred))}." if barred else "."))
            try:
                draft = compose({stem: builds[stem] for stem in barred})
            except FreezeRefused as refusal:
                if not barred:
                    raise
                failure = refusal.message
            else:
                builds |= {entry.stem: entry for entry in draft.members}
                verdict = self._audit(name, draft.members)
                if not verdict.faults:
                    findings = [*draft.findings, *_exclusions(name, barred), *verdict.warnings]
                    return Draft(_in_order(draft.members), findings, draft.is_relaxed)
                last, failure = verdict.faults, ""
                for remedy in verdict.remedies:
                    if (stems := frozenset(barred | remedy)) not in seen:
                        seen.add(stems)
                        pending.append(barred | remedy)
            if not pending:
                raise FreezeRefused(list(_dead_end(name, last, failure)))
        raise FreezeRefused(list(_dead_end(name, last, "", gave_up=True)))

    def _audit(self, name: str, members: Sequence[Entry]) -> Verdict:
        self._notify(f"Auditing {name}.")
        files = {
            entry: self._shop.packages.file(entry) for entry in sorted(members, key=lambda each: each.name)
        }
        reports = audit_environment(list(files.values()), self._shop.read)
        return judge({entry: reports[file] for entry, file in files.items()})


def _in_order(members: Sequence[Entry]) -> list[Entry]:
    """Each package after those that it needs. Python leads, since a cycle must not put a module before it."""
    waiting, ordered = {entry.name: entry for entry in members}, []

    def place(name: str) -> None:
        if entry := waiting.pop(name, None):
            for spec in sorted(entry.depends):
                place(spec_name(spec))
            ordered.append(entry)

    for name in ("python", *sorted(waiting)):
        place(name)
    return ordered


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
            message += (
                f"{package} is the channel's own package, and no choice of other packages makes it load."
            )
            fix = f"Correct the dependencies of {package} with `macgpu patch`, or build it again."
        elif gave_up:
            message += f"None of the first {MAX_SOLUTIONS} solutions of {name} loads."
            fix = f"Pin an older {package} in the environment file."
        else:
            message += f"No build of {package} that fits {name} loads on macOS 10.13."
            fix = f"Allow other versions of {package} in the environment file, or remove what needs it."
        if is_made(by_package[package].entry):
            fix += f" `--without {package}` leaves the wheel out."
        yield CODES.finding("will-not-load", package, message, fix)
