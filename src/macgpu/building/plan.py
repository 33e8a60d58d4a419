"""What is to become of each step, given the channel and the machines at hand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from macgpu.building.changes import has_other_shared_files, has_unknown_source, published_outcome
from macgpu.building.choose import Choice
from macgpu.building.machine import BuildMachine
from macgpu.building.placing import Machines, place
from macgpu.building.request import Request
from macgpu.building.steps import Progress, Step, StepOutcome
from macgpu.building.waiting import held_back, lacks_runtime
from macgpu.channel import Entry


@dataclass(frozen=True)
class Plan:
    """A plan never changes. `Results` starts from its `outcomes`, and records what really happens."""

    choice: Choice
    request: Request
    published: Sequence[Entry]
    here: BuildMachine
    outcomes: Mapping[Step, StepOutcome]


def make_plan(
    choice: Choice,
    request: Request,
    published: Sequence[Entry],
    here: BuildMachine,
    runner: BuildMachine | None = None,
) -> Plan:
    """`runner` is the Mac that compiles, if it is not this machine."""
    entries = {entry.stem: entry for entry in published}
    outcomes: dict[Step, StepOutcome] = {}
    for step in choice.steps:
        if entry := entries.get(step.stem):
            outcomes[step] = published_outcome(step, entry, request)
            continue
        outcome = held_back(step, outcomes, request, published)
        outcome = outcome or place(step, choice, request, Machines(here, runner))
        outcomes[step] = lacks_runtime(outcome, outcomes, request, published) or outcome
    return Plan(choice, request, published, here, outcomes)


def announce(plan: Plan, progress: Progress) -> None:
    """Report the published packages whose recipes, shared files or sources may have changed."""
    for outcome in plan.outcomes.values():
        if outcome.needs_bump:
            progress.finished(outcome)
    entries = {entry.stem: entry for entry in plan.published}
    kept = [step for step, outcome in plan.outcomes.items() if outcome.state == "published"]
    if older := _names(step for step in kept if has_other_shared_files(step, entries[step.stem])):
        progress.notice(
            "The shared helpers, the license or the doctor may have changed since these recipes were built: "
            f"{older}. Their packages stay published. To build a package with the change, raise its build "
            "number."
        )
    if unknown := _names(step for step in kept if has_unknown_source(step, entries[step.stem])):
        progress.warning(
            f"The published packages of these recipes do not record their source folders: {unknown}. "
            "Raise each build number once, and macgpu will notice every later change to the source."
        )


def _names(steps: Iterable[Step]) -> str:
    return ", ".join(dict.fromkeys(step.recipe.name for step in steps))
