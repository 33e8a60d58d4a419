"""Compile PyTorch 1.7.1 with CUDA, cuDNN and Accelerate, and install it into conda-build's prefix."""

import glob
import os
import re
from pathlib import Path
from typing import Dict, List

import pytorch_build
from compiled_build import (
    DRIVER_FRAMEWORKS,
    HEADER_PADDING,
    Build,
    call,
    from_conda_build,
    read_build,
    step,
    warn,
)
from entry_point import run
from git_source import read_git_source
from kept_compile import KeptCompile, compiles_folder
from macgpu_error import MacgpuError
from preflight import Needs, preflight, run_trials
from pytorch_build import CLANG, COMPRESS_GPU_CODE, TOOLKIT_FILES
from relink import relink
from source_edits import effects

LDG_HEADER = "ldg_fallback.h"
FEATURES = {"LAPACK": ["/TH/THGeneral.h", "USE_LAPACK"]}

OFF = [
    # With Xcode 10.1 its AVX-512 code does not link.
    "USE_XNNPACK",
    # Its assembler, PeachPy, fails to import.
    "USE_NNPACK",
    # CPU accelerators, each with more submodules. Quantised models go with them.
    "USE_QNNPACK",
    "USE_PYTORCH_QNNPACK",
    "USE_FBGEMM",
    "USE_MKLDNN",
    # The official wheel does without it too, and uses a thread pool of its own.
    "USE_OPENMP",
    "USE_DISTRIBUTED",
    # Otherwise any ninja on PATH would replace make.
    "USE_NINJA",
    "BUILD_TEST",
    # Hours of compiling, and the code most likely to fail on compute capability 3.0. Caffe2 itself must stay.
    "BUILD_CAFFE2_OPS",
]
# Copies of these from Homebrew or Intel would be preferred to the submodules, or linked.
NOT_SOUGHT = ["OpenMP", "MKL", "pybind11", "CUB", "MAGMA"]


def nvcc_flags(folder: str) -> List[str]:
    return [*COMPRESS_GPU_CODE, "--pre-include", os.path.join(folder, LDG_HEADER)]


def switches(build: Build, kept: KeptCompile) -> Dict[str, str]:
    return {
        **pytorch_build.common_switches(build, kept),
        **dict.fromkeys(OFF, "0"),
        **{"CMAKE_DISABLE_FIND_PACKAGE_" + name: "ON" for name in NOT_SOUGHT},
        # In this release CMake links the driver, and CMake does not read LDSHARED.
        "LDFLAGS": f"{HEADER_PADDING} {DRIVER_FRAMEWORKS}",
        # conda-forge's Python 3.8 cannot build for an earlier one.
        "MACOSX_DEPLOYMENT_TARGET": "10.13",
        # Eigen is for Caffe2. With no MKL in sight, ATen's own search then finds Accelerate, for LAPACK too.
        "BLAS": "Eigen",
        # CUDNN_LIBRARY is only a last hint in this release, and would lose to a copy in the toolkit.
        "CUDNN_ROOT": kept.view,
        "TORCH_NVCC_FLAGS": " ".join(nvcc_flags(kept.folder)),
    }


def check_configuration(kept: KeptCompile) -> None:
    """CMake only warns when it goes on without one of these."""
    folder = os.path.join(kept.tree, "build")
    cache = dict(re.findall(r"(?m)^(\w+):\w+=(.*)$", Path(folder, "CMakeCache.txt").read_text("latin-1")))
    problems = [
        f"it turned {option} off"
        for option in ("USE_CUDA", "USE_CUDNN", "USE_NUMPY")
        if cache.get(option, "").upper() not in ("1", "ON", "TRUE", "YES")
    ]
    header = os.path.join(cache.get("CUDNN_INCLUDE_PATH", "none"), "cudnn.h")
    for taken, ours in (
        (cache.get("CUDNN_LIBRARY_PATH", "none"), kept.cudnn.library),
        (header, kept.cudnn.header),
    ):
        if os.path.realpath(taken) != ours:
            problems.append(f"it took {taken} for {ours}")
    configured = glob.glob(glob.escape(folder) + "/**/TH/THGeneral.h", recursive=True)
    if not configured:
        warn("CMake wrote no THGeneral.h, so only the finished build can show whether it found a LAPACK.")
    elif "#define USE_LAPACK" not in Path(configured[0]).read_text("latin-1"):
        problems.append("it found no LAPACK")
    if problems:
        raise MacgpuError(
            f"CMake would build PyTorch without a part that it needs: {'; '.join(problems)}.",
            "Look for the first mention of that part in the log above, and report it to macgpu.",
        )


def configure(kept: KeptCompile, chosen: Dict[str, str], environment: Dict[str, str]) -> None:
    """setup.py never configures again while CMake has a cache, even one from a failed run."""
    if kept.is_done("configure", chosen):
        return
    step("Configuring")
    pytorch_build.forget_configuration(kept)
    command = [kept.python, "setup.py", "build", "--cmake-only"]
    call(command, kept.tree, environment, "PyTorch's CMake", "Give this log to `macgpu explain`.")
    check_configuration(kept)
    kept.mark_done("configure", chosen)


def add_toolkit_notice(build: Build) -> None:
    """Every update of a toolkit has the same file names, so only an import would show that it is too old."""
    script = Path(build.prefix, "bin", f".{from_conda_build('PKG_NAME')}-post-link.sh")
    notice = Path(build.recipe, "toolkit-notice.sh").read_text().replace("@CUDA_MIN@", build.cuda_min or "")
    script.write_text(notice + script.read_text().replace("#!/bin/sh", "", 1))


def main() -> None:
    build = read_build()
    source, edits = read_git_source(build.recipe), pytorch_build.read_edits(build)
    header, root = Path(build.recipe, LDG_HEADER).read_text(), compiles_folder()
    toolkit_files = [*TOOLKIT_FILES, "lib/libcusolver.dylib"]
    needs = Needs("PyTorch", CLANG, nvcc_flags(build.recipe), toolkit_files, [build.source, root])
    machine = preflight(build, needs)

    with KeptCompile(root, "pytorch", build, machine, source.identity()) as kept:
        chosen = switches(build, kept)
        settings = [chosen, effects(edits), header, source.only, source.skip]
        wheel = kept.finished_wheel(settings)
        if not wheel:
            run_trials(build, needs)
            environment = pytorch_build.environment(build, machine, kept, chosen)
            pytorch_build.prepare_tree(kept, source, edits, environment)
            copy = Path(kept.path(LDG_HEADER))
            if not copy.exists() or copy.read_text() != header:  # Every kernel depends on its date.
                copy.write_text(header)
            configure(kept, chosen, environment)
            wheel = pytorch_build.compile_wheel(build, kept, environment)
        files = pytorch_build.install(build, kept, wheel, FEATURES, settings)
    if build.cuda_min:
        add_toolkit_notice(build)
    relink(build.prefix, files, build.cuda)


if __name__ == "__main__":
    run(main)
