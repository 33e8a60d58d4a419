"""Whether the packages that a step needs keep it from being built."""

from collections.abc import Mapping, Sequence

from macgpu.building.choose import channel_has
from macgpu.building.request import Request
from macgpu.building.steps import Step, StepOutcome
from macgpu.channel import Entry


def command_for(step: Step, request: Request) -> str:
    """The command that builds this step, and what it needs."""
    folder = step.recipe.folder
    name = folder.name if folder.parent == request.project.recipes else str(folder)
    return request.command_line(name, *step.stack.option)


def held_back(
    step: Step, outcomes: Mapping[Step, StepOutcome], request: Request, published: Sequence[Entry]
) -> StepOutcome | None:
    """`skipped` or `waiting`, if the `outcomes` of the other steps leave a requirement of `step` unmet."""
    needed = [
        outcome
        for other, outcome in outcomes.items()
        if step.needs(other) and not channel_has(other.recipe.package, step, request.project, published)
    ]
    available = {outcome.step.recipe.package for outcome in needed if outcome.is_available}
    for outcome in needed:
        # Another build of it will not do where the failed one was meant for every stack of this step.
        was_meant = set(step.stacks) <= set(outcome.step.stacks)
        has_failed = outcome.state in ("failed", "skipped") and not outcome.needs_bump
        if has_failed and (was_meant or outcome.step.recipe.package not in available):
            return StepOutcome(step, "skipped", f"it needs {outcome.step.stem}")
    for outcome in sorted(needed, key=lambda outcome: outcome.state != "yanked"):
        if outcome.step.recipe.package not in available:
            return _waits_for(outcome, step, request)
    return None


def _waits_for(needed: StepOutcome, step: Step, request: Request) -> StepOutcome:
    if needed.state == "yanked":
        return StepOutcome(step, "waiting", f"for {needed.step.stem}, which is yanked", needed.fix)
    fix = needed.fix
    if not (step.recipe.is_alias or step.recipe.is_noarch):  # Its own command makes both.
        fix = fix.replace(command_for(needed.step, request), command_for(step, request))
    return StepOutcome(step, "waiting", f"for {needed.step.recipe.package}", fix)
