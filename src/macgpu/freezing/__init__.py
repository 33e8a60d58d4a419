"""Solve whole environments, audit them, and keep their packages in the channel. See docs/freeze.md."""

from macgpu.freezing.codes import FreezeRefused
from macgpu.freezing.downloads import Progress
from macgpu.freezing.run import FreezeOutcome as Outcome
from macgpu.freezing.run import Result, freeze

__all__ = ["FreezeRefused", "Outcome", "Progress", "Result", "freeze"]
