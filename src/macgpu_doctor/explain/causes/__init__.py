"""The known causes, one module for each stage at which things go wrong.

A cause belongs here if its message misleads, or hides the fix. "No space left on device" does neither.
"""

from __future__ import absolute_import

from macgpu_doctor.explain.causes import (
    compilers,
    finding_cuda,
    importing,
    installing,
    libraries,
    library_versions,
    pytorch_build,
    running,
    tensorflow_build,
)

STAGES = (
    ("Installing", installing.CAUSES),
    ("Compiling", compilers.CAUSES),
    ("Building PyTorch", pytorch_build.CAUSES),
    ("Building TensorFlow", tensorflow_build.CAUSES),
    ("Building against NVIDIA's libraries", finding_cuda.CAUSES),
    ("Loading NVIDIA's libraries", libraries.CAUSES),
    ("Wrong versions of NVIDIA's libraries", library_versions.CAUSES),
    ("Importing", importing.CAUSES),
    ("Running", running.CAUSES),
)

CAUSES = [cause for _, causes in STAGES for cause in causes]
