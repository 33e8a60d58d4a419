"""The error type, under its public name."""

from macgpu_doctor.core.errors import MacgpuError

__all__ = ["MacgpuError"]
