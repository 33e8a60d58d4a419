"""Where NVIDIA's libraries come from on a Mac that only uses packages: from the packages, or from the Mac."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks import cudnn, shell, toolkits
from macgpu_doctor.checks.codes import CODES, with_severity
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE
from macgpu_doctor.core.runtime import builds_for, holds_nvidia_files
from macgpu_doctor.core.wording import listing
from macgpu_doctor.stacks import describe_frameworks

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.core.runtime import RuntimePackage  # noqa: F401
    from macgpu_doctor.facts import Facts  # noqa: F401
    from macgpu_doctor.offer import Offer  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

_ASK_FOR_FULL = "\nOr ask the channel's owner to publish the full {}: `macgpu build {} PATH`."
_FULL_BUILDS = {
    "toolkit": _ASK_FOR_FULL.format(TOOLKIT_PACKAGE, "--toolkit"),
    "cudnn": _ASK_FOR_FULL.format(CUDNN_PACKAGE, "--cudnn"),
}
_LACKS = ("toolkit-missing", "toolkit-incomplete", "toolkit-too-old", "cudnn-missing", "cudnn-too-old")


class Runtime(object):
    """For each stack, the channel's catalog decides, and where that is silent, the builds that are installed.

    With neither, the builds are taken to be the full ones, which every compile makes by default.
    """

    def __init__(self, facts, offer):
        # type: (Facts, Offer) -> None
        self._facts, self._offered, self._installed = facts, offer.packages, facts.runtime_packages or []

    def _builds(self, name, stack):
        # type: (str, Stack) -> list[RuntimePackage]
        offered = builds_for(self._offered, name, stack.cuda, stack.cudnn)
        return offered or builds_for(self._installed, name, stack.cuda, stack.cudnn)

    def is_empty(self, name, stack):
        # type: (str, Stack) -> bool
        """A solver takes a full build wherever there is one."""
        builds = self._builds(name, stack)
        return bool(builds) and not any(holds_nvidia_files(*build) for build in builds)

    def _mac_lacks(self, name, stack):
        # type: (str, Stack) -> bool
        if name == TOOLKIT_PACKAGE:
            return self._facts.toolkits is not None and not toolkits.has_toolkit(self._facts, stack)
        return self._facts.cudnn is not None and not cudnn.is_installed(self._facts, stack)

    def needs(self, name, stack):
        # type: (str, Stack) -> bool
        """Whether the Mac's owner has to install NVIDIA's files, because the package `name` lacks them."""
        return self.is_empty(name, stack) and self._mac_lacks(name, stack)

    def is_assumed(self, name, stack):
        # type: (str, Stack) -> bool
        """Whether the stack works on this Mac only if a build that the doctor has not seen is full."""
        return not self._builds(name, stack) and self._mac_lacks(name, stack)

    def wanted(self, stacks):
        # type: (list[Stack]) -> list[Stack]
        """The stacks that need no download from NVIDIA, or else those that need the least."""
        with_toolkit = [stack for stack in stacks if not self.needs(TOOLKIT_PACKAGE, stack)]
        own_cudnn = [stack for stack in with_toolkit if self.is_empty(CUDNN_PACKAGE, stack)]
        best = toolkits.best_for_each_toolkit(self._facts, own_cudnn)
        possible = [stack for stack in with_toolkit if stack in best or stack not in own_cudnn]
        complete = [stack for stack in possible if not self.needs(CUDNN_PACKAGE, stack)]
        return complete or possible[:1] or stacks[:1]

    def _check_installed(self, stack):
        # type: (Stack) -> list[Finding]
        """An environment that was made before the channel had a full build still has the empty one."""
        findings = []
        for name in (TOOLKIT_PACKAGE, CUDNN_PACKAGE):
            builds = builds_for(self._installed, name, stack.cuda, stack.cudnn)
            empty = [build for build in builds if not holds_nvidia_files(*build)]
            if empty and not self.is_empty(name, stack) and self._mac_lacks(name, stack):
                message = (
                    "One of your environments has the empty build of this package, and NVIDIA's libraries\n"
                    "are not installed on this Mac, so a framework in that environment cannot be imported."
                )
                fix = (
                    "Run `python macgpu-doctor.pyz install ADDRESS NAME` again, if it made the environment.\n"
                    "Otherwise activate the environment, and run `conda update -c macgpu {}`.".format(name)
                )
                subject = "{0.name} {0.version}".format(empty[0])
                findings.append(CODES.finding("empty-build-installed", subject, message, fix))
        return findings

    def _check_shadowing(self, stack):
        # type: (Stack) -> list[Finding]
        """A toolkit's updates share their file names, so the loader takes an early one without a word."""
        early = toolkits.early_update(self._facts, stack)
        if not early or self.is_empty(TOOLKIT_PACKAGE, stack):
            return []
        setting = shell.library_path_with(self._facts, early.path + "/lib", SHARED_ROOT + "/lib")
        if not setting:
            return []
        message = "This variable puts CUDA {} before the environment's libraries, and {} needs {}.".format(
            early.version, describe_frameworks([stack]), stack.cuda_min
        )
        return [CODES.finding("toolkit-shadowed", setting.name, message, shell.removal(setting))]

    def check(self, stacks, wanted, chosen):
        # type: (list[Stack], list[Stack], bool) -> list[Finding]
        facts = self._facts
        own_toolkit = [stack for stack in stacks if self.is_empty(TOOLKIT_PACKAGE, stack)]
        own_cudnn = [stack for stack in stacks if self.is_empty(CUDNN_PACKAGE, stack)]
        advise_import = not chosen and all(self.needs(TOOLKIT_PACKAGE, stack) for stack in wanted)
        found = toolkits.check(facts, own_toolkit, wanted, advise_import=advise_import)
        if own_cudnn:
            fitting = [stack for stack in own_cudnn if not self.needs(TOOLKIT_PACKAGE, stack)]
            found += cudnn.check(facts, [stack for stack in own_cudnn if stack in wanted], fitting)
        findings = [_with_other_way(finding) for finding in found]
        for stack in wanted:
            hidden = self._check_shadowing(stack)
            hidden += [] if stack in own_cudnn else cudnn.check_shadowing(facts, stack)
            severity = "warning" if chosen or stack == wanted[0] else "info"
            named = [(finding.code, finding.subject) for finding in findings]
            findings += [
                with_severity(each, severity) for each in hidden if (each.code, each.subject) not in named
            ]
        findings += [finding for stack in stacks for finding in self._check_installed(stack)]
        if not chosen and any(self.needs(TOOLKIT_PACKAGE, stack) for stack in stacks[:1]):
            findings += toolkits.note_fits(facts, stacks)
        return findings

    def assumption(self, stack):
        # type: (Stack) -> list[str]
        """A note for a stack that the doctor offers without having seen the channel."""
        names = [name for name in (TOOLKIT_PACKAGE, CUDNN_PACKAGE) if self.is_assumed(name, stack)]
        return ["if the channel has the full " + listing(names)] if names else []


def _with_other_way(finding):
    # type: (Finding) -> Finding
    if finding.code not in _LACKS or not finding.fix:
        return finding
    return finding._replace(fix=finding.fix + _FULL_BUILDS[finding.code.split("-")[0]])
