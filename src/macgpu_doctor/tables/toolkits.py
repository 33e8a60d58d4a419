"""CUDA toolkits for macOS: the newest compiler that each accepts, and the oldest GPU that it serves."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import NamedTuple
from macgpu_doctor.core.versions import major_minor
from macgpu_doctor.tables import CONFIRMED, RECALLED, REPORTED

TOOLKIT_ARCHIVE = "https://developer.nvidia.com/cuda-toolkit-archive"

# The compiler's limit is a ceiling: older ones are accepted. `source` and `confidence` are the ceiling's.
ToolkitLimits = NamedTuple(
    "ToolkitLimits",
    [
        ("version", str),
        ("newest_xcode", str),
        ("newest_llvm", str),
        ("oldest_capability", str),
        ("confidence", str),
        ("source", str),
    ],
)

TOOLKITS = (
    ToolkitLimits(
        "8.0", "8.2.1", "8.0.0", "2.0", CONFIRMED, "tensorflow/tensorflow#8693, pytorch/pytorch#1999"
    ),
    ToolkitLimits("9.0", "8.3.3", "8.1.0", "3.0", CONFIRMED, "pytorch/pytorch#3047"),
    ToolkitLimits("9.1", "9.2", "9.0.0", "3.0", CONFIRMED, "pytorch/pytorch#5566"),
    ToolkitLimits("9.2", "9.2", "9.0.0", "3.0", RECALLED, "9.2 works: zylo117/tensorflow-gpu-macosx#4"),
    ToolkitLimits("10.0", "9.4.1", "9.1.0", "3.0", CONFIRMED, "quant4ds/tensorflow_gpu_macOS"),
    ToolkitLimits("10.1", "10.1", "10.0.0", "3.0", CONFIRMED, "pytorch/pytorch#83714"),
    ToolkitLimits("10.2", "10.2", "10.0.1", "3.0", REPORTED, "a guide to AliceVision on the Mac"),
)


def find_toolkit(version):
    # type: (str) -> ToolkitLimits | None
    """The row for "10.0" or "10.0.130"."""
    return next((toolkit for toolkit in TOOLKITS if toolkit.version == major_minor(version)), None)
