"""Where a step can be built: here, on the runner, or nowhere yet."""

from dataclasses import dataclass

from macgpu.building.choose import Choice
from macgpu.building.graph import with_dependencies
from macgpu.building.machine import BuildMachine
from macgpu.building.nvidia_copies import OPTIONS, TITLES
from macgpu.building.request import Request
from macgpu.building.steps import Step, StepOutcome
from macgpu.building.waiting import command_for


@dataclass(frozen=True)
class Machines:
    """`runner` is the Mac that compiles, if it is not this machine."""

    here: BuildMachine
    runner: BuildMachine | None = None


def place(step: Step, choice: Choice, request: Request, machines: Machines) -> StepOutcome:
    here, runner = machines.here, machines.runner
    if step.nvidia:
        return _place_full_build(step, request, machines)
    if not step.recipe.needs_mac:
        is_tested_there = runner and _is_tested_on(runner, step, choice)
        return StepOutcome(step, "planned-on-mac" if is_tested_there else "planned")
    mac = runner or here
    if mac.runs(step.stack):
        return StepOutcome(step, "planned-on-mac" if runner else "planned")
    on = "" if here.is_high_sierra and not runner else " --on USER@MAC"
    toolkit = f"the CUDA {step.stack.get('cuda_min') or step.stack.cuda} toolkit on the Mac"
    lacks = toolkit if mac.is_high_sierra else "a High Sierra Mac"
    return StepOutcome(step, "waiting", f"for {lacks}", command_for(step, request) + on)


def _place_full_build(step: Step, request: Request, machines: Machines) -> StepOutcome:
    """A copy that the user gave comes first, then one that is installed on a Mac, then a download."""
    recipe, runner = step.recipe, machines.runner
    if step.given_copy:
        return StepOutcome(step, "planned")
    if runner and runner.has_installed(recipe, step.stack):
        return StepOutcome(step, "planned-on-mac")
    if machines.here.has_installed(recipe, step.stack) or request.accept_nvidia_license:
        return StepOutcome(step, "planned")
    reason = f"for a copy of NVIDIA's {TITLES[recipe.package]} {recipe.version} (optional)"
    return StepOutcome(
        step, "waiting", reason, f"{command_for(step, request)} {OPTIONS[recipe.package]} PATH"
    )


def _is_tested_on(runner: BuildMachine, step: Step, choice: Choice) -> bool:
    """What imports compiled code is made and tested on the runner, even if that code is published by now."""
    recipe = step.recipe
    if recipe.is_alias or recipe.is_noarch:
        return False
    needed = with_dependencies([step], choice.steps)
    return any(other.recipe.needs_mac and runner.runs(other.stack) for other in needed)
