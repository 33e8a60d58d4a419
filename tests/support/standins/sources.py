"""Stand-ins for the upstream trees. Each holds the lines that the recipes edit or that a stand-in reads."""

import functools
import io
import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

from support.standins.machine import SLOWEST, STATE

TREES = Path(__file__).with_name("trees")
# PyTorch's real files that the recipes edit, and that go from the tree into the wheel.
EDITED_MODULES = ["torch/cuda/__init__.py", "torch/utils/cpp_extension.py"]
SUBMODULES = ["gloo", "pybind11", "cpuinfo", "onnx", "QNNPACK", "eigen"]
# Repositories that have lost the commit which PyTorch names.
DEAD_SUBMODULES = ["fbgemm", "ideep"]
LOST_COMMIT = "1" * 40
PYTORCH_COMMIT = "83221655a8237ca80f9673dad06a98d34c43e546"

PYTORCH_17_COMMIT = "57bffc3a8e4fee0cce31e1ff1f662ccf7b16db57"
SUBMODULES_17 = ["FP16", "FXdiv", "cpuinfo", "cub", "eigen", "fmt", "foxi", "onnx", "protobuf", "psimd"]
SUBMODULES_17 += ["pthreadpool", "sleef"]
# The tag takes pybind11 from a personal fork.
DEAD_SUBMODULES_17 = ["pybind11", "fbgemm", "gloo", "ideep", "tbb", "NNPACK", "QNNPACK", "XNNPACK"]
PYBIND11_COMMIT = "f1abf5d9159b805674197f6bc443592e631c9130"

# Every kernel includes this header, and no other file does.
KERNELS_HEADER = "#include <Python.h>\n#include <cudnn.h>\ntypedef __INT64_TYPE__ int64_t;\n"
KERNEL = '#include "kernels.h"\n'
SHARED_MEMORY = (
    "template <typename T> __global__ void {}() {{ extern __shared__ __align__({}) unsigned char smem[]; }}\n"
)

# What PyTorch 1.7's four edits are for, in small. A real clang for macOS refuses each as it stands.
MASKED_COPY = """typedef __PTRDIFF_TYPE__ ptrdiff_t;
struct Tensor { template <typename T> T item() const; };
template <> int64_t Tensor::item<int64_t>() const { return 0; }
ptrdiff_t to_copy(const Tensor& sum) { return sum.item<ptrdiff_t>(); }
ptrdiff_t to_select(const Tensor& sum) { return sum.item<ptrdiff_t>(); }
"""
BATCHED_INVERSE = """struct Scalar { Scalar(int) {} Scalar(int64_t) {} Scalar(double) {} };
void arange(Scalar, Scalar, Scalar) {}
void addresses(float* given, float* inverse) {
  arange(reinterpret_cast<long>(given), reinterpret_cast<long>(given + 9), static_cast<long>(4));
  arange(reinterpret_cast<long>(inverse), reinterpret_cast<long>(inverse + 9), static_cast<long>(4));
}
"""
# Of its four formats, the two that print a size_t are right.
DEBUG_FORMAT = """#include <Python.h>
__attribute__((format(printf, 1, 2))) void print(const char*, ...) {}
void describe(__INT64_TYPE__ shape_symbol, __SIZE_TYPE__ stride, __SIZE_TYPE__ stride_index) {
  print("%ld, ", shape_symbol);
  print("s(%ld), ", shape_symbol);
  print("%ld, ", stride);
  print("%ld, ", stride_index);
}
"""
THREAD_ID = """#include <Python.h>
typedef struct _opaque_pthread_t* pthread_t;
pthread_t pthread_self() { return 0; }
unsigned int pthread_mach_thread_np(pthread_t) { return 0; }
unsigned int thread_id() { const unsigned int tid = pthread_self(); return tid; }
"""

EXPORT_LIST = """def darwin_linkopts(vscriptname):
    return [
        "-Wl,-exported_symbols_list",
        "$(location %s.lds)" % vscriptname,
    ]
"""
# The dictionary owns its entry, so a release that comes first frees what the next line reads.
# clang's analyser finds that.
DRIVER_DIAGNOSIS = """struct Dictionary { int entry; };
#ifdef __clang_analyzer__
void CFRelease(Dictionary* dictionary) { delete dictionary; }
#else
#include <Python.h>
void CFRelease(Dictionary*) {}
#endif
int driver_version(Dictionary* kext_infos) {
  if (kext_infos) {
    const int* cuda_driver_info = &kext_infos->entry;
    // Not the number that comes from cuDriverGetVersion
    CFRelease(kext_infos);
    return *cuda_driver_info;
  }
  CFRelease(kext_infos);
  return 0;
}
"""
GOMP_RULE = 'cc_library(\n    name = "cusolver",\n    linkopts = ["-lgomp"],\n    linkstatic = 1,\n)\n'
NCCL_RULES = """tf_custom_op_library(
    name = "python/ops/_nccl_ops.so",
    gpu_srcs = if_not_windows_cuda([
        "kernels/nccl_manager.cc",
        "kernels/nccl_manager.h",
        "kernels/nccl_ops.cc",
    ]),
)

tf_kernel_library(name = "nccl_kernels", srcs = if_cuda(["kernels/nccl_manager.cc"]))
"""


def _hand_over(program, pythons=((3, 6),)):
    """A script for the build's own Python, which starts a stand-in and tells it that Python's prefix."""
    return (
        "import importlib.util, os, sys\n"
        f"assert sys.version_info[:2] in {pythons}, sys.version\n"
        "assert not importlib.util.find_spec('ninja'), 'ninja: build stopped: subcommand failed.'\n"
        f"os.execv('{STATE}/run', ['run', '{program}', sys.prefix] + sys.argv[1:])\n"
    )


@functools.cache
def _official(wheel, ending):
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(next(name for name in archive.namelist() if name.endswith(ending))).decode()


@functools.cache
def _shared_by_both_pytorches(wheel):
    with zipfile.ZipFile(wheel) as archive:
        find_cuda = {
            "cmake/" + name.partition("/Caffe2/")[2]: archive.read(name).decode()
            for name in archive.namelist()
            if "/Modules_CUDA_fix/" in name and name.endswith(".cmake")
        }
        return {
            "LICENSE": "A stand-in license.\n",
            "NOTICE": "A stand-in notice.\n",
            "CMakeLists.txt": (TREES / "CMakeLists.txt").read_text(),
            **find_cuda,
            **{name: archive.read(name).decode() for name in EDITED_MODULES},
            "kernels.h": KERNELS_HEADER,
            "c10/Allocator.cpp": "int allocated() { return 0; }\n",
        }


def pytorch_tree(wheel):
    detection = (TREES / "pytorch_detection.py").read_text()
    return {
        **_shared_by_both_pytorches(wheel),
        "setup.py": _hand_over("pytorch_setup"),
        "tools/build_pytorch_libs.sh": "CCACHE_WRAPPER_PATH=/usr/local/opt/ccache/libexec\n",
        "tools/__init__.py": "",
        "tools/setup_helpers/cuda.py": detection,
        "tools/setup_helpers/cudnn.py": detection,
        "aten/src/ATen/Context.cpp": "#include <Python.h>\n",
        "aten/src/THC/THCTensorCopy.cu": KERNEL,
        "aten/src/THC/THCTensorMath.cu": SLOWEST + KERNEL,
    }


def pytorch_17_tree(wheel):
    return {
        **_shared_by_both_pytorches(wheel),
        "setup.py": _hand_over("pytorch_17_setup", ((3, 6), (3, 7), (3, 8))),
        "aten/src/THC/generic/THCTensorMasked.cu": KERNEL + MASKED_COPY,
        "aten/src/ATen/native/cuda/BatchLinearAlgebraLib.cu": KERNEL + BATCHED_INVERSE,
        "torch/csrc/jit/codegen/cuda/kernel_cache.cpp": DEBUG_FORMAT,
        "torch/csrc/jit/codegen/cuda/instrumentation.cpp": THREAD_ID,
        "aten/src/THC/THCTensorMath.cu": SLOWEST + KERNEL + "float load(float* x) { return __ldg(x); }\n",
    }


def tensorflow_tree(wheel):
    depthwise = "".join(SHARED_MEMORY.format(name, 8) for name in "abcd")
    return {
        "LICENSE": "A stand-in license.\n",
        "configure.py": _hand_over("tensorflow_configure"),
        "tensorflow/contrib/nccl/BUILD": NCCL_RULES,
        "tensorflow/core/framework/variant.h": _official(wheel, "core/framework/variant.h"),
        "kernels.h": KERNELS_HEADER,
        "tensorflow/core/kernels/concat_lib_gpu_impl.cu.cc": KERNEL + SHARED_MEMORY.format("f", "sizeof(T)"),
        "tensorflow/core/kernels/depthwise_conv_op_gpu.cu.cc": SLOWEST + KERNEL + depthwise,
        "tensorflow/core/kernels/split_lib_gpu.cu.cc": KERNEL + SHARED_MEMORY.format("f", "sizeof(T)"),
        "tensorflow/stream_executor/cuda/cuda_diagnostics.cc": DRIVER_DIAGNOSIS,
        "tensorflow/tensorflow.bzl": EXPORT_LIST,
        "third_party/gpus/cuda/BUILD.tpl": GOMP_RULE,
        "third_party/gpus/cuda/cuda_config.h.tpl": '#define TF_CUDA_TOOLKIT_PATH "%{cuda_toolkit_path}"\n',
        "third_party/icu/workspace.bzl": (
            'sha256 = "e15ffd84606323cbad5515bf9ecdf8061cc3bf80fb883b9e6aa162e485aa9761"\n'
        ),
        "third_party/toolchains/gpus/cuda/BUILD": GOMP_RULE,
    }


def _repository(folder, files, submodules, branch="main"):
    """A bare repository with one commit, whose hash is returned. `submodules` is {path: (name, commit)}."""
    modules = "".join(
        f'[submodule "{path}"]\npath = {path}\nurl = https://github.com/stand-in/{name}.git\n'
        for path, (name, _) in submodules.items()
    )
    stream = f"commit refs/heads/{branch}\ncommitter Stand-in <> 0 +0000\ndata 0\n"
    for path, text in {**files, ".gitmodules": modules}.items():
        stream += f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n"
    stream += "".join(f"M 160000 {commit} {path}\n" for path, (_, commit) in submodules.items())

    environment = {"PATH": os.environ["PATH"]}
    subprocess.run(["git", "init", "-q", "--bare", "--template=", folder], env=environment, check=True)
    (folder / "HEAD").write_text("ref: refs/heads/main\n")
    command = ["git", "-C", folder, "fast-import", "--quiet", "--force"]
    subprocess.run(command, input=stream.encode(), env=environment, check=True)
    return (folder / "refs/heads" / branch).read_text().strip()


def publish_pytorch(github, files):
    """Put the tree where the stand-in git looks for GitHub, and return {upstream's hash: the stand-in's}."""
    nested = {"third_party/nested": ("gone", LOST_COMMIT)}
    live = _repository(github / "stand-in/live.git", {"CMakeLists.txt": "project(live)\n"}, nested)
    submodules = {f"third_party/{name}": ("live", live) for name in SUBMODULES}
    submodules |= {f"third_party/{name}": ("live", LOST_COMMIT) for name in DEAD_SUBMODULES}
    return {PYTORCH_COMMIT: _repository(github / "pytorch/pytorch.git", files, submodules)}


def publish_pytorch_17(github, files):
    """The same for 1.7.1, as another branch of the same repository."""
    live = _repository(github / "stand-in/live-17.git", {"CMakeLists.txt": "project(live)\n"}, {})
    submodules = {f"third_party/{name}": ("live-17", live) for name in SUBMODULES_17}
    submodules |= {f"third_party/{name}": ("gone", LOST_COMMIT) for name in DEAD_SUBMODULES_17}
    return {
        PYTORCH_17_COMMIT: _repository(github / "pytorch/pytorch.git", files, submodules, "release-1.7"),
        PYBIND11_COMMIT: _repository(github / "pybind/pybind11.git", {"CMakeLists.txt": "project(x)\n"}, {}),
    }


def publish_tensorflow(folder, files):
    """Write the two files that the recipe downloads."""
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(folder / "v1.12.0.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"tensorflow-1.12.0/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    installer = folder / "bazel-0.18.0-installer-darwin-x86_64.sh"
    installer.write_text(
        "#!/bin/bash\necho 'Java not found, please install the corresponding package'\nexit 1\n"
    )
    with zipfile.ZipFile(installer, "a") as archive:
        archive.writestr("bazel-real", f'#!/bin/sh\nexec {STATE}/run bazel "$@"\n')
