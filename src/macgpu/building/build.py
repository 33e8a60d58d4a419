"""One build on this machine, from top to bottom: choose, plan, run, publish."""

from collections.abc import Iterator

from macgpu.building.choose import choose
from macgpu.building.machine import this_machine
from macgpu.building.plan import announce, make_plan
from macgpu.building.request import Request
from macgpu.building.results import BuildReport, Results
from macgpu.building.stacks import doctor_stacks
from macgpu.building.steps import Progress, Step
from macgpu.channel import Channel, add_extras, open_channel
from macgpu.errors import MacgpuError
from macgpu.formats.environment_files import public_environment
from macgpu.project import Project
from macgpu_doctor.pyz import PYZ_NAME, pyz_bytes


def build(request: Request, progress: Progress, *, dry_run: bool = False) -> BuildReport:
    """Build and publish what this machine can make of `request`, and say what became of every step."""
    here, published = this_machine(), open_channel(request.channel).entries()
    choice = choose(request, published, here.platform, progress.warning)
    plan = make_plan(choice, request, published, here)
    announce(plan, progress)
    results = Results(plan)
    if not dry_run:
        build_here(results, open_for_build(request, progress), progress)
    return results.report()


def open_for_build(request: Request, progress: Progress) -> Channel:
    """The channel, made if need be, with today's doctor and environment files at its top."""
    channel = open_channel(request.channel, create=True, notify=progress.notice)
    if request.with_extras:
        files = dict(_environment_files(request.project, progress))
        files[PYZ_NAME] = pyz_bytes(doctor_stacks(request.project))
        if any(channel.read(name) != content for name, content in files.items()):
            add_extras(channel, files)
    return channel


def _environment_files(project: Project, progress: Progress) -> Iterator[tuple[str, bytes]]:
    """Everyone who can read the channel can read these, so they are published without their secrets."""
    for path in sorted(project.environments.glob("[!.]*.yml")):
        name = f"environments/{path.name}"
        try:
            yield name, public_environment(path.read_bytes(), name)
        except MacgpuError as error:
            progress.warning(f"{name} was not published. {error.message} {error.fix}")


def build_here(results: Results, channel: Channel, progress: Progress) -> None:
    """Run and publish the `planned` steps, but for those that need what a runner has yet to make.

    A failure skips only its dependents.
    """
    todo: list[Step] = []
    later = results.steps("planned-on-mac")
    for step in results.steps("planned"):
        (later if any(map(step.needs, later)) else todo).append(step)
    if not todo:
        return
    request = results.plan.request
    if sources := request.sources:
        sources.require(todo, progress.warning)
    from macgpu.building.conda_build import CondaBuild  # A build with nothing to do need not load it.

    conda_build = CondaBuild(request, results.plan.here, channel, progress)
    first_compile = next((step for step in todo if step.recipe.needs_mac), None)
    for position, step in enumerate(todo):
        if step is first_compile:  # What cannot be solved shows now, and not between two compiles.
            for unbuilt in todo[position:]:
                failure = None if results.held_back(unbuilt) else conda_build.solve(unbuilt, todo[position:])
                if failure:
                    results.record(failure)
        if results.outcomes[step].state == "planned":
            results.record(results.held_back(step) or conda_build.build_and_publish(step))
        progress.finished(results.outcomes[step])
