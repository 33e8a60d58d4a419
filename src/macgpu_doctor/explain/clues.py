"""Facts from anywhere in a log that decide between causes, or fill in their advice.

A clue's value is its group named `value`, if it has one.
"""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.cuda_toolkit import TOOLKITS_FOLDER
from macgpu_doctor.core.frameworks import GPU_FRAMEWORKS
from macgpu_doctor.core.versions import has_prefix, version_key
from macgpu_doctor.explain.causes.wordings import OUR_PACKAGES

if TYPE_CHECKING:
    from typing import Mapping  # noqa: F401

    from macgpu_doctor.explain.signatures import Hit  # noqa: F401

_CUDA = r"(?P<value>(?:1[0-2]|[5-9])\.\d)"
_TOOLKIT_ROOT = TOOLKITS_FOLDER.lower() + "/cuda-" + _CUDA
_COMPILED = "|".join(framework.package for framework in GPU_FRAMEWORKS)
_PYTHON = r"(?P<value>2\.7|3\.(?:1[0-4]|[3-9]))"
_WINDOWS_PACKAGE = "libsite-packages"  # Its backslash is squeezed out.
_MACOS = r"(?P<value>[12]\d\.\d\d?(?:\.\d)?)"
_BAZEL = r"(?P<value>\d\.\d\d?\.\d)"
_GPU = r"(?P<value>(?:nvidia)?(?:geforce|quadro|titan)[a-z0-9]{1,16}?)"

CLUES = {
    # The CUDA toolkit that is installed, or that the build used.
    "toolkit": [
        _TOOLKIT_ROOT + "/bin/nvcc",
        r"cuda compilation tools, release " + _CUDA,
        r"caffe2: cuda detected: " + _CUDA,
        r"found cuda: [^(]{1,80}\(found (?:suitable )?(?:exact )?version " + _CUDA,
        r"tf_cuda_version=" + _CUDA,
        r"sdk version you want to use[^\]]{1,80}\]: " + _CUDA,
        _TOOLKIT_ROOT,
        r"cuda (?:/cudnn |runtime |toolkit )?version:? " + _CUDA,
        r"cuda: " + _CUDA,
    ],
    # A toolkit or a cuDNN that the log only speaks of. These choose the stack to recommend, and no more.
    "toolkit_named": [r"build start: \[[a-z-]{1,30}[\d.]{1,10}-cuda(?P<value>\d{2,3})_", r"cuda " + _CUDA],
    "cudnn_named": [r"cudnn (?:version:? )?v?(?P<value>[5-8]\.\d)"],
    # A build by one of our compiled recipes.
    "our_recipe": [
        r"build start: \[(?:" + _COMPILED + ")",
        r"/(?:" + _COMPILED + r")_\d{13}/",
        r"source_edits",
    ],
    # What PyTorch 1.7 and its torchvision have, and 1.0 lacks.
    "late_pytorch": [
        r"torch_(?:cuda|cpu)\.d",
        r"torch[=-]{0,2}(?:1\.(?:[5-9]|1\d)|2\.\d)\.\d",
        r"jit/codegen/cuda",
        r"xnnpack",
        r"torch_cuda_generated",
        r"torchvision::",
    ],
    "pytorch": [
        r"torch",
        r"c10::",
        r"at::tensor",
        r"caffe2",
        r"aten/src/",
        r"thc(?:uda|tensor|ceildiv|general|storage|\.dir)",
        r"znk?(?:3c10|2at\d)",
        r"third_party/(?:nervanagpu|gloo|onnx|q?nnpack|fbgemm|cpuinfo|ideep|sleef|eigen(?!3))",
    ],
    "tensorflow": [r"tensorflow", r"keras", r"\.cu\.cc"],
    "nvidia": [r"cud(?:a|nn)", r"nv(?:cc|idia)"],
    "python": [r"python", r"failed with exit status"],
    "mac": [
        r"\.dylib",
        r"darwin",
        r"mac(?:os|book)",
        r"/users/(?<!c:/users/)",
        r"os x",
        r"/volumes/",
        r"/var/folders/",
        r"xcode",
        r"ld: library not found",
        r"expected in: flat namespace",
        r"image not found",
    ],
    "linux_or_windows": [
        r"/home/",
        r"/dist-packages/",
        r"x86_64-linux",
        r"/proc/driver/",
        r"c:/?users",
        r"\.dll",
        _WINDOWS_PACKAGE,
        r"/linux-64",
        r"/win-64",
        r"cannot open shared object file",
    ],
    "sip": [r"in restricted (?:program|binary)", r"system integrity protection(?: status)?: enabled"],
    "lib64": [r"directory not found for option -l[^:]{0,60}?cuda[\d.-]{0,5}/lib64", r"cuda/lib64/libcu"],
    "bazel_release": [r"you have bazel " + _BAZEL, r"build label: " + _BAZEL, r"bazel version is " + _BAZEL],
    "bazel": [r"executing genrule", r"/execroot/", r"\.runfiles/"],
    "ccache": [r"/usr/local/opt/ccache/libexec"],
    "conda_build": [
        r"conda_build/",
        r"dependencyneedsbuildingerror",
        r"package records, max retries exceeded",
    ],
    # A recipe's script has run, so a message in macgpu's form may be the recipe's.
    "recipe_ran": [r"build start: ", r"test start: ", r"conda_build[./]", r"conda_test_runner"],
    "conda_lock": [r"conda_lock\.", r"locking dependencies for \[", r"could not lock the environment for"],
    "unsolvable": [
        r"unsatisfiable",
        r"resolvepackagenotfound",
        r"packagesnotfounderror",
        r"could not solve for environment",
        r"nothing provides",
        r"requested specs conflict with configured specs",
        r"cannot solve the request",
    ],
    "conda_fetch_failed": [
        r"conda(?:http|ssl)error",
        r"proxyerror: conda",
        r"proxy username:",
        r"unavailableinvalidchannel",
        r"libmamba (?:multiple errors|download error|transfer finalized|failed to download)",
        r"download error \(\d\d?\)",
        r"reason: transfer finalized",
        r"error sending request for url",
        r"http status (?:client|server) error",
    ],
    "curl_failed": [r"curl: \(\d\d?\)"],
    "https_used": [r"httpsconnection", r"for url <https"],
    "our_channel": [r"/macgpu(?![-_]doctor)", r"-c macgpu", r"channel (?:name: )?macgpu"],
    "our_package": OUR_PACKAGES.split("|"),
    "pixi": [r"failed to solve requirements of environment", r"cannot solve the request"],
    # pixi does not name our alias package when that hides conda-forge's builds.
    "outranked": [r"excluded because due to strict channel priority"],
    "our_pin": [r"\[build=macgpu_", r"pin on [a-z]{7,11} = macgpu_", r"pin on [a-z2-]{6,15} <0a0"],
    "libmamba": [r"could not solve for environment", r"libmamba"],
    "conda_solved": [r"solving environment:"],
    "conda_collected": [r"collecting package metadata"],
    # As the solver sees it.
    "macos": [r"__osx==" + _MACOS, r"virtual packages : .{0,200}?__osx=" + _MACOS],
    "conda_libcxx": [r"expected in: (?!/usr/lib/)[^:]{1,300}?/libc\+\+"],
    "gpu_used": [r"gpu_(?:device|init|0_bfc|bfc)", r"total memory:", r"stream_executor/cuda"],
    "index_unreachable": [r"could not fetch url", r"after connection broken by"],
    "installed_package": [r"-packages/(?:torch|tensorflow)/_{0,2}init"],
    "windows_package": [_WINDOWS_PACKAGE],
    "source_tree": [r"/pytorch[\w.-]{0,20}/torch/_{0,2}init", r"file (?:torch|tensorflow)/_{0,2}init"],
    # After this, an import falls back on other names, and reports the last of them as missing.
    "loader_failed": [
        r"error: dlopen\(",
        r"library not loaded",
        r"dll load failed",
        r"cannot open shared object",
    ],
    "python_version": [
        r"\(python " + _PYTHON + r"\)",
        r"/python" + _PYTHON + "/site-packages",
        r"python " + _PYTHON + r"\.\d\d? (?:\(|:: |anaconda|continuum)",
        r"python version:? " + _PYTHON,
    ],
    "cudnn_file": [r"libcudnn\.(?P<value>\d)\.dylib(?!referenced|\.ld_library|;|,\d)"],
    "libcuda_opened": [r"successfully opened cuda library libcuda\."],
    "cuda_turned_off": [r"no_cud(?:a|nn)=(?:1|on|true)", r"use_cud(?:a|nn)=(?:0|off|false)"],
    "free_memory": [r"free memory: (?P<value>[\d.]{1,8}[kmg]ib)"],
    "gpu": [r"found gpu\d " + _GPU + " which is", r"name: " + _GPU + "(?:,|major)"],
    "capability": [
        r"which is of cuda capability (?P<value>\d\.\d)",
        r"compute capability: (?P<value>\d\.\d)\)",
        r"major: (?P<value>\d minor: \d) memoryclockrate",
    ],
    "cuda_build": [
        r"successfully opened (?:cuda|dynamic) library libcu",
        r"cuda used to build pytorch: \d",
        r"torch\.version\.cuda\)? (?:out\[\d{1,4}\]:)? \d",
        r"is_built_with_cuda\(\)\)? (?:out\[\d{1,4}\]:)? true",
    ],
    "gpu_hidden": [r"cuda_visible_devices is set to (?:an empty|-1)", r"cuda_visible_devices\]?=-1"],
    "driver_suspected": [r"possibly insufficient driver version"],
    # A recipe's test, which may pass on a Mac that has no GPU.
    "gpu_optional": [r"skipped gpu (?:pytorch|tensorflow) sees no gpu"],
}


def read_clues(hits):
    # type: (Mapping[str, Hit]) -> dict[str, str]
    """The clues among the hits, and those that follow from them."""
    clues = {name: hits[name].values.get("value", "") for name in CLUES if name in hits}
    return dict(clues, **{name: "" for name, holds in derived_clues(clues).items() if holds})


def derived_clues(clues):
    # type: (Mapping[str, str]) -> dict[str, bool]
    return {
        "ours": any(name in clues for name in ("pytorch", "tensorflow", "nvidia")),  # A framework, or CUDA.
        "python_or_ours": any(name in clues for name in ("python", "pytorch", "tensorflow", "nvidia")),
        "other_system": "linux_or_windows" in clues and "mac" not in clues,
        "fetch_failed": "conda_fetch_failed" in clues or "curl_failed" in clues,
        "our_package_or_alias": any(name in clues for name in ("our_package", "outranked", "our_pin")),
        "conda_before_4_6": "conda_solved" in clues and "conda_collected" not in clues,
        "high_sierra": has_prefix(clues.get("macos", ""), "10.13"),
        "later_macos": version_key(clues.get("macos", "")) >= (11,),
    }
