"""Carry out a plan on this machine."""

from macgpu.building.machine import Machine, this_machine
from macgpu.building.plan import Report, held_back, make_plan, select
from macgpu.building.request import Request
from macgpu.building.stacks import doctor_stacks
from macgpu.building.steps import Outcome, Progress, Step
from macgpu.channel import Channel, add_extras, open_channel
from macgpu.project import Project
from macgpu_doctor.pyz import PYZ_NAME, pyz_bytes


def publish_extras(project: Project, channel: Channel) -> None:
    """Put the doctor and the environment files at the channel's top."""
    files = {
        f"environments/{path.name}": path.read_bytes() for path in project.environments.glob("[!.]*.yml")
    }
    files[PYZ_NAME] = pyz_bytes(doctor_stacks(project))
    if any(channel.read(name) != content for name, content in files.items()):
        add_extras(channel, files)


def build_here(
    plan: dict[Step, Outcome], request: Request, channel: Channel, here: Machine, progress: Progress
) -> None:
    """Build the `planned` steps, and put their outcomes in `plan`. A failure skips only its dependents."""
    todo = [step for step, outcome in plan.items() if outcome.state == "planned"]
    if not todo:
        return
    from macgpu.building.local import LocalBuilder

    builder = LocalBuilder(request.builder, channel, here, progress)
    solved = False
    for position, step in enumerate(todo):
        if step.recipe.needs_mac and not solved:  # Before the first compile, not between two of them.
            solved, unbuilt = True, todo[position:]
            for later in unbuilt:
                if not held_back(later, plan, request) and (failure := builder.solve(later, unbuilt)):
                    plan[later] = failure
        if plan[step].state == "planned":
            plan[step] = held_back(step, plan, request) or builder.build(step)
        progress.finished(plan[step])


def open_for_build(request: Request, progress: Progress) -> Channel:
    channel = open_channel(request.channel, create=True, notify=progress.notice)
    if request.with_extras:
        publish_extras(request.project, channel)
    return channel


def build(request: Request, progress: Progress, *, dry_run: bool = False) -> Report:
    """Build and publish what this machine can make of `request`, and say what became of every step."""
    here = this_machine()
    selection = select(request, here.platform, progress.warning)
    plan = make_plan(selection.steps, request, open_channel(request.channel), here)
    if not dry_run:
        build_here(plan, request, open_for_build(request, progress), here, progress)
    return selection.report(plan)
