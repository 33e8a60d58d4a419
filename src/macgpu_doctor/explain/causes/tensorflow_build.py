"""Failures of TensorFlow's build and of Bazel."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.frameworks import TENSORFLOW
from macgpu_doctor.explain.causes.cause import (  # noqa: F401
    Advice,
    Cause,
    Seen,
    build_ours,
    either,
    says,
    says_edit,
    source_edit,
)
from macgpu_doctor.explain.causes.wordings import missing_symbol

_USE_BAZEL = (
    "Use Bazel 0.18, which builds TensorFlow 1.12, then run `bazel clean --expunge` and ./configure again."
)
_DISTDIR = (
    "and put it in the folder of `macgpu sources --to DIR`, which checks every download; then build with "
    "`--sources DIR`. Or name its folder in MACGPU_BAZEL_DISTDIR (by hand: --distdir)"
)
_UNKNOWN_TO_BAZEL = (
    r":\d{1,4}:\d{1,3}: (?:name \w{1,60}? is not defined|function \w{1,60}? does not exist|"
    r"file @bazel_tools//.{1,100}? does not contain symbol)"
)
_ICU_NOW = "86b85fbf1b251d7a658de86ce5a0c8f34151027cc60b01e1b76f167379acf181"


def _other_bazel(seen):
    # type: (Seen) -> Advice
    bazel = "Bazel " + seen["bazel_release"] if "bazel_release" in seen else "this Bazel"
    if "limit" in seen:
        side = "earlier" if seen["direction"].lower() == "down" else "later"
        return Advice(
            "This TensorFlow needs Bazel {} or {}, and refuses {}.".format(seen["limit"], side, bazel),
            "Install Bazel {}, then run `bazel clean --expunge` and ./configure again.".format(seen["limit"]),
        )
    return Advice(
        "Each TensorFlow builds with only a few Bazel releases, and {} is not one of them. From 0.19 "
        "on, Bazel ignores tools/bazel.rc, where TensorFlow 1.12 defines --config=cuda; later ones drop "
        "rules that it uses, and earlier ones lack some.".format(bazel),
        _USE_BAZEL + " Other TensorFlow releases name their Bazel in configure.py.",
    )


def _nccl(seen):
    # type: (Seen) -> Advice
    if "pytorch" in seen and "tensorflow" not in seen:
        return Advice(
            "PyTorch is asked for NCCL, which exists only for Linux.",
            "Build with USE_NCCL=0, and use one GPU or torch.nn.DataParallel in place of the nccl backend.",
        )
    return Advice(
        "The build includes NCCL, which exists only for Linux.",
        source_edit(
            seen,
            "Leave TF_NCCL_VERSION unset, and empty gpu_srcs in tensorflow/contrib/nccl/BUILD.",
            "Build without NCCL, and do not supply a stray nccl.h. Releases after 1.12 take --config=nonccl.",
        ),
    )


def _no_darwin_toolchain(seen):
    # type: (Seen) -> Advice
    clang = Advice(
        "clang was chosen as the CUDA compiler in ./configure, and that toolchain has no entry for macOS.",
        "Run ./configure again and keep nvcc as the CUDA compiler (TF_CUDA_CLANG=0).",
    )
    revision = Advice(
        "This revision's CUDA toolchain file has lost its macOS entry, as happened around TensorFlow 1.9.",
        "Build a release that has it: {}.".format(build_ours(seen, TENSORFLOW)),
    )
    return either("Bazel has no CUDA toolchain for macOS.", clang, revision)


def _changed_checksum(seen):
    # type: (Seen) -> Advice
    if seen["found"] == _ICU_NOW:
        return Advice(
            "GitHub's archive of ICU 62.1 has had another checksum since TensorFlow pinned it.",
            source_edit(
                seen,
                "In third_party/icu/workspace.bzl, replace the sha256 {} with {}.".format(
                    seen["wanted"], _ICU_NOW
                ),
            ),
        )
    damaged = Advice(
        "The download was cut short or altered on the way.",
        "Build again; if the checksum differs each time, the network is at fault.",
    )
    changed = Advice(
        "The archive has changed at its origin.", "Find a copy with the pinned checksum, " + _DISTDIR + "."
    )
    return either("An archive that Bazel downloaded does not have its pinned checksum.", changed, damaged)


def _needs_patches(seen):
    # type: (Seen) -> Advice
    return Advice(
        "The GPU code of this release does not compile with Apple's toolchain. Releases 1.6 to 1.8 need "
        "patches to Eigen and protobuf, and 1.15 and later to their own headers.",
        "Apply the patches of TomHeaven/tensorflow-osx-build, or build a release that needs none of them: "
        "{}.".format(build_ours(seen, TENSORFLOW)),
    )


CAUSES = [
    Cause(
        "bazel-missing",
        "Bazel is not installed",
        [r"cannot find bazel\. please install bazel"],
        says(
            "./configure cannot find Bazel. It exits with status 0 all the same, having configured nothing.",
            _USE_BAZEL,
        ),
        "TensorFlow's configure.py",
    ),
    Cause(
        "bazel-version",
        "Bazel and this TensorFlow do not match",
        [
            r"please (?P<direction>up|down)grade your bazel installation to version (?P<limit>\d\.\d\d?\.\d)",
            r"current bazel version is [\w.-]{1,30}?, expected at least (?P<limit>\d\.\d\d?\.\d)",
            r"config value (?:cuda|monolithic|mkl) is not defined in any \.rc file",
            r"error: .{1,200}?name (?:new_)?(?:http_archive|git_repository|host_cfg|data_cfg) is not defined",
            r"the native (?:new_)?(?:http_archive|git_repository) rule is deprecated",
            r"no such attribute \w{1,40} in (?:(?:new_)?http_archive|cc_toolchain) rule",
            r"missing value for mandatory attribute toolchain_config",
            r"the set constructor for depsets is deprecated",
            r"cuda_configure\.bzl" + _UNKNOWN_TO_BAZEL,
            r"tensorflow/[^:]{1,200}?\.bzl" + _UNKNOWN_TO_BAZEL,
            r"@local_config_cuda//crosstool:\w{1,20} is not a valid cc_toolchain_suite rule",
            r"depsets cannot contain mutable items",
            r"using cfg = data on an attribute is a noop",
            r"error: [^:]{0,300}?tensorflow.{1,600}?use --incompatible_\w{1,80}=false",
        ],
        _other_bazel,
        "tensorflow/tensorflow#23401",
        hints=[
            r"no such attribute \w{1,40} in \w{1,30} rule",
            r"illegal ambiguous match on configurable attribute",
            r"unrecognized option: --(?:no)?(?:incompatible|experimental|enable_platform)",
            r"cannot load @bazel_tools//",
            r"has no field or method",
            r"type depset is not iterable",
            r"unexpected keyword \w{1,30} in call to",
            r"name (?:repository|package)_name is not defined",
        ],
    ),
    Cause(
        "bazel-toolchain-version",
        "Bazel is too new for the CUDA toolchain file",
        [
            r"toolchain found for cpu darwin(?!_arm)",
            r"does not contain a toolchain for cpu darwin(?!_arm)",
            r"toolchain identifier \w{1,20} was not found, valid identifiers are \[[^\]]{0,60}?local_darwin",
            r"@local_config_cuda//crosstool:toolchain, which does not contain a crosstool file",
        ],
        says(
            "Bazel 0.19 and later choose a C++ toolchain in a way that this TensorFlow's CUDA toolchain file "
            "for macOS does not allow for.",
            _USE_BAZEL,
        ),
        "TomHeaven/tensorflow-osx-build#11",
    ),
    Cause(
        "clang-as-cuda-compiler",
        "The CUDA toolchain has no macOS entry",
        [r"no toolchain corresponding to local_?darwin found"],
        _no_darwin_toolchain,
        "tensorflow/tensorflow#9072",
    ),
    Cause(
        "bazel-config-unknown",
        "A --config that this TensorFlow lacks",
        [r"config value (?P<name>no(?:nccl|aws|gcp|hdfs|ignite|kafka)) is not defined in any \.rc file"],
        says(
            "--config={name} came after TensorFlow 1.12, and Bazel stops at a config that it does not know.",
            "Remove that option. To build 1.12 without NCCL, empty gpu_srcs in "
            "tensorflow/contrib/nccl/BUILD.",
        ),
        "TensorFlow 1.12's tools/bazel.rc",
    ),
    Cause(
        "bazel-checksum",
        "A download has the wrong checksum",
        [r"checksum was (?P<found>[0-9a-f]{64}) but wanted (?P<wanted>[0-9a-f]{64})"],
        _changed_checksum,
        "tensorflow/tensorflow#43893",
        hides=["bazel-certificate", "bazel-download"],
    ),
    Cause(
        "bazel-certificate",
        "Bazel does not trust a server",
        [r"error downloading \[.{1,1500}?(?:pkix path|sun\.security\.validator|sslhandshakeexception)"],
        says(
            "The Java inside Bazel, whose list of certificate authorities is as old as that Bazel, refuses "
            "the server's certificate.",
            "Download the file with another program, " + _DISTDIR + ".",
        ),
        "tensorflow/tensorflow#45575",
        hides=["bazel-download"],
    ),
    Cause(
        "bazel-download",
        "Bazel cannot download a dependency",
        [r"error downloading \[[^\]]{1,1200}\] to .{1,400}?/external/[^:]{1,120}/(?P<file>[^/:]{1,100}):"],
        says(
            "Bazel could not download {file} from any address. Unless the network is down, its origin has "
            "gone, as "
            "Eigen's on Bitbucket has.",
            "Find {file} elsewhere, " + _DISTDIR + ". Bazel still checks its checksum.",
        ),
        "Samsung/ONE#3883",
        needs=["tensorflow"],
    ),
    Cause(
        "build-module-missing",
        "The build's Python lacks a module",
        [r"no module named (?P<name>keras_applications|keras_preprocessing|mock)\b"],
        says(
            "TensorFlow imports itself while it builds, and the Python given to ./configure has no {name}.",
            "Install six, numpy, wheel, mock, keras_applications and keras_preprocessing there, and build "
            "again.",
        ),
        "TensorFlow's guide to building from source",
        needs=["bazel"],
    ),
    Cause(
        "python-not-on-path",
        "The compiler wrapper finds no python",
        [r"env: python: no such file or directory"],
        says(
            "TensorFlow's nvcc wrapper starts with `env python`, and Bazel's actions have none on their "
            "PATH.",
            "Activate an environment that has `python`, and pass --action_env PATH.",
        ),
        "TensorFlow's crosstool_wrapper_driver_is_not_gcc",
        needs=["tensorflow"],
    ),
    Cause(
        "shared-memory-alignment",
        "A shared array is declared with several alignments",
        [r"specified alignment \(\d{1,3}\) is different from alignment"],
        says_edit(
            "One shared-memory array is declared with a different alignment for each element type, which "
            "nvcc on macOS treats as an error.",
            "Remove __align__(sizeof(T)) from the `extern __shared__` lines of the file named above. In "
            "TensorFlow, do so in split_lib_gpu.cu.cc, concat_lib_gpu_impl.cu.cc and "
            "depthwise_conv_op_gpu.cu.cc, under tensorflow/core/kernels.",
        ),
        "tensorflow/tensorflow#14174",
    ),
    Cause(
        "variant-constexpr",
        "Variant's constructor cannot be constexpr",
        [
            r"variant\.h[(:][\d:]{1,8}\)?: error: [a-z]{0,60}?constexpr",
            r"constexpr constructor calls non-constexpr function .{0,300}?variant",
        ],
        says_edit(
            "Variant's default constructor is constexpr, but nvcc does not see the unique_ptr constructor of "
            "Apple's C++ library as constexpr.",
            "In tensorflow/core/framework/variant.h, remove `constexpr` from `constexpr Variant() noexcept = "
            "default;`.",
        ),
        "tensorflow/tensorflow#14898",
    ),
    Cause(
        "nccl-on-macos",
        "The build includes NCCL",
        [
            r"library not found for -?l:?(?:lib)?nccl(?:_static)?\b",
            r"nccl\.h(?: file not found|: no such file)",
            r"doesn't have nccl built in",
            r"no opkernel was registered to support op nccl",
            r"undeclared inclusion\(s\) in rule [^:]{0,60}(?:nccl:|:nccl)",
            r"missing dependency declarations for .{0,200}?third_party/nccl/nccl\.h",
            r"invalid path to nccl",
            r"cannot find (?:cuda library )?libnccl",
            r"nccl (?:is )?(?:currently )?only supported on linux",
            r"ld: (?:file not found: |library )[^:]{0,12}nccl",
            r"/external/nccl_archive/build[\w.]{0,8}:\d{1,4}:\d{1,3}: (?:output|c\+\+ compilation|not all "
            r"outputs|couldn't build)",
            r"library not loaded: [^:]{0,200}?libnccl",
        ]
        + missing_symbol("_{0,2}nccl"),
        _nccl,
        "tensorflow/tensorflow#24948",
        hints=[r"of rule //tensorflow/[\w/:]{0,60}?nccl[\w/:.]{0,60} failed", r"nccl configuration error"],
        unless=["other_system"],
    ),
    Cause(
        "link-line-too-long",
        "A long link line separates an option from its file",
        [r"-exported_symbols_list (?:file:? )?-filelist"],
        says_edit(
            "TensorFlow gives -exported_symbols_list and its file as two arguments. When the command is "
            "long, as it is sooner with Xcode 10, clang puts -filelist between them.",
            "In tensorflow/tensorflow.bzl, join the two arguments with a comma: "
            "-Wl,-exported_symbols_list,FILE.",
        ),
        "tensorflow/tensorflow#22902",
    ),
    Cause(
        "debug-build",
        "absl does not compile for the GPU with assertions on",
        [r"string_view\.h\(\d{1,4}\): error: constexpr function return is non-constant"],
        says(
            "absl's string_view.h trips nvcc when NDEBUG is not defined.",
            "Build optimized (--config=opt), or pass -DNDEBUG to nvcc.",
        ),
        "tensorflow/tensorflow#22766",
    ),
    Cause(
        "numpy-too-new-to-build",
        "bfloat16.cc does not compile against this NumPy",
        [r"bfloat16\.cc:\d{1,4}:\d{1,3}: error: no match"],
        says(
            "NumPy 1.19 changed the signature of its loop functions, and this TensorFlow has the old one.",
            "Run `conda install numpy=1.16`, then `bazel clean`, and build again.",
        ),
        "TensorFlow's tensorflow/python/lib/core/bfloat16.cc",
    ),
    Cause(
        "xla-on-macos",
        "XLA's GPU code does not compile with Apple's C++ library",
        [r"compiler/xla/service/gpu/[\w/]{1,60}\.cc:\d{1,4}:\d{1,3}: error: constexpr variable"],
        says(
            "XLA needs parts of the standard library to be constexpr, and in Apple's C++11 they are not.",
            "Run ./configure again and leave XLA off (TF_ENABLE_XLA=0).",
        ),
        "jax-ml/jax#5",
        unless=["other_system"],
    ),
    Cause(
        "release-needs-patches",
        "This TensorFlow needs patches on macOS",
        [
            r"error: explicit specialization of class std::_{0,2}1::numeric_limits<eigen::half",
            r"nvvm_read_ptx_sreg_laneid is undefined",
            r"more than one instance of overloaded function google::protobuf::arena::createmessageinternal",
            r"static assertion failed with incompatible (?:32|64)-bit atomic layout",
            r"use of undeclared identifier _{0,2}nvvm_read_ptx_sreg_laneid",
        ],
        _needs_patches,
        "tensorflow/tensorflow#17493",
        unless=["other_system"],
    ),
]
