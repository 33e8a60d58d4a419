"""The stacks, as macgpu read them from conda_build_config.yaml and variants/.

stacks.json holds that reading. macgpu puts the project's own into each pyz and conda package that it makes,
and scripts/generate.py writes the copy that is here.
"""

from __future__ import absolute_import, unicode_literals

import json
import pkgutil

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, native
from macgpu_doctor.core.frameworks import FRAMEWORKS

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401

    from macgpu_doctor.core.frameworks import Framework  # noqa: F401

STACKS_FILE = "stacks.json"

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
