"""Find the PyTorch in the channel that a torchvision wheel goes with."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from macgpu.channel import Entry
from macgpu.errors import MacgpuError
from macgpu.importing import versions
from macgpu.importing.requirements import requirements_of
from macgpu.importing.wheel import Wheel
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, PYTORCH


class Build(NamedTuple):
    """A published framework, and what it was built for."""

    entry: Entry
    python: str
    cuda: str
    cudnn: str

    def __str__(self) -> str:
        return f"{self.entry.version} for Python {self.python} and CUDA {self.cuda}"


def build_of(entry: Entry) -> Build | None:
    pins = dict(re.findall(r"(?m)^([\w-]+) +(?:>=|==)?(\d+(?:\.\d+)*)", "\n".join(entry.depends)))
    python = ".".join(pins.get("python", "").split(".")[:2])
    return Build(entry, python, entry.stack, pins.get(CUDNN_PACKAGE, "7")) if python and entry.stack else None


def _wanted(wheel: Wheel, python: str) -> SpecifierSet:
    """Builds from source call themselves 1.4.0a0+7f73f1d, and are taken for the release."""
    found = (each for each in requirements_of(wheel, python) if each.name.lower() == PYTORCH.module)
    terms = ",".join(str(each.specifier) for each in found)
    return SpecifierSet(re.sub(r"(?<=\d)(?:a0)?(?:\+[\w.]+)?(?=,|$)", "", terms))


def find_partner(wheel: Wheel, published: Sequence[Entry], python: str | None, cuda: str | None) -> Build:
    """The newest that the wheel admits. `python` and `cuda` are the user's choices, if any."""
    entries = (entry for entry in published if entry.name == PYTORCH.package and not entry.yanked)
    builds = list(filter(None, map(build_of, entries)))
    pythons = {versions.python_version(wheel, python)} if python else versions.built_for_pythons(wheel)
    cuda = versions.cuda_version(wheel, cuda) if wheel.device_code else cuda
    fitting = [
        build
        for build in builds
        if build.python in (pythons or [build.python])
        and cuda in (None, build.cuda)
        and Version(build.entry.version).base_version in _wanted(wheel, build.python)
    ]
    if not fitting:
        wanted = f"torch{_wanted(wheel, min(pythons, default='3.6'))}"
        wanted += "".join(f", for Python {version}" for version in pythons) + (
            f", CUDA {cuda}" if cuda else ""
        )
        raise MacgpuError(
            f"{wheel.path.name} goes with {wanted}. "
            f"The channel has {'; '.join(dict.fromkeys(map(str, builds))) or 'no PyTorch'}.",
            "Import that PyTorch first, or get the torchvision wheel that goes with a PyTorch in the "
            "channel.",
        )
    newest = max(Version(build.entry.version) for build in fitting)
    choices = {str(build): build for build in fitting if Version(build.entry.version) == newest}
    if len(choices) > 1:
        raise MacgpuError(
            f"{wheel.path.name} could go with PyTorch {', or '.join(choices)}.",
            "Choose one with --python or --cuda.",
        )
    return choices.popitem()[1]
