"""One build on this machine, from top to bottom: choose, plan, run, publish."""

from macgpu.building.choose import choose
from macgpu.building.machine import this_machine
from macgpu.building.plan import BuildReport, Plan
from macgpu.building.request import Request
from macgpu.building.stacks import doctor_stacks
from macgpu.building.steps import Progress, Step
from macgpu.channel import Channel, add_extras, open_channel
from macgpu_doctor.pyz import PYZ_NAME, pyz_bytes


def build(request: Request, progress: Progress, *, dry_run: bool = False) -> BuildReport:
    """Build and publish what this machine can make of `request`, and say what became of every step."""
    here, published = this_machine(), open_channel(request.channel).entries()
    choice = choose(request, published, here.platform, progress.warning)
    plan = Plan(choice, request, published, here)
    plan.announce(progress)
    if not dry_run:
        build_here(plan, open_for_build(request, progress), progress)
    return plan.report()


def open_for_build(request: Request, progress: Progress) -> Channel:
    """The channel, made if need be, with today's doctor and environment files at its top."""
    channel = open_channel(request.channel, create=True, notify=progress.notice)
    if request.with_extras:
        environments = request.project.environments.glob("[!.]*.yml")
        files = {f"environments/{path.name}": path.read_bytes() for path in environments}
        files[PYZ_NAME] = pyz_bytes(doctor_stacks(request.project))
        if any(channel.read(name) != content for name, content in files.items()):
            add_extras(channel, files)
    return channel


def build_here(plan: Plan, channel: Channel, progress: Progress) -> None:
    """Run and publish the `planned` steps, but for those that need what a runner has yet to make.

    A failure skips only its dependents.
    """
    todo: list[Step] = []
    later = plan.steps("planned-on-mac")
    for step in plan.steps("planned"):
        (later if any(map(step.needs, later)) else todo).append(step)
    if not todo:
        return
    if sources := plan.request.sources:
        sources.require(todo, progress.warning)
    from macgpu.building.conda_build import CondaBuild  # A build with nothing to do need not load it.

    conda_build = CondaBuild(plan, channel, progress)
    first_compile = next((step for step in todo if step.recipe.needs_mac), None)
    for position, step in enumerate(todo):
        if step is first_compile:  # What cannot be solved shows now, and not between two compiles.
            for unbuilt in todo[position:]:
                if not plan.held_back(unbuilt) and (failure := conda_build.solve(unbuilt, todo[position:])):
                    plan.record(failure)
        if plan.outcomes[step].state == "planned":
            plan.record(plan.held_back(step) or conda_build.build_and_publish(step))
        progress.finished(plan.outcomes[step])
