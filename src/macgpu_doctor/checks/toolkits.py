"""The CUDA toolkits. They install side by side, and a package loads only the one that it was built with."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks import cudnn
from macgpu_doctor.checks.wording import frameworks
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, toolkit_root
from macgpu_doctor.core.findings import Finding
from macgpu_doctor.core.versions import major_minor
from macgpu_doctor.core.wording import listing
from macgpu_doctor.tables.toolkits import TOOLKIT_ARCHIVE

if TYPE_CHECKING:
    from macgpu_doctor.facts import Facts, Toolkit  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401


def _toolkits_for(facts, stack):
    # type: (Facts, Stack) -> list[Toolkit]
    return [toolkit for toolkit in facts.toolkits or [] if major_minor(toolkit.version) == stack.cuda]


def has_toolkit(facts, stack):
    # type: (Facts, Stack) -> bool
    return any(toolkit.has_runtime for toolkit in _toolkits_for(facts, stack))


def wanted_stacks(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Stack]
    """The stacks whose toolkit the Mac has, or else the first, which is the one to install."""
    return [stack for stack in stacks if has_toolkit(facts, stack)] or stacks[:1]


def _install(stack):
    # type: (Stack) -> str
    return (
        "Install CUDA Toolkit {} from {}\n"
        "It goes into {}, beside any other. Untick its CUDA driver if yours is newer."
    ).format(stack.cuda, TOOLKIT_ARCHIVE, toolkit_root(stack.cuda))


def _check_stack(facts, stack, severity, needs_nvcc):
    # type: (Facts, Stack, str, bool) -> list[Finding]
    subject, found = "CUDA Toolkit " + stack.cuda, _toolkits_for(facts, stack)
    if any(toolkit.has_runtime and (toolkit.has_nvcc or not needs_nvcc) for toolkit in found):
        return []
    if found:
        lacks = "bin/nvcc" if found[0].has_runtime else "lib/libcudart.{}.dylib".format(stack.cuda)
        message = "{} has no {}.".format(found[0].path, lacks)
        if found[0].path not in (toolkit_root(stack.cuda), SHARED_ROOT):
            message = "The toolkit in {} is not where the packages look.".format(found[0].path)
        return [Finding("toolkit-incomplete", severity, subject, message, _install(stack))]
    others = [major_minor(toolkit.version) for toolkit in facts.toolkits or [] if toolkit.has_runtime]
    message = "Toolkit {} is needed for {}".format(stack.cuda, frameworks(stack))
    message += (
        ", beside the {} that this Mac has.".format(listing(others)) if others else ", and is not installed."
    )
    return [Finding("toolkit-missing", severity, subject, message, _install(stack))]


def check(facts, stacks, wanted, needs_nvcc=False):
    # type: (Facts, list[Stack], list[Stack], bool) -> list[Finding]
    """The first stack has the most packages, so its toolkit is worth a warning even when others are there."""
    findings = []
    for stack in stacks if facts.toolkits is not None else []:
        if stack in wanted or stack == stacks[0]:
            findings += _check_stack(facts, stack, "error" if stack in wanted else "warning", needs_nvcc)
    return findings


def note_fits(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Finding]
    """For a Mac that lacks the first stack's toolkit: what it can have without another download."""
    if not stacks or has_toolkit(facts, stacks[0]):
        return []
    findings = []
    for stack in stacks:
        if has_toolkit(facts, stack):
            fit = cudnn.fit(facts, stack)
            also = " and the cuDNN {}".format(fit.version) if fit.verdict == cudnn.EXACT else ""
            message = "{} fits the toolkit {}{} that this Mac has.".format(
                frameworks(stack), stack.cuda, also
            )
            findings.append(Finding("stack-fits", "info", "CUDA " + stack.cuda, message, ""))
    return findings
