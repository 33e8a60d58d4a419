"""Which of the channel's frameworks a Mac can use, and what each of the others waits for."""

from __future__ import absolute_import, unicode_literals

import re
from collections import OrderedDict

from macgpu_doctor.checks import INSTALL, cuda_driver, cudnn, hardware, judge, toolkits
from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, install_specs
from macgpu_doctor.core.versions import LATER_CUDNN, WRONG_CUDNN
from macgpu_doctor.stacks import DEFAULT, frameworks_of
from macgpu_doctor.tables.drivers import BEST_CUDA_DRIVER

if TYPE_CHECKING:
    from macgpu_doctor.core.frameworks import Framework  # noqa: F401
    from macgpu_doctor.facts import Facts  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

# It is `usable` when it `needs` nothing. `notes` are doubts, which do not rule it out.
Installable = NamedTuple(
    "Installable",
    [
        ("name", str),
        ("version", str),
        ("cuda", str),
        ("usable", bool),
        ("needs", "list[str]"),
        ("notes", "list[str]"),
        ("install", str),
    ],
)

# The same for a stack, all of whose packages need the same.
StackFit = NamedTuple(
    "StackFit",
    [
        ("name", str),
        ("cuda", str),
        ("needs", "list[str]"),
        ("notes", "list[str]"),
        ("packages", "list[Installable]"),
    ],
)

# The findings that hold back every package, and what each asks for.
_NEEDS = {
    "not-a-mac": "a Mac",
    "macos-too-new": "macOS 10.13",
    "macos-too-old": "macOS 10.13",
    "no-nvidia-gpu": "another GPU",
    "gpu-too-old": "another GPU",
    "gpu-too-new": "another GPU",
    "web-driver-missing": "the web driver",
    "web-driver-mismatch": "the web driver",
    "web-driver-not-loaded": "the web driver",
    "cuda-driver-missing": "the CUDA driver",
    "conda-missing": "conda",
    "conda-too-old": "a newer conda",
    "channel-blocked": "a change to conda's settings",
}
_DOUBTS = {
    "gpu-unknown": "the GPU is unconfirmed",
    "gpu-unconfirmed": "the GPU is unconfirmed",
    "facts-incomplete": "some facts could not be read",
}


def _stack_needs(facts, stack):
    # type: (Facts, Stack) -> list[str]
    needs = ["CUDA driver " + BEST_CUDA_DRIVER] if cuda_driver.is_too_old(facts, stack) else []
    if facts.toolkits is not None and not toolkits.has_toolkit(facts, stack):
        needs.append("toolkit " + (stack.cuda_min or stack.cuda))
    return needs


def _stack_notes(facts, stack):
    # type: (Facts, Stack) -> list[str]
    notes, fit = [], cudnn.fit(facts, stack)
    if facts.cudnn is not None and fit.verdict in (cudnn.MISSING, WRONG_CUDNN):
        notes.append("cuDNN {} must come from the channel, or be installed".format(stack.cudnn))
    elif fit.verdict == LATER_CUDNN:
        notes.append("cuDNN {} is unconfirmed".format(fit.version))
    if facts.conda and facts.conda.channel and not facts.conda.channel.setting:
        notes.insert(0, "configure -c macgpu first")
    gpus = [gpu for gpu in map(hardware.identify, hardware.usable_cards(facts, [stack])) if gpu]
    if gpus and not any(hardware.has_code_for(stack, gpu.capability) for gpu in gpus):
        notes.append("it has no machine code for this GPU, so the first start is slow")
    return notes


def _install_line(framework, version, stack, stacks):
    # type: (Framework, str, Stack, list[Stack]) -> str
    """It also names whatever else tells this build from another stack's."""
    if stack.name == DEFAULT:
        environment = framework.name
    else:
        environment = (
            stack.name if stack.name.startswith(framework.name) else framework.name + "-" + stack.name
        )
    specs = [install_specs(framework, version, stack.cuda)]
    twins = [
        each for each in stacks if each.cuda == stack.cuda and (framework, version) in frameworks_of(each)
    ]
    if any(twin.cudnn != stack.cudnn for twin in twins):
        specs.append(CUDNN_PACKAGE + "=" + stack.cudnn)
    if any(twin.python != stack.python for twin in twins):
        specs.append("python=" + stack.python)
    environment = re.sub(r"[^A-Za-z0-9._-]", "-", environment)
    return "conda create -n {} -c macgpu -c conda-forge {}".format(environment, " ".join(specs))


def stack_fits(facts, stacks):
    # type: (Facts, list[Stack]) -> list[StackFit]
    findings = judge(facts, INSTALL, stacks)
    errors = [finding.code for finding in findings if finding.severity == "error"]
    shared_needs = list(OrderedDict.fromkeys(_NEEDS[code] for code in errors if code in _NEEDS))
    shared_notes = sorted({_DOUBTS[finding.code] for finding in findings if finding.code in _DOUBTS})
    fits = []
    for stack in stacks:
        needs, notes = shared_needs + _stack_needs(facts, stack), shared_notes + _stack_notes(facts, stack)
        fit = StackFit(stack.name, stack.cuda, needs, notes, [])
        for framework, version in frameworks_of(stack):
            line = _install_line(framework, version, stack, stacks)
            fit.packages.append(
                Installable(framework.package, version, stack.cuda, not needs, needs, notes, line)
            )
        fits.append(fit)
    return fits


def packages(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Installable]
    return [package for fit in stack_fits(facts, stacks) for package in fit.packages]
