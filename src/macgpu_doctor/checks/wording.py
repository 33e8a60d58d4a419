"""Phrases that several checks share."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.wording import listing

if TYPE_CHECKING:
    from macgpu_doctor.stacks import Stack  # noqa: F401


def frameworks(stack):
    # type: (Stack) -> str
    """PyTorch 1.0.1 and TensorFlow 1.12.0."""
    versions = (("PyTorch", stack.pytorch), ("TensorFlow", stack.tensorflow))
    return listing(["{} {}".format(name, version) for name, version in versions if version]) or "this stack"
