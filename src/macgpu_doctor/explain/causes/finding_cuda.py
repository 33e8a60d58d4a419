"""NVIDIA's toolkit and cuDNN, when the build cannot find them or link to them."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, toolkit_root
from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, either, says  # noqa: F401
from macgpu_doctor.explain.causes.wordings import (
    CUDNN_LIBRARY,
    TOOLKIT_LIBRARY,
    TOOLKIT_PARTS,
    not_found_by_build,
    not_loaded,
)

_RENAMED = r"lib(?P<part>cublas|cufft|curand|cusolver|cusparse)\.(?P<version>10\.[12])\.dylib"
_HEADERS = "cuda(?:_fp16|_runtime|_(?:runtime|profiler|device_runtime)_api)?|cublas_v2|" + TOOLKIT_PARTS
_STATIC = "(?:_static|devrt)?"


def _toolkit_not_found(seen):
    # type: (Seen) -> Advice
    version = seen["version"] if "." in seen["version"] else seen["toolkit"] or seen.stack.cuda
    absent = Advice(
        "The build cannot find {}: the toolkit is not installed, is another version, or is not where the "
        "build looks.".format(seen["library"] or "the CUDA toolkit"),
        "Install NVIDIA's toolkit, because cudatoolkit-mac has no compiler. Put {}/bin on PATH, and give the "
        "build {} (CUDA_HOME or CUDA_TOOLKIT_PATH) and the version that is there.".format(
            toolkit_root(version), SHARED_ROOT
        ),
    )
    if "versioned_flag" in seen:
        bazel = Advice(
            "Bazel 0.4.4 hands the linker CUDA's libraries in a form that it cannot read.",
            "Use another release of Bazel, such as 0.4.3.",
        )
        return either("The linker takes a library's flag for a file name.", bazel, absent)
    if "lib64" in seen:
        linux = Advice(
            "The build looks in the toolkit's lib64 folder, as on Linux. On a Mac, that folder is lib.",
            "Change lib64 to lib in the build's settings.",
        )
        return either("CUDA's libraries are not found.", linux, absent)
    return absent


CAUSES = [
    Cause(
        "cuda-library-renamed",
        "CUDA 10.1 names its libraries differently",
        not_found_by_build(_RENAMED)
        + not_loaded(_RENAMED)
        + [_RENAMED + r"(?:: no such file| cannot be found| not found| does not exist)"],
        says(
            "TensorFlow looks for lib{part}.{version}.dylib, but from CUDA 10.1 on that library is "
            "lib{part}.10.dylib.",
            "Build against CUDA 10.0, or link the old names to the new ones for cublas, cufft, curand and "
            "cusolver, as `macgpu build tensorflow --cuda 10.1` does in a folder of its own.",
        ),
        "TomHeaven/tensorflow-osx-build#7",
        hides=["toolkit-not-found", "cuda-library-not-loaded", "gpu-not-visible"],
    ),
    Cause(
        "toolkit-not-found",
        "The build cannot find the CUDA toolkit",
        not_found_by_build(TOOLKIT_LIBRARY)
        + [
            r"cannot find cuda library (?P<library>libcuda\.dylib)",
            r"invalid path to cuda (?P<version>\d\d?\.\d)? toolkit",
            r"cannot find (?:cuda toolkit path|(?P<library>nvcc) at)",
            r"could not find any (?P<library>(?:cuda|cublas_api|cupti)\.h|"
            r"libcu(?!dnn)[a-z]{2,6})[\d.]{0,6}(?:dylib)? (?:in any|matching)",
            r"library not found for (?P<library>-?l(?::lib)?(?:"
            + TOOLKIT_PARTS
            + "|cuda)"
            + _STATIC
            + r")\b",
            r"ld: file not found: (?P<library>-l(?:" + TOOLKIT_PARTS + r"))\.(?P<versioned_flag>\d)",
            r"ld: library (?P<library>" + TOOLKIT_PARTS + "|cuda) not found",
            r"in the cmake files:.{0,600}?cuda_(?P<library>" + TOOLKIT_PARTS + r")_library \(advanced\)",
            r"\(message\): could not find cuda \(missing",
            r"cuda_home environment variable is not set",
            r"the nvcc binary could not be located",
            r"could not find (?P<library>nvcc)\b",
            r"failed to find (?P<library>nvcc)\b",
            r"no cmake_cuda_compiler could be found",
            r"cannot find (?P<library>libdevice[\w.]{1,16}?\.bc)",
            r"fatal error: (?:[\w/]{1,40}/)?(?P<library>(?:"
            + _HEADERS
            + r")\.h)(?: file not found|: no such file)",
            r"nvcc: (?:command not found|no such file or directory)",
            r"command not found: nvcc\b",
            r"no such file or directory: [\w./-]{0,60}?nvcc(?![\w./-])",
            r"\(message\): specify cuda_toolkit_root_dir",
        ],
        _toolkit_not_found,
        "tensorflow/tensorflow#2081",
        unless=["other_system"],
        hides=["ninja-in-use"],
    ),
    Cause(
        "cudnn-not-found",
        "The build cannot find cuDNN",
        not_found_by_build(CUDNN_LIBRARY)
        + [
            r"invalid path to cudnn [\d.]{0,8} toolkit",
            r"cannot find (?:cudnn\.h|cudnn install path|libcudnn[\d.]{1,8}dylib)",
            r"fatal error: (?:[\w/]{1,40}/)?cudnn\.h(?: file not found|: no such file)",
            r"library not found for -?l(?::lib)?cudnn" + _STATIC + r"\b",
            r"ld: (?:file not found: -l|library )cudnn" + _STATIC + r"\b",
            r"unable to (?:locate|find) cudnn",
            r"in the cmake files:.{0,600}?cudnn_(?:library|include)",
            r"\(message\): could not find cudnn",
            r"cudnn version detected from .{0,300}?does not match tf_cudnn_version",
            r"could not find any (?:cudnn\.h|libcudnn)",
        ],
        says(
            "cuDNN's header, its library or the libcudnn.dylib link is not where the build looks, or is "
            "another version. cuDNN is a separate download.",
            "Copy cudnn.h to {cuda_root}/include and libcudnn* (with the link) to {cuda_lib}, "
            "or pass the archive to `macgpu build --cudnn PATH`.",
        ),
        "tensorflow/tensorflow#6354",
        unless=["other_system"],
    ),
    Cause(
        "cuda-framework-not-linked",
        "The linker cannot use CUDA.framework",
        [
            r"ld: file not found: @rpath/cuda\.framework",
            r"can't map file, errno=22 file [^:]{0,200}?cuda\.framework",
            r"framework not found cuda\b",
        ],
        says(
            "On a Mac, libcuda.dylib is only a wrapper for the CUDA driver's framework. The build does not "
            "tell "
            "the linker where the framework is, or passes the framework's folder as a library.",
            "With the CUDA driver installed, link {cuda_lib}/libcuda.dylib (for PyTorch, "
            "-DCUDA_CUDA_LIB=that file), and add -F/Library/Frameworks to LDFLAGS.",
        ),
        "pytorch/pytorch#8022",
    ),
]
