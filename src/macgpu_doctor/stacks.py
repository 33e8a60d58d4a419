"""The stacks, as macgpu read them from conda_build_config.yaml and variants/.

stacks.json holds that reading. macgpu puts the project's own into each pyz and conda package that it makes,
and scripts/generate.py writes the copy that is here.
"""

from __future__ import absolute_import, unicode_literals

import json
import pkgutil
import re
from collections import OrderedDict

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, native
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.frameworks import FRAMEWORKS
from macgpu_doctor.core.wording import listing

if TYPE_CHECKING:
    from typing import Mapping, Sequence  # noqa: F401

    from macgpu_doctor.core.frameworks import Framework  # noqa: F401

STACKS_FILE = "stacks.json"
DEFAULT = "default"

_CHOOSE = "Choose from {}, or add it to variants/."

# A framework that the stack leaves out is None, and so is the Xcode of a stack that compiles nothing.
Stack = NamedTuple(
    "Stack",
    [
        ("name", str),
        ("cuda", str),
        ("cuda_min", "str | None"),  # The oldest update of that toolkit that will do, such as 10.1.243.
        ("cudnn", str),
        ("architectures", "tuple[str, ...]"),
        ("xcode_min", "str | None"),
        ("xcode_max", "str | None"),
        ("python", str),
        ("pytorch", "str | None"),
        ("torchvision", "str | None"),
        ("tensorflow", "str | None"),
    ],
)


def frameworks_of(stack):
    # type: (Stack) -> list[tuple[Framework, str]]
    """Each framework that the stack has, with its version."""
    versions = [(framework, getattr(stack, framework.name)) for framework in FRAMEWORKS]
    return [(framework, version) for framework, version in versions if version]


def describe_frameworks(stacks):
    # type: (Sequence[Stack]) -> str
    """PyTorch 1.0.1 and TensorFlow 1.12.0."""
    pairs = [pair for stack in stacks for pair in frameworks_of(stack)]
    titles = ["{} {}".format(each.title, version) for each, version in pairs if each.has_gpu_code]
    return listing(titles) or "the stack " + stacks[0].name


def chosen_names(toolkit_of, cuda, names):
    # type: (Mapping[str, str], Sequence[str], Sequence[str]) -> set[str]
    """The stacks that `--cuda` or `--stack` names, or all, from {each stack's name: its CUDA version}.

    CUDA 10 means 10.0, and a stack's file means that stack.
    """
    chosen = set() if cuda or names else set(toolkit_of)
    for version in (each.strip() if "." in each else each.strip() + ".0" for each in cuda):
        if version not in toolkit_of.values():
            known = ", ".join(OrderedDict.fromkeys(toolkit_of.values()))
            raise MacgpuError("There is no stack for CUDA {}.".format(version), _CHOOSE.format(known))
        chosen.update(name for name in toolkit_of if toolkit_of[name] == version)
    by_key = {name.lower(): name for name in toolkit_of}
    for name in names:
        key = re.sub(r".*/|\.ya?ml\Z", "", name.strip().lower().replace("conda_build_config.yaml", DEFAULT))
        if key not in by_key:
            known = ", ".join(toolkit_of)
            raise MacgpuError("There is no stack named {}.".format(name), _CHOOSE.format(known))
        chosen.add(by_key[key])
    return chosen


def encode_stacks(stacks):
    # type: (Sequence[Stack]) -> bytes
    """The content of stacks.json."""
    text = json.dumps([stack._asdict() for stack in stacks], indent=2, separators=(",", ": "))
    return (text + "\n").encode("ascii")


def bundled_stacks():
    # type: () -> list[Stack]
    """The stacks that came with this copy of the doctor, the default one first."""
    content = pkgutil.get_data(native("macgpu_doctor"), native(STACKS_FILE)) or b"[]"
    stacks = [Stack(**fields) for fields in json.loads(content.decode("ascii"))]
    return [stack._replace(architectures=tuple(stack.architectures)) for stack in stacks]
