"""Gather the doctor's facts on a Mac, to be judged here."""

from collections.abc import Sequence

from macgpu.building.steps import Progress, Step
from macgpu.errors import MacgpuError
from macgpu.runner.link import Link, connect
from macgpu_doctor.pyz import pyz_bytes


def _facts(link: Link, purpose: str, *options: str) -> bytes:
    return link.exchange("doctor", "--for", purpose, *options, data=pyz_bytes())[1]


def gather_facts(destination: str, purpose: str) -> bytes:
    """The file that `doctor --for PURPOSE --save-facts` writes there. Nothing is left on the Mac."""
    with connect(destination) as link:
        return _facts(link, purpose)


def require_ready(link: Link, steps: Sequence[Step], progress: Progress) -> None:
    """Stop, with the doctor's to-do list, unless the Mac can compile for the stacks of these steps."""
    from macgpu_doctor.checks import judge_file

    stacks = [stack.for_doctor() for stack in dict.fromkeys(step.stack for step in steps)]
    toolkits = [stack.cuda for stack in stacks]
    facts = _facts(link, "build", "--without-starting-conda")  # No check of a build uses its answers.
    findings = judge_file(facts, "build", stacks, toolkits, link.destination)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        causes = [f"{number}. {error.message} [{error.code}]" for number, error in enumerate(errors, 1)]
        fixes = [f"{number}. {error.fix}" for number, error in enumerate(errors, 1) if error.fix]
        raise MacgpuError(
            "\n".join([f"{link.destination} is not ready to build.", *causes]), "\n".join(fixes)
        )
    if doubts := dict.fromkeys(finding.code for finding in findings if finding.severity == "warning"):
        progress.warning(
            f"The doctor has warnings for this Mac: {', '.join(doubts)}. "
            f"For the details, run: macgpu doctor --for build --on {link.destination}"
        )
