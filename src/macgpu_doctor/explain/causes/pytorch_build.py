"""Failures of PyTorch's build."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.frameworks import PYTORCH
from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, build_ours, says, source_edit  # noqa: F401
from macgpu_doctor.explain.causes.wordings import IN_WHICH, missing_symbol

if TYPE_CHECKING:
    from typing import Callable  # noqa: F401

_SUBMODULES = "nervanagpu|eigen|fbgemm|gloo|ideep|onnx|protobuf|cub|q?nnpack|cpuinfo|pybind11|sleef"
_LONG = r"(?:const )?(?:(?:unsigned )?long|ptrdiff_t)"
_INT64 = r"(?:const )?(?:u?int64_t(?: \(aka [a-z]{8,24}\))?|(?:unsigned )?long long)"
_EITHER_WAY = [(_LONG + "(?!long)", _INT64), (_INT64, _LONG + "(?!long|double)")]
# How nvcc and clang name two types that should have been one.
_CLASHES = [
    r"deduced conflicting types for parameter \w{1,8} \(%s vs\. %s\)",
    r"argument types are: \(%s, %s\)",
    r"a value of type %s cannot be (?:used to initialize|assigned to) an entity of type %s",
    r"argument of type %s is incompatible with parameter of type %s",
    r"of type %s with an [lr]value of type %s",
    r"no known conversion from %s to %s",
    r"error: format specifies type %s but the argument has type %s",
]
_ATEN_TYPE = r"(?:const )?(?:c10|at)::"

# The compute capability that each family of intrinsics came with.
_CAME_WITH = [
    ("3.0", r"shfl(?:_up|_down|_xor)?"),
    ("3.5", r"ldg|ldc[agsv]|funnelshift_[lr]c?"),
    ("5.3", r"h(?:add|sub|mul|div|fma|neg|eq|ne|[gl][te])2?"),
    ("6.0", r"atomicadd"),
    ("6.1", r"dp[24]a"),
]
_INTRINSIC = "(?P<name>_{0,2}(?:" + "|".join(names for _, names in _CAME_WITH if names != "atomicadd") + "))"


def _intrinsic(seen):
    # type: (Seen) -> Advice
    name = seen["name"].lstrip("_").lower()
    needed = ".".join(seen["target"]) or next(
        capability for capability, names in _CAME_WITH if re.match("(?:{})$".format(names), name)
    )
    return Advice(
        "This revision {}, which needs compute capability {}, and the build includes {}.".format(
            "calls " + seen["name"] if name else "uses an instruction",
            needed,
            "3.0, as for a GT 650M or GT 750M" if needed in ("3.2", "3.5") else "a lower one",
        ),
        source_edit(
            seen,
            "Guard the call with `#if __CUDA_ARCH__ >= {}0` and plain code{}.".format(
                needed.replace(".", ""), ", which for __ldg(p) is *p" if name == "ldg" else ""
            ),
            "If your card has {} or more, list only its capability in TORCH_CUDA_ARCH_LIST. If not, build a "
            "release that supports it: {}. Or fix this source.".format(needed, build_ours(seen, PYTORCH)),
        ),
    )


def _needs_edit(message, edit):
    # type: (str, str) -> Callable[[Seen], Advice]
    """For code that nobody upstream compiles with Apple's tools."""
    use_a_release = (
        "Build a release that is known to compile on macOS, not master: {}. Other releases need patches, "
        "such as those of TomHeaven/pytorch-osx-build, or an edit of your own."
    )
    return lambda seen: Advice(
        seen.format(message), source_edit(seen, edit, use_a_release.format(build_ours(seen, PYTORCH)))
    )


CAUSES = [
    Cause(
        "submodule-unreachable",
        "A submodule cannot be downloaded",
        [
            r"into submodule path .{0,200}?third_party/(?P<name>[\w./-]{1,60}?) failed",
            r"failed to clone third_party/(?P<name>[\w./-]{1,60}?)(?: a second time|\. retry)",
            r"fetched in submodule path third_party/(?P<name>[\w./-]{1,60}?), but it did not contain",
            r"unable to (?:checkout [0-9a-f]{40}|find current revision) in submodule path third_party/"
            r"(?P<name>" + _SUBMODULES + ")",
            r"third_party/(?P<name>" + _SUBMODULES + r")\.\.\. (?:username for|remote: repository not found)",
        ],
        says(
            "git cannot get third_party/{name}. Unless the network is down, its repository has moved or "
            "gone, or its history was rewritten.",
            "Check out the release first, then run `git submodule sync` and `git submodule update --init` "
            "(not --recursive) with git 2.20 or later. `macgpu sources` checks every address in the "
            "recipes, and keeps what it downloads.",
        ),
        "pytorch/pytorch#7793",
        needs=["pytorch"],
        hides=["submodule-missing"],
    ),
    Cause(
        "submodule-missing",
        "The source tree lacks its submodules",
        [
            r"did you run git submodule update --init",
            r"third_party/[\w./-]{1,60}? does not contain a cmakelists\.txt file",
            r"could not find [^:]{0,200}?third_party/(?:" + _SUBMODULES + r")/cmakelists\.txt",
        ],
        says(
            "A folder under third_party is empty. GitHub's archives and a plain clone leave the submodules "
            "out.",
            "In a git clone, check out the release, then run `git submodule update --init`.",
        ),
        "pytorch/pytorch#25002",
    ),
    Cause(
        "build-number-unset",
        "PYTORCH_BUILD_NUMBER is not set",
        [r"assert os\.getenv\(pytorch_build_number\) is not none assertionerror"],
        says(
            "setup.py wants PYTORCH_BUILD_NUMBER whenever PYTORCH_BUILD_VERSION is set.",
            "Set PYTORCH_BUILD_NUMBER=1.",
        ),
        "PyTorch's setup.py",
    ),
    Cause(
        "cudnn-linked",
        "cuDNN is reached through a link",
        [
            r"assert os\.path\.dirname\(real_cudnn_library\) == real_cudnn_lib_dir",
            r"cudnn library and lib_dir must agree",
        ],
        says(
            "PyTorch wants the real cuDNN file, not a link to it, to lie in CUDNN_LIB_DIR.",
            "Point CUDNN_LIBRARY and CUDNN_LIB_DIR at the file and the folder that the link leads to.",
        ),
        "PyTorch's tools/setup_helpers/cudnn.py",
    ),
    Cause(
        "pyyaml-too-new",
        "PyYAML 6 breaks the code generator",
        [r"load\(\) missing 1 required positional argument: loader"],
        says(
            "The code calls yaml.load with no loader, which PyYAML 6 no longer allows.",
            'Run `conda install "pyyaml<6"`.',
        ),
        "PyTorch's aten/src/ATen/cwrap_parser.py",
        needs=["ours"],
    ),
    Cause(
        "cmake-too-new",
        "CMake 4 refuses old submodules",
        [r"compatibility with cmake < 3\.5 has been removed"],
        says(
            "CMake 4 refuses projects that ask for a CMake older than 3.5, as several submodules do.",
            'Run `conda install "cmake>=3.12,<3.15"`, and build from clean.',
        ),
        "CMake's own message",
        needs=["ours"],
    ),
    Cause(
        "cmake-too-old",
        "CMake is older than the CUDA toolkit",
        [r"cuda_cublas_device_library(?: \(advanced\)|-notfound)"],
        says(
            "This CMake looks for cublas_device, a library that CUDA 10 no longer has.",
            'Run `conda install "cmake>=3.12.2,<3.15"`, and build from clean.',
        ),
        "weigao95/surfelwarp#22",
        hides=["toolkit-not-found"],
    ),
    Cause(
        "mkl-headers-missing",
        "MKL is installed without its headers",
        [r"mkl header files not found\. if using conda", r"fatal error: mkl(?:_\w{1,12})?\.h file not found"],
        says(
            "The build found MKL's libraries but not its headers.",
            "Run `conda install mkl=2019 mkl-include=2019`.",
        ),
        "PyTorch's cmake/Dependencies.cmake",
    ),
    Cause(
        "mkl-not-found",
        "The build cannot find MKL",
        [r"mkl library not found\. please specify library location"],
        says(
            "The build requires MKL, and CMake does not find its libraries.",
            "Run `conda install mkl=2019 mkl-include=2019`, and set CMAKE_PREFIX_PATH to that environment. "
            "The `Library ...: not found` lines above this one say what CMake looked for.",
        ),
        "PyTorch's FindMKL.cmake",
    ),
    Cause(
        "protobuf-headers-mixed",
        "The compiler reads another protobuf's headers",
        [r"error: (?:error )?this file was generated by an? (?:older|newer) version of protoc"],
        says(
            "The build generated code with its own protobuf, but the compiler found the headers of another "
            "version first. On a Mac those are usually Homebrew's, in /usr/local/include.",
            "Run `brew unlink protobuf`, take any libprotobuf out of the conda environment, and build from "
            "clean.",
        ),
        "pytorch/pytorch#11009",
        needs=["ours"],
        unless=["linux_or_windows"],
        hides=["ninja-in-use"],
    ),
    Cause(
        "ninja-in-use",
        "ninja cannot build this tree",
        [
            r"ninja: error: (?:loading build\.ninja|.{1,600}? missing and no known "
            r"rule|build\.ninja:\d|dependency cycle)",
            r"does not match the generator used previously: (?:ninja|unix makefiles)",
        ],
        says(
            "PyTorch switches to ninja whenever Python can import it, and the Mac CUDA build is known to "
            "work only with make.",
            "Uninstall ninja from the environment, run `python setup.py clean`, and build again.",
        ),
        "PyTorch's setup.py",
        needs=["pytorch"],
        last_resort=True,
    ),
    Cause(
        "avx512-unsupported",
        "An optional part needs an AVX-512 compiler",
        [
            r"cvtu32_mask16, referenced from",
            r"error: (?:implicit declaration of function|use of undeclared identifier) _?cvtu32_mask16",
            r"\(message\): a compiler with avx512 support is required",
        ]
        + missing_symbol("_{0,2}cvtu32_mask16"),
        says(
            "FBGEMM or XNNPACK uses AVX-512 features that the Xcode which nvcc accepts does not have.",
            "Build without them: NO_FBGEMM=1 for PyTorch 1.0; USE_FBGEMM=0 USE_XNNPACK=0 for later releases.",
        ),
        "pytorch/pytorch#34451",
    ),
    Cause(
        "peachpy-missing",
        "NNPACK's assembler does not import",
        [r"no module named peachpy", r"module specification for peachpy"],
        says(
            "NNPACK, an optional library for the CPU, is written for PeachPy, whose generated modules are "
            "missing.",
            "Build without it: USE_NNPACK=0, or NO_NNPACK=1 for PyTorch 1.0.",
        ),
        "pytorch/pytorch#46803",
    ),
    Cause(
        "extension-architecture-refused",
        "PyTorch's extension builder refuses compute capability 3.0",
        [r"unknown cuda arch \(3\.0"],
        says(
            "torch.utils.cpp_extension has no 3.0 in its list, although nvcc 10 compiles for it.",
            "Give nvcc the architecture yourself, which skips that check: put "
            "-gencode=arch=compute_30,code=sm_30 in the extension's nvcc flags (torchvision: NVCC_FLAGS).",
        ),
        "pytorch/vision#1841",
        hides=["unknown-gpu-architecture"],
    ),
    Cause(
        "intrinsic-needs-newer-gpu",
        "A kernel needs a newer GPU than it is built for",
        [
            r"identifier " + _INTRINSIC + " is undefined",
            r"no instance of overloaded function " + _INTRINSIC + " matches",
            r"use of undeclared identifier (?P<name>__ldg)",
            r"function (?P<name>atomicadd) matches the argument list argument types are: \(double, "
            r"(?:const )?double",
            r"requires \.target sm_(?P<target>\d\d) or higher",
            r"is only allowed on the compute_(?P<target>\d\d) architecture or above",
        ],
        _intrinsic,
        "pytorch/pytorch#25820",
    ),
    Cause(
        "long-is-not-int64",
        "The code takes long for int64_t",
        [
            r"applies to convert from " + _LONG + " to " + _ATEN_TYPE,
            r"conversion from " + _LONG + " to " + _ATEN_TYPE + r"\w{1,12}? is ambiguous",
            r"ambiguous conversion for .{1,40}? from " + _LONG + " to " + _ATEN_TYPE,
            r"exists to convert from " + _LONG + " to " + _ATEN_TYPE,
            r"conversion from [\w:]{1,20}<"
            + _LONG
            + r"(?!long)[\w:<,]{0,60}? to "
            + _ATEN_TYPE
            + "(?:int|array)",
            r"constructor (?:c10|at)::scalar::scalar matches.{0,900}?argument types are: \(" + _LONG + r"\)",
            r"::(?:item|data|data_ptr|to)<long\(\) const, referenced from",
            r"symbol not found"
            + IN_WHICH
            + r"_{0,2}znk2at(?:6tensor|10tensorbase)(?:4item|4data|8data_ptr)il",
            r"error: format specifies type (?:unsigned )?long but the argument has type [\w:<,]{1,120}? "
            r"\(aka (?:unsigned )?long long\)",
        ]
        + [clash % types for clash in _CLASHES for types in _EITHER_WAY],
        _needs_edit(
            "This revision assumes that long and int64_t are one type. On macOS they differ, and nobody "
            "upstream builds the CUDA code there.",
            "Write int64_t for long or ptrdiff_t at that line, and %lld for %ld.",
        ),
        "pytorch/pytorch#48903",
        needs=["pytorch"],
        unless=["other_system"],
    ),
    Cause(
        "thread-id-is-a-pointer",
        "The code takes pthread_t for a number",
        [
            r"int with an rvalue of type (?:_opaque_)?pthread_t",
            r"error: (?:static_)?cast from (?:_opaque_)?pthread_t",
            r"int from incompatible type (?:_opaque_)?pthread_t",
        ],
        _needs_edit(
            "This revision stores pthread_self() in an integer. On macOS it is a pointer.",
            "Write std::hash<pthread_t>()(pthread_self()) at that line.",
        ),
        "TomHeaven/pytorch-osx-build's patch for 1.7.0, in clang's usual wording",
        needs=["pytorch"],
    ),
    Cause(
        "libcxx-in-device-code",
        "GPU code calls into Apple's C++ library",
        [
            r"error: identifier (?:::)?std::_{0,2}1::(?P<name>\w{1,40}).{0,900}? is undefined in device code",
            r"error: calling a (?:constexpr )?_{0,2}host_{0,2} "
            r"function\((?:::)?std::_{0,2}1::(?P<name>\w{1,40})",
            r"include/c\+\+/v1/_{0,2}(?P<name>\w{1,30})\(\d{1,5}\): error: (?:calling a|identifier "
            r".{1,900}? is undefined in device code)",
        ],
        _needs_edit(
            "A kernel uses std::{name} from Apple's libc++, most likely in a form that is not constexpr "
            "there, so nvcc cannot compile it for the GPU. The fault is in this revision of the source, not "
            "in your setup.",
            "Use Thrust's counterpart or plain code at that line.",
        ),
        "pytorch/pytorch#37120",
    ),
    Cause(
        "architecture-has-no-driver",
        "The build is only for GPUs that a Mac cannot drive",
        [r"torch_cuda_arch_list=(?P<architecture>[78]\.\d)(?!(?:\+ptx)?;?\d\.\d)"],
        says(
            "TORCH_CUDA_ARCH_LIST is {architecture}. The build will finish, but the result runs only on "
            "Volta "
            "or later, for which High Sierra has no driver.",
            "Set the variable to your card's compute capability, which `macgpu doctor` shows.",
        ),
        "dortania/GPU-Buyers-Guide",
        severity="warning",
        needs=["mac"],
        unless=["linux_or_windows"],
    ),
    Cause(
        "built-without-cuda",
        "The build has left CUDA or cuDNN out",
        [
            r"-- not using (?P<part>cuda|cudnn)",
            r"not compiling with (?P<part>cuda)\. suppress this warning",
            r"compiling without (?P<part>cudnn) support",
            r"caffe2: cannot find (?P<part>cudnn) library",
            r"pytorch was compiled without (?P<part>cudnn) support",
        ],
        says(
            "The build did not find {part} and went on without it, as it does even with USE_CUDA=1.",
            "Set CUDA_HOME, CUDNN_INCLUDE_DIR, CUDNN_LIB_DIR and CUDNN_LIBRARY (for PyTorch 1.7, "
            "CUDNN_ROOT), run `python setup.py clean`, "
            "and build again. `macgpu doctor --for build` shows what is installed.",
        ),
        "PyTorch's setup.py",
        severity="warning",
        unless=["cuda_turned_off"],
        last_resort=True,
    ),
]
