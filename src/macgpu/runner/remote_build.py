"""`macgpu build --on`: build here what any machine can, and have a Mac compile the rest."""

import contextlib
from collections.abc import Sequence

from macgpu.building.build import build_here, open_for_build
from macgpu.building.choose import choose
from macgpu.building.job import KEEP_AWAKE
from macgpu.building.machine import BuildMachine, this_machine
from macgpu.building.plan import announce, make_plan
from macgpu.building.request import Request
from macgpu.building.results import BuildReport, Results
from macgpu.building.steps import Progress, Step
from macgpu.channel import Channel, open_channel
from macgpu.errors import MacgpuError
from macgpu.runner import dispatch
from macgpu.runner.collector import Collector, Status, result_of
from macgpu.runner.link import Link, LinkLost, connect
from macgpu.runner.remote_doctor import require_ready
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT

_GOES_ON = "The Mac keeps building. Run the same command to follow its log or to collect the packages."


def build_on(destination: str, request: Request, progress: Progress, *, dry_run: bool = False) -> BuildReport:
    """A dry run does not connect, and takes the Mac to have every toolkit and every cuDNN."""
    here, published = this_machine(), open_channel(request.channel).entries()
    choice = choose(request, published, here.platform, progress.warning)
    stacks = [stack for step in choice.steps for stack in step.stacks]
    cudnns = frozenset((SHARED_ROOT, stack.cudnn) for stack in stacks)
    complete_mac = BuildMachine("10.13", frozenset(stack.cuda for stack in stacks), cudnns)
    results = Results(make_plan(choice, request, published, here, complete_mac))
    announce(results.plan, progress)
    if dry_run:
        return results.report()
    if wanted := results.steps("planned-on-mac"):
        with connect(destination) as link:
            mac = dispatch.enter(link)
            results = Results(make_plan(choice, request, published, here, mac.machine))
            channel = _build_with(link, mac, results, wanted, progress)
    else:
        channel = open_for_build(request, progress)
    build_here(results, channel, progress)  # Among these is what needed the Mac's packages.
    return results.report()


def _is_running(steps: Sequence[Step], status: Status) -> bool:
    """Whether the job on the Mac makes all of `steps`, from the same recipes."""
    if status["state"] and status["state"]["doing"] == "receiving":
        return False
    running = {step["stem"]: step["fingerprint"] for step in (status["job"] or {}).get("steps", ())}
    return all(
        (step.stem in running and step.fingerprint.is_same_recipe(running[step.stem]))
        or result_of(step, status)
        for step in steps
    )


def _needing_doctor(steps: Sequence[Step]) -> list[Step]:
    """Repackaging NVIDIA's files needs no Xcode and no driver."""
    return [step for step in steps if not step.nvidia]


def _build_with(
    link: Link, mac: dispatch.Mac, results: Results, wanted: Sequence[Step], progress: Progress
) -> Channel:
    """Have the Mac build its steps. `wanted` are those that it would get with every toolkit."""
    request, steps = results.plan.request, results.steps("planned-on-mac")
    if mac.machine.is_high_sierra:
        link.call("stay_awake", *KEEP_AWAKE)
    status = link.call("status")
    if status["busy"] and (request.fresh or not _is_running(steps, status)):
        raise dispatch.busy(link, status)
    if request.fresh:
        status["results"] = {}
    # What the Mac has made already is collected whatever the doctor would say.
    resuming = status["busy"] or any(result_of(step, status) for step in steps)
    is_equipped = mac.machine.is_high_sierra and mac.machine.toolkits  # What else it lacks only waits.
    if not resuming and (checked := _needing_doctor(steps if is_equipped else wanted)):
        progress.notice(f"Running the doctor on {link.destination}.")
        require_ready(link, checked, progress)

    channel = open_for_build(request, progress)
    build_here(results, channel, progress)
    collector = Collector(link, mac, results, channel, progress)
    collector.collect(status)
    if status["busy"]:
        progress.notice(f"Following the build that {link.destination} is running.")
    elif steps := collector.pending():
        if resuming and (checked := _needing_doctor(steps)):
            require_ready(link, checked, progress)
        dispatch.start_job(link, mac, steps, request, channel, progress)
    try:
        if steps and not status["busy"]:
            progress.notice(f"Started on {link.destination}. The build continues even if this command ends.")
        collector.follow()
    except LinkLost as lost:
        raise MacgpuError(lost.message, _GOES_ON) from None
    except KeyboardInterrupt:
        progress.notice(f"{_GOES_ON}\nTo stop the build, run: macgpu build --on {link.destination} --cancel")
        raise
    with contextlib.suppress(LinkLost):  # All is published or reported by now.
        collector.tidy()
    return channel


def cancel_on(destination: str) -> list[str]:
    """Stop the Mac's job, and return the packages that it had still to make. Those that it made are kept."""
    with connect(destination) as link:
        dispatch.enter(link)
        status = link.call("status")
        if not status["busy"]:
            return []
        if not link.call("cancel"):
            raise MacgpuError(
                f"The build on {destination} has not stopped.",
                "Try again in a minute, or restart the Mac.",
            )
        return [step["stem"] for step in status["job"]["steps"] if step["stem"] not in status["results"]]
