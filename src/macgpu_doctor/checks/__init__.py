"""Judge the facts. Each check is a pure function, and returns nothing when all is well or is unknown.

An error stops what the user came to do. A warning stops some of it, or rests on a row of the tables that no
source confirms. Findings come in the order in which to mend them.
"""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks import build_tools, conda, cuda_driver, cudnn, hardware, shell, toolkits, web_driver
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.findings import Finding, has_errors
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.core.wording import listing
from macgpu_doctor.facts_file import read_facts

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401

    from macgpu_doctor.facts import Facts  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

INSTALL, BUILD = "install", "build"

_NOT_A_MAC = Finding(
    "not-a-mac",
    "error",
    "this machine",
    "The doctor checks whether a Mac is ready for CUDA on macOS 10.13 High Sierra, and this is {}.",
    "Check a Mac over ssh:      macgpu doctor --on USER@MAC\n"
    "Or save its facts there:   python macgpu-doctor.pyz --save-facts facts.json\n"
    "and judge them anywhere:   macgpu doctor --facts facts.json",
)


def _unknown(facts, purpose):
    # type: (Facts, str) -> list[Finding]
    parts = [
        ("the macOS version", facts.macos if facts.macos and version_key(facts.macos.version) else None),
        ("the GPUs", facts.gpus or None),
        ("the web driver", facts.web_driver),
        ("the loaded drivers", facts.kexts),
        ("the CUDA driver", facts.cuda_driver),
        ("the toolkits", facts.toolkits),
        ("cuDNN", facts.cudnn),
        ("conda", facts.conda),
        ("the shell's settings", facts.shell),
    ]  # type: list[tuple[str, object]]
    if purpose == BUILD:
        parts += [("Xcode", facts.developer_tools), ("Homebrew", facts.homebrew)]
        parts += [("the free disk space", facts.free_disk_gb)]
    names = [name for name, value in parts if value is None]
    message = "Not checked, because it could not be read: {}.".format(listing(names))
    fix = "Run the doctor on the Mac again. If this stays, attach the file from --save-facts to a bug report."
    return [Finding("facts-incomplete", "warning", "some facts", message, fix)] if names else []


def _not_for_building(findings):
    # type: (list[Finding]) -> list[Finding]
    """A compile needs no GPU."""
    note = "\nThis Mac can still build, but cannot run what it builds on a GPU."
    return [
        finding._replace(severity="warning", message=finding.message + note)
        if finding.severity == "error"
        else finding
        for finding in findings
    ]


def _for_install(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Finding]
    wanted = toolkits.wanted_stacks(facts, stacks)
    return (
        web_driver.check(facts)
        + cuda_driver.check_installed(facts)
        + cuda_driver.check_version(facts, wanted)
        + toolkits.check(facts, stacks, wanted)
        + cudnn.check(facts, wanted)
        + conda.check_client(facts)
        + shell.check(facts)
        + build_tools.check_other_toolkits(facts, [], "info")
        + toolkits.note_fits(facts, stacks)
    )


def _for_build(facts, stacks, building, has_gpu):
    # type: (Facts, list[Stack], Sequence[str], bool) -> list[Finding]
    compiled = [stack for stack in stacks if stack.xcode_max and (not building or stack.cuda in building)]
    wanted = compiled if building else toolkits.wanted_stacks(facts, compiled)
    driver, can_link = cuda_driver.check_installed(facts), facts.cuda_driver and facts.cuda_driver.has_libcuda
    return (
        _not_for_building(web_driver.check(facts) if has_gpu else [])
        + (driver if wanted and not can_link else _not_for_building(driver))
        + _not_for_building(cuda_driver.check_version(facts, wanted) if has_gpu else [])
        + toolkits.check(facts, compiled, wanted, needs_nvcc=True)
        + cudnn.check(facts, wanted, needs_header=True)
        + build_tools.check_xcode(facts, wanted)
        + build_tools.check_other_toolkits(facts, wanted, "warning")
        # The runner looks for conda-build itself, and in more places.
        + conda.check_builder(facts, "warning" if building else "error")
        + shell.check(facts)
        + build_tools.check_homebrew(facts)
        + build_tools.check_disk(facts)
        + toolkits.note_fits(facts, [] if building else stacks)
    )


def judge(facts, purpose, stacks, building=()):
    # type: (Facts, str, list[Stack], Sequence[str]) -> list[Finding]
    """The to-do list, then the notes. `building` has the CUDA versions about to be compiled, if known."""
    if not facts.macos and facts.system != "Darwin":
        return [_NOT_A_MAC._replace(message=_NOT_A_MAC.message.format(facts.system))]
    gpus = hardware.check_gpus(facts, stacks)
    has_gpu = not has_errors(gpus)
    macos = hardware.check_macos(facts, has_gpu)
    if macos or (purpose == INSTALL and not has_gpu):
        return macos + ([] if has_gpu else gpus)
    if purpose == BUILD:
        findings = _not_for_building(gpus) + _for_build(facts, stacks, building, has_gpu)
    else:
        findings = gpus + _for_install(facts, stacks)
    return sorted(findings + _unknown(facts, purpose), key=lambda finding: finding.severity == "info")


def judge_file(content, purpose, stacks, building=()):
    # type: (bytes, str, list[Stack], Sequence[str]) -> list[Finding]
    """Judge the bytes of a facts file. Raises MacgpuError if they are not one."""
    return judge(read_facts(content), purpose, stacks, building)
