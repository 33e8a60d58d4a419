"""The CUDA toolkits. They install side by side, and a package loads only the one that it was built with."""

from __future__ import absolute_import, unicode_literals

from collections import OrderedDict

from macgpu_doctor.checks import cudnn
from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, toolkit_root
from macgpu_doctor.core.versions import SAME_CUDNN, major_minor, version_key
from macgpu_doctor.core.wording import listing
from macgpu_doctor.stacks import describe_frameworks
from macgpu_doctor.tables.toolkits import TOOLKIT_ARCHIVE

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts, Toolkit  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

_IMPORT_WHEEL = (
    "\nOr keep the CUDA that you have: `macgpu import-wheel WHEEL` makes a package of a PyTorch or\n"
    "TensorFlow wheel that was built for it."
)


def _toolkits_for(facts, cuda):
    # type: (Facts, str) -> list[Toolkit]
    return [toolkit for toolkit in facts.toolkits or [] if major_minor(toolkit.version) == cuda]


def _is_too_old(toolkit, stack):
    # type: (Toolkit, Stack) -> bool
    """A toolkit that does not tell its update gets the benefit of the doubt."""
    return toolkit.version != stack.cuda and version_key(toolkit.version) < version_key(stack.cuda_min or "")


def has_toolkit(facts, stack):
    # type: (Facts, Stack) -> bool
    return any(each.has_runtime and not _is_too_old(each, stack) for each in _toolkits_for(facts, stack.cuda))


def early_update(facts, stack):
    # type: (Facts, Stack) -> Toolkit | None
    """An installed toolkit of the stack's CUDA version that is an earlier update than the stack needs."""
    found = [each for each in _toolkits_for(facts, stack.cuda) if each.has_runtime]
    return next((each for each in found if _is_too_old(each, stack)), None)


def fitting_stacks(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Stack]
    return [stack for stack in stacks if has_toolkit(facts, stack)]


def _by_toolkit(stacks):
    # type: (list[Stack]) -> dict[str, list[Stack]]
    groups = OrderedDict()  # type: dict[str, list[Stack]]
    for stack in stacks:
        groups.setdefault(stack.cuda, []).append(stack)
    return groups


def best_for_each_toolkit(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Stack]
    """Stacks that share a toolkit share a folder for cuDNN, so the Mac cannot be asked to suit them all."""
    return [stack for group in _by_toolkit(stacks).values() for stack in cudnn.best_served(facts, group)]


def wanted_stacks(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Stack]
    """For a build: the stacks whose toolkit the Mac has, or else the first, which is the one to install."""
    return best_for_each_toolkit(facts, fitting_stacks(facts, stacks)) or stacks[:1]


def _needed_version(stacks):
    # type: (list[Stack]) -> str
    return max((stack.cuda_min or stack.cuda for stack in stacks), key=version_key)


def _install(stacks):
    # type: (list[Stack]) -> str
    return (
        "Install CUDA Toolkit {} from {}\n"
        "It goes into {}, beside any other toolkit.\n"
        "In the installer, untick the CUDA driver if yours is newer."
    ).format(_needed_version(stacks), TOOLKIT_ARCHIVE, toolkit_root(stacks[0].cuda))


def _check_present(facts, stacks, severity, needs_nvcc):
    # type: (Facts, list[Stack], str, bool) -> list[Finding]
    """`stacks` share a toolkit."""
    cuda = stacks[0].cuda
    subject, found = "CUDA Toolkit " + cuda, _toolkits_for(facts, cuda)
    if any(toolkit.has_runtime and (toolkit.has_nvcc or not needs_nvcc) for toolkit in found):
        return []
    if found:
        lacks = "bin/nvcc" if found[0].has_runtime else "lib/libcudart.{}.dylib".format(cuda)
        message = "{} has no {}.".format(found[0].path, lacks)
        if found[0].path not in (toolkit_root(cuda), SHARED_ROOT):
            message = "The toolkit in {} is not where the packages look.".format(found[0].path)
        return [CODES.finding("toolkit-incomplete", subject, message, _install(stacks), severity)]
    others = [major_minor(toolkit.version) for toolkit in facts.toolkits or [] if toolkit.has_runtime]
    message = "Toolkit {} is needed for {}".format(cuda, describe_frameworks(stacks))
    message += ", and this Mac has only {}.".format(listing(others)) if others else ", and is not installed."
    return [CODES.finding("toolkit-missing", subject, message, _install(stacks), severity)]


def _check_update(facts, stacks, wanted):
    # type: (Facts, list[Stack], list[Stack]) -> list[Finding]
    """`stacks` share a toolkit. Its updates have the same folder and file names, so one replaces another."""
    found = next((each for each in _toolkits_for(facts, stacks[0].cuda) if each.has_runtime), None)
    unserved = [stack for stack in stacks if not has_toolkit(facts, stack)]
    if not found or not unserved:
        return []
    asked = {stack in unserved for stack in stacks if stack in wanted}
    severity = "info" if True not in asked else "warning" if False in asked else "error"
    version = _needed_version(unserved)
    message = "Toolkit {} or a later {} is needed for {}, and this Mac has {}.".format(
        version, stacks[0].cuda, describe_frameworks(unserved), found.version
    )
    fix = "Install CUDA Toolkit {} from {}\nIn the installer, untick the CUDA driver.".format(
        version, TOOLKIT_ARCHIVE
    )
    return [CODES.finding("toolkit-too-old", "CUDA Toolkit " + found.version, message, fix, severity)]


def check(facts, stacks, wanted, needs_nvcc=False, advise_import=False):
    # type: (Facts, list[Stack], list[Stack], bool, bool) -> list[Finding]
    """The first stack has the most packages, so its toolkit is worth a note even when another fits."""
    if facts.toolkits is None:
        return []
    findings = []
    for group in _by_toolkit(stacks).values():
        asked = [stack for stack in group if stack in wanted]
        if asked or group[0] == stacks[0]:
            findings += _check_present(facts, asked or group, "error" if asked else "info", needs_nvcc)
        findings += _check_update(facts, group, wanted)
    has_any = any(toolkit.has_runtime for toolkit in facts.toolkits)
    if advise_import and findings and has_any and not fitting_stacks(facts, stacks):
        findings[0] = findings[0]._replace(fix=findings[0].fix + _IMPORT_WHEEL)
    return findings


def note_fits(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Finding]
    """For a Mac that lacks the first stack's toolkit: what it can have without another download."""
    if not stacks or has_toolkit(facts, stacks[0]):
        return []
    findings = []
    for stack in fitting_stacks(facts, stacks):
        fit = cudnn.fit(facts, stack)
        also = " and the cuDNN {}".format(fit.version) if fit.verdict == SAME_CUDNN else ""
        message = "{} fits the toolkit {}{} that this Mac has (the stack {}).".format(
            describe_frameworks([stack]), stack.cuda, also, stack.name
        )
        findings.append(CODES.finding("stack-fits", "CUDA " + stack.cuda, message))
    return findings
