"""A compiler that nvcc accepts. Where several Xcodes are installed, each stack takes its own."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.versions import major_minor, version_key
from macgpu_doctor.facts import DeveloperTools
from macgpu_doctor.stacks import describe_frameworks
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.toolkits import find_toolkit
from macgpu_doctor.tables.xcodes import XCODE_DOWNLOADS, llvm_of_xcode

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts, XcodeApp  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

_COMMAND_LINE_TOOLS = "command-line-tools"


def is_selected(tools):
    # type: (DeveloperTools) -> bool
    return tools.selected not in ("", "broken")


def describe(tools):
    # type: (DeveloperTools) -> str
    """Xcode 9.4.1 (Apple LLVM 9.1.0)."""
    words = ["Command Line Tools" if tools.selected == _COMMAND_LINE_TOOLS else "Xcode", tools.version]
    words.append("(Apple LLVM {})".format(tools.llvm) if tools.llvm else "")
    return " ".join(word for word in words if word)


def _llvm(tools):
    # type: (DeveloperTools) -> tuple[int, ...]
    return version_key(tools.llvm or llvm_of_xcode(tools.version) or "")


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


def _is_in_range(version, stack):
    # type: (str, Stack) -> bool
    return version_key(stack.xcode_min or "") <= version_key(version) <= version_key(stack.xcode_max or "")


def _newest_accepted(tools, stack):
    # type: (DeveloperTools, Stack) -> XcodeApp | None
    apps = [app for app in tools.apps if version_key(app.version) <= version_key(stack.xcode_max or "")]
    return max(apps, key=lambda app: version_key(app.version)) if apps else None


def _other_xcode(tools, stack):
    # type: (DeveloperTools, Stack) -> XcodeApp | None
    """The Xcode that the recipes' preflight takes in place of the selected tools: see its choose_xcode."""
    if tools.selected == _COMMAND_LINE_TOOLS:
        suits = not _refusal(tools, stack.cuda)[0]
    else:
        suits = is_selected(tools) and _is_in_range(tools.version, stack)
    best = None if suits or tools.by_variable else _newest_accepted(tools, stack)
    return None if best and tools.selected == "xcode" and best.version == tools.version else best


def _fix(tools, stack, must_select=False):
    # type: (DeveloperTools, Stack, bool) -> str
    app, steps = _newest_accepted(tools, stack), []
    if app and _is_in_range(app.version, stack):
        # The facts hide an unusual name behind a star, which the shell would expand.
        path = app.path.replace(" ", "\\ ").replace("*", "ITS-NAME.app")
    else:
        path = "/Applications/Xcode-{}.app".format(stack.xcode_max)
        steps.append("Download Xcode {} from {}".format(stack.xcode_max, XCODE_DOWNLOADS))
        steps.append("Unpack it as {}, beside any other Xcode, and open it once.".format(path))
    if tools.by_variable:
        steps.append("Run `unset DEVELOPER_DIR`, so that the build may choose " + path)
    if must_select or not steps:
        steps.append("Select that Xcode:\n  sudo xcode-select --switch " + path)
    return "\n".join(steps)


def _check_compiler(tools, stack):
    # type: (DeveloperTools, Stack) -> list[Finding]
    if not is_selected(tools):
        gone = "The selected developer folder is gone."
        message = gone if tools.selected else "No developer tools are selected."
        return [CODES.finding("xcode-missing", "Xcode", message, _fix(tools, stack))]
    subject = "Xcode for CUDA " + stack.cuda
    refusal, certain = _refusal(tools, stack.cuda)
    if refusal:
        severity = "error" if certain else "warning"
        return [CODES.finding("xcode-too-new", subject, refusal, _fix(tools, stack), severity)]
    # The build keeps to Command Line Tools that nvcc accepts.
    fix = _fix(tools, stack, must_select=tools.selected == _COMMAND_LINE_TOOLS)
    if tools.selected == _COMMAND_LINE_TOOLS and stack.tensorflow:
        message = (
            "Only the {} are selected.\nThe recipes should not need the whole of Xcode, but that is "
            "unconfirmed on a Mac. Building TensorFlow by hand is known to fail without Xcode."
        )
        return [CODES.finding("xcode-not-selected", subject, message.format(describe(tools)), fix)]
    oldest, newest = (
        version_key(llvm_of_xcode(end or "") or "") for end in (stack.xcode_min, stack.xcode_max)
    )
    if not _llvm(tools) or _llvm(tools) < oldest or () < newest < _llvm(tools):
        ends = sorted({stack.xcode_min or "", stack.xcode_max or ""} - {""}, key=version_key)
        message = "{} is unconfirmed for {} with CUDA {}. The recipes are written for Xcode {}.".format(
            describe(tools), describe_frameworks([stack]), stack.cuda, " to ".join(ends)
        )
        return [CODES.finding("xcode-unconfirmed", subject, message, fix)]
    return []


def _check_stack(tools, stack):
    # type: (DeveloperTools, Stack) -> list[Finding]
    app = _other_xcode(tools, stack)
    if app:
        message = "The stack {} will be built with Xcode {}, in {}.".format(stack.name, app.version, app.path)
        llvm = llvm_of_xcode(app.version) or ""
        taken = DeveloperTools("xcode", app.version, llvm, False, False, tools.apps, False)
        note = CODES.finding("xcode-chosen", "Xcode for CUDA " + stack.cuda, message)
        return _check_compiler(taken, stack) + [note]
    findings = _check_compiler(tools, stack)
    if tools.needs_license:
        message = "Xcode's license has not been accepted, so its compiler will not run."
        findings.append(CODES.finding("xcode-license", describe(tools), message, "sudo xcodebuild -license"))
    return findings


def check(facts, wanted):
    # type: (Facts, list[Stack]) -> list[Finding]
    tools = facts.developer_tools
    if not tools or not wanted:
        return []
    findings = [finding for stack in wanted for finding in _check_stack(tools, stack)]
    if tools.foreign_clang:
        message = "The first clang on PATH is not Apple's, and nvcc accepts only Apple's."
        fix = "Take its folder (often Homebrew's llvm, or a conda environment) off PATH while you build."
        findings.append(CODES.finding("foreign-clang", "clang", message, fix))
    return findings


def check_other_toolkits(facts, wanted, severity):
    # type: (Facts, list[Stack], str) -> list[Finding]
    """A toolkit that no recipe will compile with still refuses the user's own code, such as a sample."""
    tools, findings = facts.developer_tools, []
    installed = {major_minor(toolkit.version) for toolkit in facts.toolkits or [] if toolkit.has_nvcc}
    for cuda in sorted(installed - {stack.cuda for stack in wanted}, key=version_key):
        refusal = _refusal(tools, cuda)[0] if tools else ""
        if refusal:
            message = "{}\nThis matters only if you compile with CUDA {}. Installing needs no Xcode."
            fix = (
                "To compile with that toolkit, select an Xcode that its nvcc accepts, from " + XCODE_DOWNLOADS
            )
            subject = "Xcode for CUDA " + cuda
            findings.append(
                CODES.finding("xcode-too-new", subject, message.format(refusal, cuda), fix, severity)
            )
    return findings
