"""What follows conda-build, here or on a runner: publish the package, or explain the log."""

import re
from pathlib import Path

from macgpu.building.repack import repack
from macgpu.building.steps import Step, StepOutcome
from macgpu.channel import Channel, PublishRefused, publish
from macgpu.errors import MacgpuError
from macgpu.findings import has_errors
from macgpu.formats.conda_package import read_info


def _refuse_home_path(package: Path, home: str) -> None:
    if not home.strip("/"):
        return
    mention = re.compile(rb"(?<![\w.-])" + re.escape(home.rstrip("/").encode()) + rb"/")
    for name, content in read_info(package).files.items():
        if mention.search(content):
            raise MacgpuError(
                f"info/{name} of {package.name} holds the path of the builder's home folder.",
                "Look for that path in the recipe, in .condarc and in MACGPU_CONDA_FORGE.",
            )


def publish_package(step: Step, package: Path, channel: Channel, home: str, fewer_gpus: bool) -> StepOutcome:
    """Audit and publish a package that was built under `home`. One that is refused stays where it is.

    A fault of the channel, such as a full disk, is raised: the package is good, and need not be built again.
    """
    repack(package)
    try:
        _refuse_home_path(package, home)
    except MacgpuError as error:
        return StepOutcome(step, "failed", error.message, error.fix, file=package)
    try:
        (published,) = publish(channel, [package], fewer_gpus=fewer_gpus)
    except PublishRefused as refusal:
        return StepOutcome(
            step, "failed", "the channel refused the package", file=package, findings=tuple(refusal.findings)
        )
    return StepOutcome(step, "built", file=channel.root / published.entry.path, findings=published.findings)


def explain_failure(step: Step, reason: str, log: Path) -> StepOutcome:
    from macgpu_doctor.explain import explain_stream

    with log.open("rb") as stream:
        explanation = explain_stream(stream, [stack.for_doctor() for stack in step.stacks])
    findings = tuple(explanation.findings)
    if explanation.first_error and not has_errors(findings):
        reason += (
            f"\nThe first error is on line {explanation.first_error.number}: {explanation.first_error.text}"
        )
    return StepOutcome(step, "failed", reason, log=log, findings=findings)
