"""Where NVIDIA's installers put CUDA on a Mac, and which libraries are NVIDIA's."""

from __future__ import absolute_import, unicode_literals

import re

TOOLKITS_FOLDER = "/Developer/NVIDIA"
# Links into whichever toolkit was installed last, beside the driver's own library.
SHARED_ROOT = "/usr/local/cuda"
DRIVER_LIBRARY = SHARED_ROOT + "/lib/libcuda.dylib"
DRIVER_FRAMEWORK = "/Library/Frameworks/CUDA.framework"

# A pattern for NAME in a toolkit's libNAME.dylib. The driver's libcuda and cuDNN come apart from it.
TOOLKIT_LIBRARIES = (
    "cudart|cublas(?:Lt)?|cufftw?|curand|cusolver|cusparse|cupti|cuinj|nvblas|nvgraph|nvjpeg"
    "|nvrtc(?:-builtins)?|nvToolsExt|nvvm|npp[a-z]{1,4}"
)
_LIBRARY = re.compile(r"lib(cuda|cudnn|" + TOOLKIT_LIBRARIES + r")(?:\.(\d+(?:\.\d+)*))?\.dylib\Z")
_SUBFOLDERS = {"cupti": "extras/CUPTI/lib", "nvvm": "nvvm/lib"}

# The libraries that the frameworks load, as {NAME: VERSION} of libNAME.VERSION.dylib, for each release that
# cudatoolkit-mac packages. The names are from Numba's and Julia's packages of these releases. Only the
# versions of 8.0's cupti and of 10.1's nvrtc-builtins are inferred.
_VERSIONED_AS_CUDA = ("cudart", "cupti", "nvrtc", "nvrtc-builtins")
_MATH = ("cublas", "cufft", "curand", "cusolver", "cusparse")
RUNTIME_LIBRARIES = {
    "8.0": dict(dict.fromkeys(_VERSIONED_AS_CUDA + _MATH, "8.0"), nvToolsExt="1"),
    "10.0": dict(dict.fromkeys(_VERSIONED_AS_CUDA + _MATH, "10.0"), nvToolsExt="1"),
    "10.1": dict(
        dict.fromkeys(_VERSIONED_AS_CUDA, "10.1"), nvToolsExt="1", cublasLt="10", **dict.fromkeys(_MATH, "10")
    ),
}

# The disk space for a compile. These are estimates, as none has been measured on a Mac.
LEAST_FREE_GIB = 5
ADVISED_FREE_GIB = 20


def toolkit_root(cuda):
    # type: (str) -> str
    """The folder of the toolkit "10.0" or "10.0.130"."""
    return "{}/CUDA-{}".format(TOOLKITS_FOLDER, ".".join(cuda.split(".")[:2]))


def toolkit_version(root, version_txt):
    # type: (str, str) -> str
    """10.1.243, from a toolkit's folder and its version.txt. Without the latter, 10.1."""
    series = root.rpartition("-")[2]
    whole = re.search(re.escape(series) + r"\.[0-9]+", version_txt)
    return whole.group() if whole else series


def library_folders(cuda, name=""):
    # type: (str, str) -> list[str]
    """Where to look for libNAME, in order: this version's own toolkit comes before the shared links."""
    subfolder = _SUBFOLDERS.get(name, "lib")
    return [toolkit_root(cuda) + "/" + subfolder, SHARED_ROOT + "/" + subfolder]


def runtime_libraries(cuda):
    # type: (str) -> list[str]
    """The files of the full cudatoolkit-mac "10.0" or "10.0.130", less their links. Empty if unknown."""
    versions = RUNTIME_LIBRARIES.get(".".join(cuda.split(".")[:2]), {})
    return ["lib{}.{}.dylib".format(name, versions[name]) for name in sorted(versions)]


def cupti_folder(cuda):
    # type: (str) -> str
    return library_folders(cuda, "cupti")[0]


def split_library(install_name):
    # type: (str) -> tuple[str, str] | None
    """("cudart", "8.0") for libcudart.8.0.dylib in any folder. None if the library is not NVIDIA's."""
    match = _LIBRARY.match(install_name.rpartition("/")[2])
    return (match.group(1), match.group(2) or "") if match else None


def is_cuda_library(install_name):
    # type: (str) -> bool
    """Whether the name is that of the driver, of a toolkit library or of cuDNN."""
    return split_library(install_name) is not None


def cubin_runs_on(cubin, gpu):
    # type: (int, int) -> bool
    """Machine code runs on later GPUs of the same major capability. Both are written as in sm_35."""
    return cubin // 10 == gpu // 10 and cubin <= gpu
