"""Whether the packages that a step needs keep it from being built."""

from collections.abc import Mapping, Sequence

from macgpu.building.choose import relies_on
from macgpu.building.nvidia_copies import OPTIONS, TITLES
from macgpu.building.request import Request
from macgpu.building.steps import Step, StepOutcome
from macgpu.channel import Entry
from macgpu_doctor.core.runtime import RUNTIME_PACKAGES, RuntimePackage, builds_for, holds_nvidia_files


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
        outcome for other, outcome in outcomes.items() if relies_on(step, other, request.project, published)
    ]
    available = {outcome.step.recipe.package for outcome in needed if outcome.is_available}
    available |= {name for name in RUNTIME_PACKAGES if needed and _has_full_build(name, step, published)}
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


def lacks_runtime(
    placed: StepOutcome, outcomes: Mapping[Step, StepOutcome], request: Request, published: Sequence[Entry]
) -> StepOutcome | None:
    """`waiting`, if a package is about to be compiled, and would reach the channel without NVIDIA's files."""
    step = placed.step
    if not step.recipe.needs_mac or not placed.is_available:
        return None
    lacking = [
        outcome
        for other, outcome in outcomes.items()
        if other.nvidia and step.needs(other) and not outcome.is_available
        if not _has_full_build(other.recipe.package, step, published)
    ]
    if not lacking:
        return None
    if yanked := next((outcome for outcome in lacking if outcome.state == "yanked"), None):
        return _waits_for(yanked, step, request)
    recipes = [outcome.step.recipe for outcome in lacking]
    wanted = " and ".join(f"{TITLES[recipe.package]} {recipe.version}" for recipe in recipes)
    words = [command_for(step, request), *["--on USER@MAC"] * (placed.state == "planned-on-mac")]
    words += (f"{OPTIONS[recipe.package]} PATH" for recipe in recipes)
    reason = f"for {wanted}, which the Mac does not have"
    return StepOutcome(step, "waiting", reason, " ".join(words))


def _has_full_build(name: str, step: Step, published: Sequence[Entry]) -> bool:
    """Whether the channel has NVIDIA's files for the step's stack, under any build number."""
    offered = [RuntimePackage(e.name, e.version, e.build) for e in published if not e.yanked]
    builds = builds_for(offered, name, step.stack.cuda, step.stack.cudnn)
    return any(holds_nvidia_files(*build) for build in builds)


def _waits_for(needed: StepOutcome, step: Step, request: Request) -> StepOutcome:
    if needed.state == "yanked":
        return StepOutcome(step, "waiting", f"for {needed.step.stem}, which is yanked", needed.fix)
    fix = needed.fix
    if not (step.recipe.is_alias or step.recipe.is_noarch):  # Its own command makes both.
        fix = fix.replace(command_for(needed.step, request), command_for(step, request))
    return StepOutcome(step, "waiting", f"for {needed.step.recipe.package}", fix)
