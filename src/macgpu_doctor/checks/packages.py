"""Which of the channel's frameworks a Mac can use, and what each of the others waits for."""

from __future__ import absolute_import, unicode_literals

import re
from collections import OrderedDict

from macgpu_doctor.checks import INSTALL, cuda_driver, cudnn, hardware, judge
from macgpu_doctor.checks.runtime import Runtime
from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE, install_specs
from macgpu_doctor.core.versions import LATER_CUDNN
from macgpu_doctor.offer import NO_OFFER, Offer  # noqa: F401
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


def _stack_needs(facts, stack, runtime):
    # type: (Facts, Stack, Runtime) -> list[str]
    needs = ["CUDA driver " + BEST_CUDA_DRIVER] if cuda_driver.is_too_old(facts, stack) else []
    if runtime.needs(TOOLKIT_PACKAGE, stack):
        needs.append("toolkit " + (stack.cuda_min or stack.cuda))
    if runtime.needs(CUDNN_PACKAGE, stack):
        needs.append("cuDNN " + stack.cudnn)
    return needs


def _stack_notes(facts, stack, runtime):
    # type: (Facts, Stack, Runtime) -> list[str]
    notes, fit = runtime.assumption(stack), cudnn.installed_fit(facts, stack)
    if fit.verdict == LATER_CUDNN and runtime.is_empty(CUDNN_PACKAGE, stack):
        notes.append("cuDNN {} is unconfirmed".format(fit.version))
    if facts.conda and facts.conda.channel and not facts.conda.channel.setting:
        notes.insert(0, "connect conda to the channel first")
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


def stack_fits(facts, stacks, offer=NO_OFFER):
    # type: (Facts, list[Stack], Offer) -> list[StackFit]
    findings, runtime = judge(facts, INSTALL, stacks, offer=offer), Runtime(facts, offer)
    errors = [finding.code for finding in findings if finding.severity == "error"]
    shared_needs = list(OrderedDict.fromkeys(_NEEDS[code] for code in errors if code in _NEEDS))
    shared_notes = sorted({_DOUBTS[finding.code] for finding in findings if finding.code in _DOUBTS})
    fits = []
    for stack in stacks:
        needs = shared_needs + _stack_needs(facts, stack, runtime)
        notes = shared_notes + _stack_notes(facts, stack, runtime)
        fit = StackFit(stack.name, stack.cuda, needs, notes, [])
        for framework, version in frameworks_of(stack):
            line = _install_line(framework, version, stack, stacks)
            fit.packages.append(
                Installable(framework.package, version, stack.cuda, not needs, needs, notes, line)
            )
        fits.append(fit)
    return fits


def packages(facts, stacks, offer=NO_OFFER):
    # type: (Facts, list[Stack], Offer) -> list[Installable]
    return [package for fit in stack_fits(facts, stacks, offer) for package in fit.packages]
