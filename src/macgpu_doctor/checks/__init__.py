"""Judge the facts. Each check is a pure function, and returns nothing when all is well or is unknown.

An error stops what the user came to do. A warning stops some of it, or rests on a row of the tables that no
source confirms. Findings come in the order in which to fix them.
"""

from __future__ import absolute_import, unicode_literals

from collections import OrderedDict

from macgpu_doctor.checks import (
    build_tools,
    conda,
    cuda_driver,
    cudnn,
    hardware,
    shell,
    toolkits,
    web_driver,
    xcode,
)
from macgpu_doctor.checks.codes import CODES, with_severity
from macgpu_doctor.checks.runtime import Runtime
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.findings import has_errors
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.core.wording import listing
from macgpu_doctor.facts_file import read_facts
from macgpu_doctor.offer import NO_OFFER, Offer  # noqa: F401

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401

    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

INSTALL, BUILD = "install", "build"


def _not_a_mac(facts, host):
    # type: (Facts, str) -> Finding
    message = "The doctor checks whether a Mac is ready for CUDA on macOS 10.13 High Sierra, and {} is {}."
    if host:
        fix = "Name the Mac in --on USER@MAC, or run the doctor on the Mac itself."
    else:
        fix = (
            "Check a Mac over ssh:      macgpu doctor --on USER@MAC\n"
            "Or save its facts there:   python macgpu-doctor.pyz --save-facts facts.json\n"
            "and check them anywhere:   macgpu doctor --facts facts.json"
        )
    return CODES.finding(
        "not-a-mac", host or "this machine", message.format(host or "this", facts.system), fix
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
    message = "The doctor could not read these facts, and so did not check them: {}.".format(listing(names))
    fix = "Run the doctor again. If the facts are still missing, send a bug report with --save-facts FILE."
    return [CODES.finding("facts-incomplete", "some facts", message, fix)] if names else []


def _not_for_building(findings):
    # type: (list[Finding]) -> list[Finding]
    """A compile needs no GPU."""
    note = "\nThis Mac can still build, but cannot run what it builds on a GPU."
    return [with_severity(each, "warning", note) if each.severity == "error" else each for each in findings]


def _for_install(facts, stacks, chosen, offer):
    # type: (Facts, list[Stack], bool, Offer) -> list[Finding]
    runtime = Runtime(facts, offer)
    wanted = stacks if chosen else runtime.wanted(stacks)
    return (
        web_driver.check(facts)
        + cuda_driver.check_installed(facts)
        + cuda_driver.check_version(facts, wanted)
        + runtime.check(stacks, wanted, chosen)
        + conda.check_client(facts, offer.has_micromamba)
        + shell.check(facts)
        + xcode.check_other_toolkits(facts, [], "info")
    )


def _for_build(facts, stacks, chosen, has_gpu, by_runner):
    # type: (Facts, list[Stack], bool, bool, bool) -> list[Finding]
    compiled = [stack for stack in stacks if stack.xcode_max]
    wanted = compiled if chosen else toolkits.wanted_stacks(facts, compiled)
    driver, can_link = cuda_driver.check_installed(facts), facts.cuda_driver and facts.cuda_driver.has_libcuda
    return (
        _not_for_building(web_driver.check(facts) if has_gpu else [])
        + (driver if wanted and not can_link else _not_for_building(driver))
        + _not_for_building(cuda_driver.check_version(facts, wanted) if has_gpu else [])
        + toolkits.check(facts, compiled, wanted, needs_nvcc=True)
        + cudnn.check(facts, wanted, toolkits.fitting_stacks(facts, compiled), for_build=True)
        + xcode.check(facts, wanted)
        + xcode.check_other_toolkits(facts, wanted, "info" if chosen else "warning")
        # The runner looks for conda-build itself, and in more places.
        + conda.check_builder(facts, "warning" if by_runner else "error")
        + shell.check(facts)
        + build_tools.check_homebrew(facts)
        + build_tools.check_disk(facts)
        + ([] if chosen else toolkits.note_fits(facts, stacks))
    )


def check_hardware(facts, stacks, host):
    # type: (Facts, list[Stack], str) -> list[Finding]
    """The machine, its macOS and its GPUs. If one of them can never work, that is all there is to say."""
    if not facts.macos and facts.system != "Darwin":
        return [_not_a_mac(facts, host)]
    gpus = hardware.check_gpus(facts, stacks)
    macos = hardware.check_macos(facts, not has_errors(gpus))
    return macos + (gpus if has_errors(gpus) or not macos else [])


def in_order(findings):
    # type: (list[Finding]) -> list[Finding]
    """The to-do list, then the notes. Stacks that share a toolkit can have the same fault, listed once."""
    return sorted(OrderedDict.fromkeys(findings), key=lambda finding: finding.severity == "info")


def judge(facts, purpose, stacks, building=(), chosen=False, host="", offer=NO_OFFER):
    # type: (Facts, str, list[Stack], Sequence[str], bool, str, Offer) -> list[Finding]
    """The to-do list, then the notes.

    One stack that fits is enough, unless the user has `chosen` them all, or a runner is `building` for those
    CUDA versions. `host` names the machine, if it is not this one. `offer` is what its channel holds.
    """
    findings = check_hardware(facts, stacks, host)
    has_gpu = not has_errors(findings)
    if not has_gpu and (purpose == INSTALL or findings[0].code in hardware.WRONG_SYSTEMS):
        return findings
    if building:
        stacks, chosen = [stack for stack in stacks if stack.cuda in building], True
    if purpose == BUILD:
        findings = _not_for_building(findings) + _for_build(facts, stacks, chosen, has_gpu, bool(building))
    else:
        findings += _for_install(facts, stacks, chosen, offer)
    return in_order(findings + _unknown(facts, purpose))


def judge_file(content, purpose, stacks, building=(), host=""):
    # type: (bytes, str, list[Stack], Sequence[str], str) -> list[Finding]
    """Judge the bytes of a facts file. Raises MacgpuError if they are not one."""
    return judge(read_facts(content), purpose, stacks, building, host=host)
