"""The doctor's part of `install`: can this Mac run CUDA at all, and can it run one environment's packages?"""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks import check_hardware, cuda_driver, hardware, in_order, shell, web_driver
from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.checks.runtime import Runtime
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core import gpu_coverage
from macgpu_doctor.core.findings import has_errors
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, FRAMEWORKS, TOOLKIT_PACKAGE
from macgpu_doctor.core.versions import major_minor
from macgpu_doctor.offer import Offer, runtime_packages
from macgpu_doctor.stacks import Stack, bundled_stacks, frameworks_of

if TYPE_CHECKING:
    from typing import Any, Iterable, Mapping  # noqa: F401

    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts, Graphics  # noqa: F401


def check_machine(facts, host=""):
    # type: (Facts, str) -> list[Finding]
    """What every environment needs: High Sierra, a usable GPU and NVIDIA's two drivers."""
    findings = check_hardware(facts, bundled_stacks(), host)
    if has_errors(findings):
        return findings
    drivers = web_driver.check(facts) + cuda_driver.check_installed(facts)
    return in_order(findings + drivers + shell.check(facts))


def _stack(versions):
    # type: (Mapping[str, str]) -> Stack
    """The stack that an environment's {package: version} amounts to. It need not be one of the project's."""
    cuda = major_minor(versions[TOOLKIT_PACKAGE])
    fields = dict.fromkeys(Stack._fields)  # type: dict[str, Any]
    fields.update({framework.name: versions.get(framework.package) for framework in FRAMEWORKS})
    fields.update(name="of this environment", cuda=cuda, cudnn=versions.get(CUDNN_PACKAGE, ""))
    stack = Stack(**fields)
    for known in bundled_stacks():
        if known.cuda == cuda and known.cuda_min and set(frameworks_of(known)) & set(frameworks_of(stack)):
            return stack._replace(cuda_min=known.cuda_min)
    return stack


def _level(levels, card):
    # type: (Mapping[int, int], Graphics) -> int
    """A card that is not in the tables gets the benefit of the doubt."""
    gpu = hardware.identify(card)
    return levels.get(int(gpu.capability.replace(".", "")) if gpu else 0, gpu_coverage.READY)


def _check_device_code(facts, record):
    # type: (Facts, Mapping[str, Any]) -> list[Finding]
    levels = gpu_coverage.coverage_levels(record.get("gpus") or "")
    cards = hardware.usable_cards(facts, bundled_stacks())
    if not levels or not cards:
        return []
    card = max(cards, key=lambda each: _level(levels, each))
    subject, name = "{} {}".format(record["name"], record["version"]), hardware.card_name(card)
    if _level(levels, card) == gpu_coverage.NO_CODE:
        message = "This build has no code for the {}. It {}.".format(name, record["gpus"])
        fix = "Choose another environment, or ask the channel's owner for a build that covers this GPU."
        return [CODES.finding("gpu-not-covered", subject, message, fix)]
    if _level(levels, card) == gpu_coverage.COMPILED_AT_FIRST_START:
        message = "This build has no machine code for the {}, so its first start can take minutes."
        return [CODES.finding("gpu-slow-start", subject, message.format(name))]
    return []


def check_environment(facts, records):
    # type: (Facts, Iterable[Mapping[str, Any]]) -> list[Finding]
    """What stands between a Mac and one environment. An error rules the environment out.

    `records` are the index records of its packages. Those with device code also have their catalog row's
    `gpus`. The result has the errors of `check_machine`, and not its warnings.
    """
    stops = [finding for finding in check_machine(facts) if finding.severity == "error"]
    if stops and stops[0].code in hardware.DEAD_ENDS:
        return stops
    records = list(records)
    findings = stops + [finding for record in records for finding in _check_device_code(facts, record)]
    versions = {record["name"]: record["version"] for record in records}
    if TOOLKIT_PACKAGE in versions:
        stacks = [_stack(versions)]
        # What other environments hold has no bearing on this one.
        runtime = Runtime(facts._replace(runtime_packages=[]), Offer("", runtime_packages(records), False))
        findings += cuda_driver.check_version(facts, stacks) + runtime.check(stacks, stacks, chosen=True)
    return in_order(findings)
