"""What only a build needs: a compiler that nvcc accepts, no Homebrew in the way, and room on the disk."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.findings import Finding
from macgpu_doctor.core.versions import major_minor, version_key
from macgpu_doctor.core.wording import listing
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.homebrew import FORMULAE
from macgpu_doctor.tables.toolkits import find_toolkit
from macgpu_doctor.tables.xcodes import XCODE_DOWNLOADS, llvm_of_xcode

if TYPE_CHECKING:
    from macgpu_doctor.facts import DeveloperTools, Facts  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

# Estimates: no build has been measured on a Mac. The recipes' own preflight has the same two.
HOPELESS_DISK_GB = 5
AMPLE_DISK_GB = 20


def describe(tools):
    # type: (DeveloperTools) -> str
    """Xcode 9.4.1 (Apple LLVM 9.1.0)."""
    words = ["Command Line Tools" if tools.selected == "command-line-tools" else "Xcode", tools.version]
    words.append("(Apple LLVM {})".format(tools.llvm) if tools.llvm else "")
    return " ".join(word for word in words if word)


def _llvm(tools):
    # type: (DeveloperTools) -> tuple[int, ...]
    return version_key(tools.llvm or llvm_of_xcode(tools.version) or "")


def _select(tools, stack):
    # type: (DeveloperTools, Stack) -> str
    oldest, newest = version_key(stack.xcode_min or ""), version_key(stack.xcode_max or "")
    for app in sorted(tools.apps, key=lambda app: version_key(app.version), reverse=True):
        if oldest <= version_key(app.version) <= newest:
            # The facts hide an unusual name behind a star, which the shell would expand.
            path = app.path.replace(" ", "\\ ").replace("*", "ITS-NAME.app")
            return "Select the Xcode {} that this Mac has:\n  sudo xcode-select --switch {}".format(
                app.version, path
            )
    return (
        "Download Xcode {0} from {1}\nUnpack it as /Applications/Xcode-{0}.app, open it once, and run:\n"
        "  sudo xcode-select --switch /Applications/Xcode-{0}.app"
    ).format(stack.xcode_max, XCODE_DOWNLOADS)


def _refusal(tools, cuda):
    # type: (DeveloperTools, str) -> tuple[str, bool]
    """What to say if the toolkit's nvcc refuses the compiler, and whether a source confirms that."""
    row = find_toolkit(cuda)
    if not row or _llvm(tools) <= version_key(row.newest_llvm):
        return "", False
    certain = is_sourced(row.confidence)
    message = "CUDA {} {} {}.\nThe newest that its nvcc accepts is Xcode {} (Apple LLVM {})."
    verb = "refuses" if certain else "probably refuses"
    return message.format(row.version, verb, describe(tools), row.newest_xcode, row.newest_llvm), certain


def _check_stack(tools, stack):
    # type: (DeveloperTools, Stack) -> list[Finding]
    subject, fix = "Xcode for CUDA " + stack.cuda, _select(tools, stack)
    refusal, certain = _refusal(tools, stack.cuda)
    if refusal:
        return [Finding("xcode-too-new", "error" if certain else "warning", subject, refusal, fix)]
    if tools.selected == "command-line-tools" and stack.tensorflow:
        message = (
            "Only the {} are selected.\nThe recipes are written to need no more, which is unconfirmed on a "
            "Mac. TensorFlow built by hand is known to fail without Xcode."
        )
        return [Finding("xcode-not-selected", "warning", subject, message.format(describe(tools)), fix)]
    oldest, newest = (
        version_key(llvm_of_xcode(end or "") or "") for end in (stack.xcode_min, stack.xcode_max)
    )
    if not _llvm(tools) or _llvm(tools) < oldest or () < newest < _llvm(tools):
        message = "{} is unconfirmed with CUDA {}. The recipes are written for Xcode {} to {}."
        message = message.format(describe(tools), stack.cuda, stack.xcode_min, stack.xcode_max)
        return [Finding("xcode-unconfirmed", "warning", subject, message, fix)]
    return []


def check_xcode(facts, wanted):
    # type: (Facts, list[Stack]) -> list[Finding]
    tools = facts.developer_tools
    if not tools or not wanted:
        return []
    if tools.selected in ("", "broken"):
        message = (
            "The selected developer folder is gone." if tools.selected else "No developer tools are selected."
        )
        return [Finding("xcode-missing", "error", "Xcode", message, _select(tools, wanted[0]))]
    findings = [finding for stack in wanted for finding in _check_stack(tools, stack)]
    if tools.needs_license:
        message = "Xcode's license has not been accepted, so its compiler will not run."
        findings.append(
            Finding("xcode-license", "error", describe(tools), message, "sudo xcodebuild -license")
        )
    if tools.foreign_clang:
        message = "The first clang on PATH is not Apple's, and nvcc accepts no other."
        fix = "Take its folder (often Homebrew's llvm, or a conda environment) off PATH while you build."
        findings.append(Finding("foreign-clang", "warning", "clang", message, fix))
    return findings


def check_other_toolkits(facts, wanted, severity):
    # type: (Facts, list[Stack], str) -> list[Finding]
    """A toolkit that no recipe will compile with still refuses the user's own code, such as a sample."""
    tools, findings = facts.developer_tools, []
    installed = {major_minor(toolkit.version) for toolkit in facts.toolkits or [] if toolkit.has_nvcc}
    for cuda in sorted(installed - {stack.cuda for stack in wanted}, key=version_key):
        refusal = _refusal(tools, cuda)[0] if tools else ""
        if refusal:
            message = (
                refusal
                + "\nThis matters only if you compile with CUDA {}. Installing needs no Xcode.".format(cuda)
            )
            fix = "For that, select an Xcode that it accepts, from " + XCODE_DOWNLOADS
            findings.append(Finding("xcode-too-new", severity, "Xcode for CUDA " + cuda, message, fix))
    return findings


def check_homebrew(facts):
    # type: (Facts) -> list[Finding]
    found = [formula for formula in FORMULAE if formula.name in (facts.homebrew or [])]
    names = [formula.name for formula in found]
    lines = [
        "The recipes try to keep {} out of the build, which is unconfirmed on a Mac.".format(listing(names))
    ]
    lines += ["{0.name}: {0.harm}.".format(formula) for formula in found]
    fix = "To be sure, remove until the build is done:\n  brew uninstall --ignore-dependencies " + " ".join(
        names
    )
    return [Finding("homebrew-interference", "warning", "Homebrew", "\n".join(lines), fix)] if found else []


def check_disk(facts):
    # type: (Facts) -> list[Finding]
    free = facts.free_disk_gb
    if free is None or free >= AMPLE_DISK_GB:
        return []
    message = "Only {} GB of disk space is free. A build is estimated to need {} GB.".format(
        free, AMPLE_DISK_GB
    )
    fix = "Free some space. `conda clean --all` is a start."
    return [
        Finding("low-disk-space", "error" if free < HOPELESS_DISK_GB else "warning", "disk", message, fix)
    ]
