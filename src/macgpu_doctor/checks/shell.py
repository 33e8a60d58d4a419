"""Shell settings that get in the way. Most are left over from guides to building by hand."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.checks.hardware import card_name, identify, nvidia_cards
from macgpu_doctor.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts, ShellSetting  # noqa: F401

# Folders full of other libraries. A toolkit's own folder, which every guide adds, does no harm.
_CROWDED = re.compile(r"^(?:/usr|/usr/local|/opt/local)/lib$|(?:conda[23]?|forge3?|/envs/[^/]+)/lib$")

_OVERRIDES = {
    "DYLD_INSERT_LIBRARIES": "This variable loads {} into every program.",
    "PYTHONHOME": "This variable makes an environment's Python use the library in {} instead of its own.",
    "PYTHONPATH": "This variable puts {} before an environment's packages, and may hide its torch or numpy.",
}


def removal(setting):
    # type: (ShellSetting) -> str
    if "~" in setting.source:
        return "Remove {0.name} from {0.source}, and open a new terminal.".format(setting)
    return "Run `unset {}`, and remove the line that sets this variable.".format(setting.name)


def library_path_with(facts, *folders):
    # type: (Facts, str) -> ShellSetting | None
    """The assignment that puts one of `folders` on DYLD_LIBRARY_PATH."""
    settings = [setting for setting in facts.shell or [] if setting.name == "DYLD_LIBRARY_PATH"]
    return next((each for each in settings if set(folders) & set(each.value.split(":"))), None)


def _check_library_path(setting):
    # type: (ShellSetting) -> list[Finding]
    crowded = [folder for folder in setting.value.split(":") if _CROWDED.search(folder)]
    message = "This variable puts the libraries in {} before the environment's and the system's.\n".format(
        ", ".join(crowded)
    )
    message += "The packages do not need it to find CUDA."
    return [CODES.finding("dyld-library-path", setting.name, message, removal(setting))] if crowded else []


def _check_visible(facts, setting):
    # type: (Facts, ShellSetting) -> list[Finding]
    """CUDA stops reading the list at the first index that is not a GPU's."""
    first = setting.value.split(",")[0].strip()
    beyond = re.match(r"[0-9]{1,9}$", first) and 0 < len(nvidia_cards(facts)) <= int(first)
    if first and not first.startswith("-") and not beyond:
        return []
    message = 'This variable is "{}", which hides every GPU from CUDA.'.format(setting.value)
    return [CODES.finding("gpu-hidden", setting.name, message, removal(setting))]


def _check_architectures(facts, setting):
    # type: (Facts, ShellSetting) -> list[Finding]
    listed = re.findall(r"[0-9]+\.[0-9]", setting.value)
    for card in nvidia_cards(facts):
        gpu = identify(card)
        if gpu and listed and not any(float(built) <= float(gpu.capability) for built in listed):
            message = "This variable is {}, but the {} has compute capability {}.\n".format(
                setting.value, card_name(card), gpu.capability
            )
            message += "The packages are not affected, but code that you compile will not run on that GPU."
            return [CODES.finding("wrong-architecture-list", setting.name, message, removal(setting))]
    return []


def check(facts):
    # type: (Facts) -> list[Finding]
    findings = []
    last = {setting.name: setting for setting in facts.shell or []}
    for setting in facts.shell or []:
        if setting.curly_quotes:
            message = "This line has a curly quote, as copied from a web page. The shell does not see it as\n"
            message += "a quote, so the value is wrong and the lines after it may be ignored."
            findings.append(
                CODES.finding(
                    "curly-quotes",
                    setting.source,
                    message,
                    'Replace the curly quote with a straight one (").',
                )
            )
        if setting.name == "DYLD_LIBRARY_PATH":
            findings += _check_library_path(setting)
        elif setting is not last[setting.name]:
            continue
        elif setting.name == "CUDA_VISIBLE_DEVICES":
            findings += _check_visible(facts, setting)
        elif setting.name == "TORCH_CUDA_ARCH_LIST":
            findings += _check_architectures(facts, setting)
        elif setting.name in _OVERRIDES and setting.value:
            message = _OVERRIDES[setting.name].format(setting.value)
            findings.append(CODES.finding("shell-override", setting.name, message, removal(setting)))
    return findings
