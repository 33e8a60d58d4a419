"""Solve whole environments, audit them, and keep their packages in the channel. See docs/freeze.md."""

from macgpu.freezing.codes import FreezeRefused
from macgpu.freezing.downloads import Progress
from macgpu.freezing.run import Outcome, Result, freeze

__all__ = ["FreezeRefused", "Outcome", "Progress", "Result", "freeze"]
