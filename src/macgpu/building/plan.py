"""What is to become of each step, given the channel and the machines at hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from macgpu.building.changes import has_other_shared_files, published_outcome
from macgpu.building.choose import Choice
from macgpu.building.graph import with_dependencies
from macgpu.building.machine import BuildMachine
from macgpu.building.request import Request
from macgpu.building.steps import Progress, Step, StepOutcome
from macgpu.building.waiting import command_for, held_back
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
        else:
            waits = held_back(step, outcomes, request, published)
            outcomes[step] = waits or _place(step, choice, request, here, runner)
    return Plan(choice, request, published, here, outcomes)


def announce(plan: Plan, progress: Progress) -> None:
    """Report the published packages whose recipes or shared files have changed."""
    for outcome in plan.outcomes.values():
        if outcome.needs_bump:
            progress.finished(outcome)
    entries = {entry.stem: entry for entry in plan.published}
    kept = [step for step, outcome in plan.outcomes.items() if outcome.state == "published"]
    if older := [step for step in kept if has_other_shared_files(step, entries[step.stem])]:
        progress.notice(
            "The shared helpers, the license or the doctor may have changed since these recipes were "
            f"built: {', '.join(dict.fromkeys(step.recipe.name for step in older))}. Their packages stay "
            "published. To build a package with the change, raise its build number."
        )


def _place(
    step: Step, choice: Choice, request: Request, here: BuildMachine, runner: BuildMachine | None
) -> StepOutcome:
    """Where the step can be built, or what it waits for."""
    command = command_for(step, request)
    if step.lacks_cudnn:
        archive = f"for NVIDIA's archive of cuDNN {step.stack.cudnn} (optional)"
        return StepOutcome(step, "waiting", archive, f"{command} --cudnn PATH")
    if not step.recipe.needs_mac:
        is_tested_there = runner and _is_tested_on(runner, step, choice)
        return StepOutcome(step, "planned-on-mac" if is_tested_there else "planned")
    mac = runner or here
    if mac.runs(step.stack):
        return StepOutcome(step, "planned-on-mac" if runner else "planned")
    on = "" if here.is_high_sierra and not runner else " --on USER@MAC"
    toolkit = f"the CUDA {step.stack.get('cuda_min') or step.stack.cuda} toolkit on the Mac"
    lacks = toolkit if mac.is_high_sierra else "a High Sierra Mac"
    return StepOutcome(step, "waiting", f"for {lacks}", command + on)


def _is_tested_on(runner: BuildMachine, step: Step, choice: Choice) -> bool:
    """What imports compiled code is made and tested on the runner, even if that code is published by now."""
    recipe = step.recipe
    if recipe.is_alias or recipe.is_noarch or recipe.outside_sources:
        return False
    needed = with_dependencies([step], choice.steps)
    return any(other.recipe.needs_mac and runner.runs(other.stack) for other in needed)
