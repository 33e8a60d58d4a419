"""Failures of nvcc, Xcode and the linker, whichever framework is being built."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.versions import major_minor, version_key
from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, either, says, source_edit  # noqa: F401
from macgpu_doctor.explain.causes.wordings import missing_symbol
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.toolkits import TOOLKITS, find_toolkit
from macgpu_doctor.tables.xcodes import XCODES, xcodes_with_llvm

_SELECT_XCODE = "`sudo xcode-select --switch /Applications/Xcode.app`"

# The first toolkit whose nvcc knows an architecture, and the first that has dropped one.
_ADDED_IN = {60: "8.0", 61: "8.0", 62: "8.0", 70: "9.0", 72: "9.1", 75: "10.0", 80: "11.0", 86: "11.1"}
_DROPPED_IN = {10: "6.5", 11: "7.0", 12: "7.0", 13: "7.0", 20: "9.0", 21: "9.0", 30: "11.0", 32: "11.0"}


def _apple_llvm(code):
    # type: (str) -> str
    """nvcc prints Apple LLVM 9.1.0 as 90100 up to CUDA 9.2, and 10.0.0 as 10.0 from then on."""
    if not code.isdigit():
        return code
    number = int(code)
    return "{}.{}".format(number // 10000, number // 100 % 100) + (
        ".{}".format(number % 100) if number % 100 else ""
    )


def _xcode_names(llvm):
    # type: (str) -> str
    names = sorted({major_minor(version) for version in xcodes_with_llvm(llvm)}, key=version_key)
    if not names or version_key(llvm) == version_key(XCODES[0].llvm):  # The table starts within a series.
        return llvm.split(".")[0]
    return names[0] if len(names) == 1 else ", ".join(names[:-1]) + " or " + names[-1]


def _refused_xcode(seen):
    # type: (Seen) -> Advice
    pair = seen.format("macgpu's recipes pair CUDA {stack.cuda} with Xcode {stack.xcode_max}.")
    if "header" in seen:
        return Advice(
            seen.format(
                "nvcc cannot read Apple's {header}: the system's headers are newer than the toolkit."
            ),
            "Use a later toolkit, or an older Xcode and its SDK (-isysroot). " + pair,
        )
    if "code" not in seen:
        return Advice("nvcc refuses the compiler of the selected Xcode.", "Select an older Xcode. " + pair)
    llvm = _apple_llvm(seen["code"])
    compiler = "Apple LLVM {} (Xcode {})".format(llvm, _xcode_names(llvm))
    refusing = [row for row in TOOLKITS if version_key(row.newest_llvm) < version_key(llvm)]
    accepting = [row for row in TOOLKITS if row not in refusing]
    keep_xcode = " Or keep this Xcode and use CUDA {}.".format(accepting[0].version) if accepting else ""
    toolkit = find_toolkit(seen["toolkit"])
    if toolkit in accepting:
        return Advice(
            "nvcc refuses {}. CUDA {} should accept it, so the nvcc that ran is probably that of an older "
            "toolkit.".format(compiler, seen["toolkit"]),
            "Compare `which nvcc` and `nvcc --version` with the toolkit that you meant, and correct PATH.",
        )
    if toolkit:
        limit = "Xcode {} or older".format(toolkit.newest_xcode)
        limit += "" if is_sourced(toolkit.confidence) else " (that limit is unconfirmed)"
    else:
        ceilings = ["{0.newest_xcode} for CUDA {0.version}".format(row) for row in refusing]
        limit = "an older Xcode" + (" (at most {})".format(", ".join(ceilings)) if ceilings else "")
    return Advice(
        "{} refuses {}: it is newer than the toolkit.".format(("nvcc " + seen["toolkit"]).strip(), compiler),
        "Install {}, select it with {}, and build from clean.{}\n{}".format(
            limit, _SELECT_XCODE, keep_xcode, pair
        ),
    )


def _wrong_compiler(seen):
    # type: (Seen) -> Advice
    message = "On macOS nvcc works only with Apple's clang, and it was given another compiler."
    if "ccache" in seen:
        message += " PyTorch's build takes gcc from Homebrew's ccache folder whenever that folder exists."
    return Advice(
        message, "Build from clean with CC=/usr/bin/clang CXX=/usr/bin/clang++ CUDAHOSTCXX=/usr/bin/clang."
    )


def _unknown_architecture(seen):
    # type: (Seen) -> Advice
    nvcc = "nvcc " + seen["toolkit"] if "toolkit" in seen else "The nvcc that ran"
    fix = (
        "List only your card's capability in TORCH_CUDA_ARCH_LIST or TF_CUDA_COMPUTE_CAPABILITIES; "
        "together, {} cover "
        "every card that High Sierra drives. Check with `nvcc --version` that the toolkit you meant comes "
        "first on PATH."
    ).format(", ".join(seen.stack.architectures))
    if "architecture" not in seen:
        return Advice(nvcc + " was given a GPU architecture that is empty or misspelled.", fix)
    number = int("".join(letter for letter in seen["architecture"] if letter.isdigit()))
    message = "{} does not know compute capability {}.{} (compute_{})".format(
        nvcc, number // 10, number % 10, number
    )
    if number in _DROPPED_IN:
        return Advice("{}, which CUDA {} dropped.".format(message, _DROPPED_IN[number]), fix)
    if number not in _ADDED_IN:
        return Advice(message + ".", fix)
    if version_key(seen["toolkit"]) >= version_key(_ADDED_IN[number]):
        message = (
            "compute_{} came with CUDA {}. The log names CUDA {}, so the nvcc that ran is another, older one."
        )
        return Advice(message.format(number, _ADDED_IN[number], seen["toolkit"]), fix)
    return Advice(
        "{}: it is older than CUDA {}, which added that GPU.".format(message, _ADDED_IN[number]), fix
    )


def _old_toolkit(seen):
    # type: (Seen) -> Advice
    # 9.0 brought the warp functions that end in _sync.
    minimum = seen["minimum"] or ("10.1 Update 2 (10.1.243)" if "update" in seen else "9.0")
    return Advice(
        "This revision needs CUDA {} or later, and the nvcc that the build found is older.".format(minimum),
        "Install a later toolkit and put its bin folder first on PATH, or build an earlier release. Check "
        "with `nvcc --version`.",
    )


def _openmp_library(seen):
    # type: (Seen) -> Advice
    message = "The build links OpenMP (-l{}), which Apple's toolchain does not have.".format(seen["library"])
    if "pytorch" in seen and "tensorflow" not in seen:
        return Advice(message, _WITHOUT_OPENMP)
    return Advice(
        message,
        source_edit(seen, 'In TensorFlow, take "-lgomp" out of linkopts in third_party/gpus/cuda/BUILD.tpl.'),
    )


def _target_below_python(seen):
    # type: (Seen) -> Advice
    return Advice(
        "MACOSX_DEPLOYMENT_TARGET is {}, and this Python was built for {}. An extension cannot target an "
        "older macOS than its Python.".format(
            seen["now"] or "too low", seen["python_target"] or "a later macOS"
        ),
        "Build again with MACOSX_DEPLOYMENT_TARGET={}, or use conda's Python.".format(
            seen["python_target"] or "10.13"
        ),
    )


def _old_target(seen):
    # type: (Seen) -> Advice
    if "introduced" in seen:
        return Advice(
            seen.format("The code needs macOS {introduced}, and the deployment target is lower."),
            "Build from clean with MACOSX_DEPLOYMENT_TARGET=10.13.",
        )
    target = Advice(
        "The deployment target is below 10.9, so clang uses a C++ library and runtime from before C++11.",
        "Build from clean with MACOSX_DEPLOYMENT_TARGET=10.9 CC=clang CXX=clang++.",
    )
    if "thread_local" not in seen:
        return target
    xcode = Advice(
        "The Xcode is older than 8, which brought thread_local.",
        seen.format("Select Xcode {stack.xcode_max}."),
    )
    return either("clang cannot compile thread_local.", xcode, target)


_WITHOUT_OPENMP = (
    "Build from clean without OpenMP, or uninstall libomp. For PyTorch 1.0, set EXTRA_CAFFE2_CMAKE_FLAGS to "
    '"-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON -DUSE_OPENMP=OFF"; for later releases, USE_OPENMP=0.'
)
_CXX11_NAMES = "move|forward|shared_ptr|unique_ptr|nullptr_t|function|enable_if|to_string"
_CXX11_HEADERS = (
    "array|atomic|chrono|cinttypes|condition_variable|cstddef|cstdint|forward_list|future|initializer_list|"
    "mutex|random|regex|system_error|thread|tuple|type_traits|typeindex|unordered_map|unordered_set"
)

CAUSES = [
    Cause(
        "xcode-too-new",
        "nvcc refuses this Xcode",
        [
            r"the version \((?P<code>\d{5,6}|\d\d?\.\d(?:\.\d)?)\) (?:of the host )?compiler \(apple clang\)",
            r"nvcc fatal : the version \((?P<code>\d{5,6}|\d\d?\.\d)\)(?! of the host compiler \((?!apple))",
            r"host compiler \(apple clang\) is not supported",
            r"/usr/include/(?P<header>[\w/]{1,40}\.h)\(\d{1,4}\): error: extra text after expected end "
            r"of number",
        ],
        _refused_xcode,
        "pytorch/pytorch#1999",
    ),
    Cause(
        "compiler-not-apple",
        "nvcc needs Apple's clang",
        [
            r"gnu c/c\+\+ compiler is no longer supported as a host compiler",
            r"of the host compiler \((?:clang|gcc|gnu)\) is not supported",
        ],
        _wrong_compiler,
        "fireice-uk/xmr-stak-nvidia#137",
        unless=["other_system"],
    ),
    Cause(
        "unknown-gpu-architecture",
        "nvcc does not know a GPU architecture",
        [
            r"unsupported gpu architecture (?P<architecture>(?:compute|sm)_?(?:1[02]0|\d\d))",
            r"value (?P<architecture>(?:compute|sm)_?\d\d) is not defined for option gpu-",
            r"unknown cuda architecture name (?P<architecture>\d\.\d)",
            r"unknown cuda arch \((?P<architecture>\d\.\d)",
            r"unsupported cuda gpu architecture: (?P<architecture>sm_?\d\d)",
            r"unsupported gpu code (?P<architecture>sm_?\d\d)",
            r"nvcc fatal : (?:unsupported gpu (?:architecture|code)|unknown arch name)",
            r"is not defined for option gpu-",
        ],
        _unknown_architecture,
        "pytorch/pytorch#15141",
    ),
    Cause(
        "toolkit-too-old",
        "The source needs a later CUDA toolkit",
        [
            r"pytorch requires cuda (?P<minimum>\d\d?\.\d) (?:and|or) above",
            r"could not find cuda: found unsuitable version [\d.]{3,8}, but required is at least "
            r"(?P<minimum>\d\d?\.\d)",
            r"error: (?:use of undeclared )?identifier (?P<update>cusparsegeterrorstring)\b",
            r"identifier _{0,2}(?:(?:shfl(?:_up|_down|_xor)?|ballot|all|any)_sync|syncwarp|activemask) is "
            r"undefined",
        ],
        _old_toolkit,
        "gnina/gnina#20",
        unless=["other_system"],
        hides=["built-without-cuda"],
    ),
    Cause(
        "toolkit-too-new",
        "The source is for an earlier CUDA toolkit",
        [
            r"error: class (?P<name>_{0,2}half) has no member x",
            r"error: more than one operator .{1,2}? matches these operands.{0,300}?const "
            r"(?P<name>_{0,2}half)",
            r"error[^:]{0,20}:? (?:token )?(?P<name>_{0,2}cudacc_ver_{0,2}) is no longer supported",
            r"error: more than one instance of overloaded function (?P<name>cusparsegeterrorstring)",
            r"error: function (?P<name>cusparsegeterrorstring)[^:]{0,40} has already been defined",
        ],
        says(
            "The source defines or uses {name} as it was in an earlier toolkit.",
            "Build with the toolkit that this release was written for, or build a later release. Toolkits "
            "sit side by "
            "side in {toolkits}.",
        ),
        "NVIDIA/nccl#62; the cuSPARSE wordings are recalled and unconfirmed",
        unless=["other_system"],
    ),
    Cause(
        "toolkits-mixed",
        "The build sees two CUDA toolkits",
        [
            r"cuda version detected from nvcc \((?P<nvcc>[\d.]{3,10})\) does not match tf_cuda_version "
            r"\((?P<other>[\d.]{1,10})\)",
            r"findcuda says cuda version is (?P<nvcc>\d\d?\.\d) .{0,80}?but the cuda headers say the version "
            r"is (?P<other>\d\d?\.\d)",
        ],
        says(
            "nvcc is from CUDA {nvcc}, and the rest of the build is set up for CUDA {other}.",
            "Make PATH, {cuda_root} and the build's settings name one toolkit, and configure again from "
            "clean. `macgpu doctor --for build` lists the toolkits.",
        ),
        "TensorFlow's cuda_configure.bzl and PyTorch's cuda.cmake",
    ),
    Cause(
        "xcode-not-selected",
        "No usable Xcode is selected",
        [
            r"xcode version must be specified",
            r"could not determine xcode version",
            r"xcode-locator failed.{0,600}?error: no such package @local_config_cc",
            r"error: sdk macosx[\d.]{0,8} cannot be located",
            r"unable to lookup item path in sdk macosx",
            r"is unsupported for the target version of xcode",
            r"xcode version [\w.]{1,20}? is not available on the host machine",
            r"error: developer_dir not set",
            r"xcrun failed with code",
            r"@local_config_cc//:toolchain does not contain a toolchain for cpu darwin_x86",
            r"specified xcode version .{0,20}? (?:is )?not (?:available|installed)",
        ],
        says(
            "Bazel cannot identify the selected Xcode. It needs the full Xcode, not the Command Line Tools "
            "alone, and it remembers what it found the first time.",
            "Run " + _SELECT_XCODE + " and `sudo xcodebuild -license accept`, then `bazel clean --expunge`.",
        ),
        "tensorflow/tensorflow#24608",
        hides=["bazel-toolchain-version"],
    ),
    Cause(
        "developer-tools-missing",
        "Apple's developer tools are not set up",
        [
            r"xcrun: error: (?:invalid active developer path|active developer path)",
            r"no developer tools were found at",
            r"error: unable to find utility xcodebuild",
            r"agreeing to the xcode/ios license requires admin",
            r"you have not agreed to the xcode license",
            r"fatal error: (?:assert|limits|math|stdio|stdlib|string|wchar)\.h file not found",
            # NVIDIA's sample Makefiles print this, then "expr: syntax error", and go on to build.
            r"tool xcodebuild requires xcode, but active developer directory(?!.{0,120}?expr: syntax error)",
        ],
        says(
            "Xcode or its command line tools are not installed or not selected, or the license has not been "
            "accepted.",
            "Install Xcode {stack.xcode_max}, then run `xcode-select --install`, "
            + _SELECT_XCODE
            + " and `sudo xcodebuild -license accept`.",
        ),
        "arrayfire/arrayfire#1384",
        needs=["ours"],
        last_resort=True,
    ),
    Cause(
        "openmp-flag",
        "Apple's clang has no OpenMP",
        [
            r"error: unsupported option -fopenmp",
            r"fatal error: omp\.h file not found",
            r"error: unsupported argument lib[gi]?omp5? to option -?fopenmp",
            r"error: unknown argument: -fopenmp",
            r"undefined symbols for architecture x86_64: _{0,3}gomp_",
        ]
        + missing_symbol("_{0,3}(?:omp_[gsi]|kmpc_)"),
        says(
            "The build asks for OpenMP, which Apple's clang does not have. PyTorch does so when CMake finds "
            "a libomp from Homebrew or conda.",
            _WITHOUT_OPENMP,
        ),
        "pytorch/pytorch#14837",
    ),
    Cause(
        "openmp-library",
        "The build links GNU OpenMP",
        [
            r"library not found for -?l(?P<library>gomp|omp|iomp5)\b",
            r"ld: library (?P<library>gomp|omp|iomp5) not found",
        ],
        _openmp_library,
        "tensorflow/tensorflow#15172",
    ),
    Cause(
        "deployment-target-mismatch",
        "The deployment target is below Python's",
        [
            r"deployment_?target mismatch: now (?P<now>1\d(?:\.\d\d?){0,2}) but "
            r"(?P<python_target>1\d(?:\.\d\d?){0,2})",
            r"macosx_?deployment_?target mismatch",
        ],
        _target_below_python,
        "pytorch/pytorch#3047",
    ),
    Cause(
        "deployment-target-too-old",
        "The deployment target is too old for the code",
        [
            r"fatal error: (?:" + _CXX11_HEADERS + r") file not found",
            r"library not found for -lstdc\+\+\b",
            r"invalid deployment target for -stdlib=libc\+\+",
            r"include path for (?:stdlibc|libstdc)\+\+ headers not found.{0,1500}?"
            r"fatal error: \w{1,20} file not found",
            r"is unavailable: introduced in (?:macos|os x) (?P<introduced>10\.1[0-3])",
            r"error: (?P<thread_local>thread)-local storage is (?:not |un)supported for the current target",
        ],
        _old_target,
        "pytorch/pytorch#3072",
        hints=[r"error: no (?:member|type|template) named (?:" + _CXX11_NAMES + ") in namespace std"],
        needs=["python_or_ours"],
    ),
    Cause(
        "no-header-room",
        "A library has no room for a longer path",
        [r"because larger updated load commands do not fit"],
        says(
            "install_name_tool cannot add or lengthen a path, because the file was linked without spare "
            "header space.",
            "Link again with -Wl,-headerpad_max_install_names (in LDFLAGS; for Bazel, as --linkopt and "
            "--host_linkopt).",
        ),
        "install_name_tool's own message",
    ),
    Cause(
        "duplicate-rpath",
        "An rpath is added twice",
        [r"-add_rpath (?P<rpath>.{1,300}?) would duplicate path"],
        says(
            "install_name_tool will not add {rpath} to a file that has it, and skips its other edits to that "
            "file. The build may still finish.",
            "Take -rpath out of LDFLAGS, since CMake adds it when it installs, and build from clean.",
        ),
        "pytorch/pytorch#12874",
        severity="warning",
        needs=["ours"],
    ),
]
