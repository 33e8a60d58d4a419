"""The known causes, one module for each stage at which things go wrong.

A cause belongs here if its message misleads, or hides the fix. "Permission denied" does neither.
"""

from __future__ import absolute_import

from macgpu_doctor.explain.causes import (
    compilers,
    fetching,
    finding_cuda,
    forking,
    gpu_errors,
    importing,
    installing,
    later_macos,
    libraries,
    library_versions,
    loader,
    missing_features,
    packaging,
    pytorch_build,
    running,
    solving,
    tensorflow_build,
)

STAGES = (
    ("Reaching a channel", fetching.CAUSES),
    ("Solving an environment", solving.CAUSES),
    ("Other installers", installing.CAUSES),
    ("Compiling", compilers.CAUSES),
    ("Building PyTorch", pytorch_build.CAUSES),
    ("Building TensorFlow", tensorflow_build.CAUSES),
    ("Building against NVIDIA's libraries", finding_cuda.CAUSES),
    ("Making a package", packaging.CAUSES),
    ("Loading NVIDIA's libraries", libraries.CAUSES),
    ("Wrong versions of NVIDIA's libraries", library_versions.CAUSES),
    ("Importing", importing.CAUSES),
    ("Loading any library", loader.CAUSES),
    ("Too new for High Sierra", later_macos.CAUSES),
    ("Finding the GPU", running.CAUSES),
    ("Computing on the GPU", gpu_errors.CAUSES),
    ("Worker processes", forking.CAUSES),
    ("Operations that a Mac build lacks", missing_features.CAUSES),
)

CAUSES = [cause for _, causes in STAGES for cause in causes]
