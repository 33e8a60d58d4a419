"""NVIDIA's libraries, when the one that is found is not the one that was built against."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, TOOLKITS_FOLDER
from macgpu_doctor.core.versions import major_minor
from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, install_ours  # noqa: F401
from macgpu_doctor.explain.causes.wordings import TOOLKIT_PARTS, missing_symbol
from macgpu_doctor.tables.drivers import BEST_CUDA_DRIVER

_STRAY_COPIES = "`macgpu doctor` finds stray copies in {}, {} and elsewhere.".format(
    SHARED_ROOT, TOOLKITS_FOLDER
)
_NUMBER = r"\d\.\d\.\d\d?|[2-8]\d\d\d|\(\d,\d,\d\d?\)"
_BUILT = "(?P<built>" + _NUMBER + ")"
_LOADED = "(?P<loaded>" + _NUMBER + ")"
_DRIVER_CALLS = "cu(?:ini|ctx|device|driver|geterror|launch|mem|module|stream)"
# No library has __cudaRegisterLinkedBinary...: nvcc writes those for the program itself.
_RUNTIME = "cuda(?!registerlinkedbinary)"
_PREFIX = (
    "(?:" + _RUNTIME + "|cudnn|cublas|cufft|curand|cusolver|cusparse|cupti|nvrtc|nvtx|" + _DRIVER_CALLS + ")"
)
_START = r"(?P<camel_case>" + _PREFIX + r"\w)"  # As in cudaMalloc, and not in cudarray_new.
_SYMBOL = r"(?P<symbol>_{0,3}" + _START + r"\w{0,80}?)"
_ANY_SYMBOL = r"(?P<symbol>_{0,3}(?:cu|nv)\w{1,80}?)"


def _missing_symbol(seen):
    # type: (Seen) -> Advice
    symbol = seen["symbol"].lstrip("_") or "this CUDA function"
    if symbol == "cusparseGetErrorString":
        return Advice(
            "The installed libcusparse.10.dylib lacks cusparseGetErrorString, as that of the first CUDA 10.1 "
            "(10.1.105) does. The updates of 10.1 share their file names, so the loader cannot tell.",
            "Install the full cudatoolkit-mac 10.1.243 and unset DYLD_LIBRARY_PATH, or install the toolkit "
            "CUDA 10.1 Update 2 (10.1.243).",
        )
    if "library" not in seen:
        return Advice(
            "No loaded library has {}: the build used its header, but did not link the library, or linked an "
            "older one.".format(symbol),
            "Let the build find only one CUDA toolkit and one cuDNN, with headers and libraries of the same "
            "version, and build from clean. `macgpu doctor --for build` finds stray copies."
            + (" PyTorch 1.7 takes the right cuDNN from CUDNN_ROOT." if symbol.startswith("cudnn") else ""),
        )
    if symbol.startswith("cudnn"):
        fix = "Install the cuDNN that the package was built with, or a later one of the same major version."
    elif re.match(r"cu[A-Z]", symbol):
        fix = "Install CUDA driver {}.".format(BEST_CUDA_DRIVER)
    else:
        fix = "Install the exact toolkit that the package was built with, update included."
    if symbol.startswith("cusparse") and seen["library"] == "libcusparse.10.dylib":
        fix += " For PyTorch on CUDA 10.1, that is Update 2 (10.1.243)."
    return Advice(
        "The installed {} lacks {}: it is not the release that the package was built with. Releases share a "
        "file name, so the loader cannot tell them apart.".format(seen["library"], symbol),
        fix,
    )


def _dotted(number):
    # type: (str) -> str
    """7.4.2 from 7402, from 7.4.2 and from (7, 4, 2)."""
    if not number.isdigit():
        return ".".join(re.findall(r"\d+", number))
    return "{}.{}.{}".format(int(number) // 1000, int(number) // 100 % 10, int(number) % 100)


def _cudnn_header(seen):
    # type: (Seen) -> Advice
    if "minimum" in seen:
        found = "version " + seen["found"] if "found" in seen else "older"
        message = "The source needs cuDNN {} or later, and the cudnn.h that it found is {}."
        return Advice(message.format(seen["minimum"], found), "Install a later cuDNN. " + _STRAY_COPIES)
    return Advice(
        "The cudnn.h that the build found is not of the cuDNN that the source was written for: "
        "it lacks {}, or declares it differently.".format(seen["name"] or "a name that the source uses"),
        seen.format(
            "Install the cuDNN that this release was written for; macgpu's recipes use {stack.cudnn}. "
        )
        + _STRAY_COPIES,
    )


def _cudnn_mismatch(seen):
    # type: (Seen) -> Advice
    if "built" not in seen:
        return Advice(
            "The cuDNN that loaded is not the version that the framework was built with.",
            "Install the cuDNN that the framework was built with. " + _STRAY_COPIES,
        )
    built, loaded = _dotted(seen["built"]), _dotted(seen["loaded"])
    return Advice(
        "The framework was built with cuDNN {}, and the cuDNN that it loaded is {}.".format(built, loaded),
        "Replace cuDNN {} with {}, or build again. {}".format(loaded, major_minor(built), _STRAY_COPIES),
    )


def _cudart_not_linked(seen):
    # type: (Seen) -> Advice
    return Advice(
        "Despite its advice, PyTorch searched no path: it looked among the libraries already loaded. So this "
        "build is not linked to the shared CUDA runtime, and DYLD_LIBRARY_PATH will not help.",
        "Build again from clean with the shared runtime (no CUDA_USE_STATIC_CUDA_RUNTIME), or use macgpu's "
        "build: {}.".format(install_ours(seen)),
    )


CAUSES = [
    Cause(
        "cuda-symbol-missing",
        "A CUDA library is not the release that was built against",
        [
            r"symbol not found: (?P<symbol>\w{1,200}?) referenced from: [^:]{1,900}? expected in: "
            r"[^:]{0,300}?(?P<library>lib(?:" + TOOLKIT_PARTS + r"|cudnn|cuda)[\d.]{1,8}dylib)",
            r"symbol not found: " + _SYMBOL + " referenced from",
            r"could not find (?!cudnncreate in)" + _ANY_SYMBOL + r" in (?P<library>(?:lib)?cu[a-z]{2,6}) dso",
            r"undefined symbols for architecture x86_64: " + _SYMBOL + r", referenced from",
            r"\.o\)? (?:\.\.\.)? " + _SYMBOL + r", referenced from",
            r"dlsym\(0x[0-9a-f]{1,16}, " + _SYMBOL + r"\): symbol not found",
        ]
        + missing_symbol("_{1,3}" + _START),
        _missing_symbol,
        "TomHeaven/pytorch-osx-build#21",
        hides=["cudart-not-linked"],
    ),
    Cause(
        "cudnn-version-mismatch",
        "The cuDNN that loaded is not the one built against",
        [
            r"loaded runtime cudnn library: " + _LOADED + r" .{0,40}?source was compiled with:? " + _BUILT,
            r"pytorch was compiled against " + _BUILT + r" but [a-z]{1,20} " + _LOADED,
            r"cudnn compiled \((?P<built>\d{4})\) and runtime \((?P<loaded>\d{4})\) versions mismatch",
            r"mixed dnn version\. the header is (?:version )?"
            + _BUILT
            + " while the library is (?:version )?"
            + _LOADED,
            r"these bindings are for (?:cudnn )?version "
            + _BUILT
            + ".{0,40}?loaded cudnn is version: "
            + _LOADED,
            r"or later, but libcudnn[\d.]{1,8}dylib provides version",
            r"cudnn version mismatch",
            r"cudnn version incompatibility",
            r"loaded runtime cudnn library",
        ],
        _cudnn_mismatch,
        "tensorflow/tensorflow#9414",
        hides=["cudnn-cannot-start", "gpu-input-refused", "cudnn-not-loaded"],
    ),
    Cause(
        "cudnn-does-not-fit-source",
        "The source is for another cuDNN",
        [
            r"message:? cudnn v(?P<found>\d) found, but need at least cudnn v(?P<minimum>\d)",
            r"requires cudnn (?P<minimum>\d) (?:and|or) above",
            r"error: use of undeclared identifier (?P<name>cudnn\w{1,60}?);",
            r"error: identifier (?P<name>cudnn\w{1,60}?) is undefined",
        ],
        _cudnn_header,
        "pytorch/pytorch#5084",
        hints=[
            r"error: (?:use of undeclared identifier|unknown type name|no matching function for call "
            r"to) cudnn"
        ],
        hides=["built-without-cuda"],
    ),
    Cause(
        "cudart-not-linked",
        "PyTorch finds no CUDA runtime in its process",
        [
            r"error: couldn't find libcudart",
            r"couldn't find libcudart\. make sure cuda libraries are installed",
            r"dlsym\(rtld_default, (?:cuda|cudnn|nvtx)\w{1,60}\): symbol not found",
        ],
        _cudart_not_linked,
        "PyTorch's torch/cuda/__init__.py",
    ),
]
