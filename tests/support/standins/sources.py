"""Stand-ins for the upstream trees. Each holds the lines that the recipes edit or that a stand-in reads."""

import io
import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

from support.standins.machine import STATE

SUBMODULES = ["gloo", "pybind11", "cpuinfo", "onnx", "QNNPACK", "eigen"]
# Repositories that have lost the commit which PyTorch names.
DEAD_SUBMODULES = ["fbgemm", "ideep"]
LOST_COMMIT = "1" * 40
PYTORCH_COMMIT = "83221655a8237ca80f9673dad06a98d34c43e546"

SHARED_MEMORY = "  extern __shared__ __align__({}) unsigned char smem[];\n"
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


def _hand_over(program):
    """A script for the build's own Python, which starts a stand-in and tells it that Python's prefix."""
    return (
        "import importlib.util, os, sys\n"
        "assert sys.version_info[:2] == (3, 6), sys.version\n"
        "assert not importlib.util.find_spec('ninja'), 'ninja: build stopped: subcommand failed.'\n"
        f"os.execv('{STATE}/run', ['run', '{program}', sys.prefix] + sys.argv[1:])\n"
    )


def _official(wheel, ending):
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(next(name for name in archive.namelist() if name.endswith(ending))).decode()


def pytorch_tree(wheel):
    detection = (Path(__file__).parent / "trees/pytorch_detection.py").read_text()
    return {
        "LICENSE": "A stand-in licence.\n",
        "NOTICE": "A stand-in notice.\n",
        "setup.py": _hand_over("pytorch_setup"),
        "tools/build_pytorch_libs.sh": "CCACHE_WRAPPER_PATH=/usr/local/opt/ccache/libexec\n",
        "tools/__init__.py": "",
        "tools/setup_helpers/cuda.py": detection,
        "tools/setup_helpers/cudnn.py": detection,
        "torch/cuda/__init__.py": _official(wheel, "torch/cuda/__init__.py"),
    }


def tensorflow_tree(wheel):
    return {
        "LICENSE": "A stand-in licence.\n",
        "configure.py": _hand_over("tensorflow_configure"),
        "tensorflow/contrib/nccl/BUILD": NCCL_RULES,
        "tensorflow/core/framework/variant.h": _official(wheel, "core/framework/variant.h"),
        "tensorflow/core/kernels/concat_lib_gpu_impl.cu.cc": SHARED_MEMORY.format("sizeof(T)"),
        "tensorflow/core/kernels/depthwise_conv_op_gpu.cu.cc": SHARED_MEMORY.format(8) * 4,
        "tensorflow/core/kernels/split_lib_gpu.cu.cc": SHARED_MEMORY.format("sizeof(T)"),
        "third_party/gpus/cuda/BUILD.tpl": GOMP_RULE,
        "third_party/gpus/cuda/cuda_config.h.tpl": '#define TF_CUDA_TOOLKIT_PATH "%{cuda_toolkit_path}"\n',
        "third_party/icu/workspace.bzl": (
            'sha256 = "e15ffd84606323cbad5515bf9ecdf8061cc3bf80fb883b9e6aa162e485aa9761"\n'
        ),
        "third_party/toolchains/gpus/cuda/BUILD": GOMP_RULE,
    }


def _repository(folder, files, submodules):
    """A bare repository with one commit, whose hash is returned. `submodules` is {path: (name, commit)}."""
    modules = "".join(
        f'[submodule "{path}"]\npath = {path}\nurl = https://github.com/stand-in/{name}.git\n'
        for path, (name, _) in submodules.items()
    )
    stream = "commit refs/heads/main\ncommitter Stand-in <> 0 +0000\ndata 0\n"
    for path, text in {**files, ".gitmodules": modules}.items():
        stream += f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n"
    stream += "".join(f"M 160000 {commit} {path}\n" for path, (_, commit) in submodules.items())

    environment = {"PATH": os.environ["PATH"]}
    subprocess.run(["git", "init", "-q", "--bare", "--template=", folder], env=environment, check=True)
    (folder / "HEAD").write_text("ref: refs/heads/main\n")
    subprocess.run(
        ["git", "-C", folder, "fast-import", "--quiet"], input=stream.encode(), env=environment, check=True
    )
    return (folder / "refs/heads/main").read_text().strip()


def publish_pytorch(github, files):
    """Put the tree where the stand-in git looks for GitHub, and return {upstream's hash: the stand-in's}."""
    nested = {"third_party/nested": ("gone", LOST_COMMIT)}
    live = _repository(github / "stand-in/live.git", {"CMakeLists.txt": "project(live)\n"}, nested)
    submodules = {f"third_party/{name}": ("live", live) for name in SUBMODULES}
    submodules |= {f"third_party/{name}": ("live", LOST_COMMIT) for name in DEAD_SUBMODULES}
    return {PYTORCH_COMMIT: _repository(github / "pytorch/pytorch.git", files, submodules)}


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
