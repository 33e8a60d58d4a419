"""What no download can fix: the macOS release and the GPU."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.cuda_toolkit import cubin_runs_on
from macgpu_doctor.core.versions import HIGH_SIERRA, has_prefix, version_key
from macgpu_doctor.tables import gpus as table
from macgpu_doctor.tables.drivers import LAST_BUILD

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts, Graphics  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

WRONG_SYSTEMS = ("not-a-mac", "macos-too-new", "macos-too-old")
# The findings after which nothing else is worth saying.
DEAD_ENDS = WRONG_SYSTEMS + ("no-nvidia-gpu", "gpu-too-old", "gpu-too-new")

BOOT_ARGUMENTS = "the boot arguments\n(see `nvram boot-args`; on a Hackintosh, the boot loader sets them)."

_OTHER_CARD = (
    "Use a Kepler, Maxwell or Pascal GPU (GT 640M to GTX 1080 Ti), in a Mac Pro or in an eGPU box.\n"
    "Without one, use the frameworks' ordinary CPU packages."
)
_TRY_IT = "Install a framework, then run `macgpu-doctor smoke` to see whether the GPU works."
_FIRST_VOLTA_ID = min(chips.first_id for chips in table.CHIPS if chips.family not in table.DRIVEN_FAMILIES)
_INTEGRATED_ONLY = 0


def check_macos(facts, has_gpu):
    # type: (Facts, bool) -> list[Finding]
    version = facts.macos.version if facts.macos else ""
    if not version_key(version) or has_prefix(version, HIGH_SIERRA):
        return []
    goal = "macOS {0.macos} High Sierra,\nand update it to build {0.build}.".format(LAST_BUILD)
    if version_key(version) > version_key(HIGH_SIERRA):
        code = "macos-too-new"
        message = "CUDA can never run on this macOS: NVIDIA made no driver for 10.14 Mojave or later."
        fix = "Back up the Mac. Then, on another volume or disk, install " + goal
    else:
        code, message = "macos-too-old", "This macOS is too old: the packages need 10.13 High Sierra."
        fix = "Back up the Mac. Then install " + goal
    if not has_gpu:
        fix = "High Sierra alone would not help, because this Mac also has no GPU that CUDA can use."
    return [CODES.finding(code, "macOS " + version, message, fix)]


def _number(pci_id):
    # type: (str) -> int
    match = re.match(r"(?:0x)?([0-9a-f]{1,8})$", pci_id.lower())
    return int(match.group(1), 16) if match else 0


def nvidia_cards(facts):
    # type: (Facts) -> list[Graphics]
    return [card for card in facts.gpus or [] if _number(card.vendor_id) == table.NVIDIA]


def identify(card):
    # type: (Graphics) -> table.Gpu | None
    return table.find_gpu(_number(card.device_id)) if _number(card.vendor_id) == table.NVIDIA else None


def card_name(card):
    # type: (Graphics) -> str
    """macOS calls a card that it does not drive "NVIDIA Chip Model", so the table's name comes first."""
    gpu = identify(card)
    if gpu and gpu.name:
        return gpu.name
    if card.name and "Chip Model" not in card.name:
        return card.name
    return "GPU {}:{}".format(card.vendor_id, card.device_id or "unknown")


def has_code_for(stack, capability):
    # type: (Stack, str) -> bool
    gpu = int(capability.replace(".", ""))
    return any(cubin_runs_on(int(built.replace(".", "")), gpu) for built in stack.architectures)


def _check_card(card, stacks):
    # type: (Graphics, list[Stack]) -> Finding | None
    gpu, name, device = identify(card), card_name(card), _number(card.device_id)
    if device >= _FIRST_VOLTA_ID:
        message = (
            "CUDA can never run on this GPU under macOS: the last supported family is Pascal, and it is {}."
        )
        return CODES.finding("gpu-too-new", name, message.format(gpu.family if gpu else "newer"), _OTHER_CARD)
    if not gpu:
        message = "The GPU's device id ({}) is not in the doctor's table, so it may or may not work."
        return CODES.finding("gpu-unknown", name, message.format(card.device_id or "unreadable"), _TRY_IT)
    oldest = min([built for stack in stacks for built in stack.architectures] or ["0"], key=version_key)
    if version_key(gpu.capability) < version_key(oldest):
        message = (
            "The packages can never run on this GPU. It is of the {0.family} family, with compute capability "
            "{0.capability},\nand the packages need {1} (Kepler) or later."
        )
        return CODES.finding("gpu-too-old", name, message.format(gpu, oldest), _OTHER_CARD)
    if device in table.REPORTED_UNDRIVEN:
        message = "Guides report that the web driver does not support this variant ({}).".format(
            card.device_id
        )
    elif not any(has_code_for(stack, gpu.capability) for stack in stacks):
        message = "No package holds machine code for compute capability {}.".format(gpu.capability)
    else:
        return None
    return CODES.finding("gpu-unconfirmed", name, message, _TRY_IT)


def usable_cards(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Graphics]
    """The NVIDIA GPUs that are not ruled out."""
    verdicts = [(card, _check_card(card, stacks)) for card in nvidia_cards(facts)]
    return [card for card, finding in verdicts if not finding or finding.severity != "error"]


def _ways_to_reveal(facts):
    # type: (Facts) -> list[str]
    """A card that is turned off or unplugged is not listed at all."""
    steps = [
        "If the Mac has a hidden NVIDIA GPU, take {} out of {}".format(argument, BOOT_ARGUMENTS)
        for argument in facts.boot_arguments or []
        if argument in ("-wegnoegpu", "nv_disable=1")
    ]
    if facts.gpu_switch == _INTEGRATED_ONLY:
        steps.append("If its NVIDIA GPU is switched off, run `sudo pmset -a gpuswitch 2`, and restart.")
    return steps + ["If you have an NVIDIA eGPU, connect it, restart, and run the doctor again."]


def check_gpus(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Finding]
    if not facts.gpus:
        return []
    cards, usable = nvidia_cards(facts), usable_cards(facts, stacks)
    if not cards:
        message = "CUDA can never run without an NVIDIA GPU, and this Mac has only: {}."
        names = ", ".join(card_name(card) for card in facts.gpus)
        fix = "\n".join(_ways_to_reveal(facts) + [_OTHER_CARD])
        return [CODES.finding("no-nvidia-gpu", "GPU", message.format(names), fix)]
    findings = []  # type: list[Finding]
    for card in cards:
        finding = _check_card(card, stacks)
        if finding and usable and card not in usable:
            message = "The packages cannot use this GPU, but they can use the {}.".format(
                card_name(usable[0])
            )
            finding = CODES.finding("gpu-unused", finding.subject, message)
        if finding and finding not in findings:
            findings.append(finding)
    if facts.gpu_switch == _INTEGRATED_ONLY and usable and not any(card.external for card in usable):
        message = (
            "macOS seems to be set to use only the integrated GPU (gpuswitch is 0), which may hide this GPU."
        )
        findings.append(
            CODES.finding("gpu-switched-off", card_name(usable[0]), message, "sudo pmset -a gpuswitch 2")
        )
    return findings
