"""Choose the stack to recommend, from what a log shows of the Mac and of the source."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.versions import has_prefix, version_key
from macgpu_doctor.stacks import Stack, bundled_stacks  # noqa: F401

if TYPE_CHECKING:
    from typing import Mapping, Sequence  # noqa: F401


def _has_toolkit(stack, clues):
    # type: (Stack, Mapping[str, str]) -> bool
    """Whether the log shows this stack's toolkit. A build string has 101 for 10.1."""
    shown = clues.get("toolkit") or clues.get("toolkit_named", "")
    return shown.replace(".", "") == stack.cuda.replace(".", "")


def best_stack(stacks, clues, *wanted):
    # type: (Sequence[Stack], Mapping[str, str], *str) -> Stack
    """The best of the stacks that have every `wanted` field, such as "pytorch". A tie goes to the first.

    Where none has them, the advice comes from the stacks that macgpu is released with.
    """

    def fit(stack):
        # type: (Stack) -> tuple[bool, ...]
        return (
            _has_toolkit(stack, clues),
            "late_pytorch" in clues and version_key(stack.pytorch or "") >= (1, 5),
            has_prefix(stack.cudnn, clues.get("cudnn_named", "")),
            stack.python == clues.get("python_version"),
        )

    def able(among):
        # type: (Sequence[Stack]) -> list[Stack]
        return [stack for stack in among if all(getattr(stack, field) for field in wanted)]

    return max(able(stacks) or able(bundled_stacks()), key=fit)
