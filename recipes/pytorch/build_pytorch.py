"""Compile PyTorch 1.0.1 with CUDA and cuDNN, and install it into conda-build's prefix."""

import os
import re
from typing import Dict

import pytorch_build
from compiled_build import Build, capture, read_build
from entry_point import run
from git_source import read_git_source
from kept_compile import KeptCompile, compiles_folder
from macgpu_error import MacgpuError
from preflight import Needs, preflight, run_trials
from pytorch_build import CLANG, COMPRESS_GPU_CODE, TOOLKIT_FILES
from relink import relink
from source_edits import effects

DEPLOYMENT_TARGET = "10.9"
CMAKE_FLAGS = [
    # Also the default, but only when it is named does CMake stop for want of it, and not go on with Eigen.
    "-DBLAS=MKL",
    # Any libomp in sight, such as MKL's, adds -fopenmp, and Apple's clang then fails near the end.
    # PyTorch looks for it three times, and USE_OPENMP governs only the first time.
    "-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON",
    "-DUSE_OPENMP=OFF",
    "-DUSE_MPI=OFF",
    # Copies of these in /usr/local would be preferred to the submodules, or linked.
    "-DCMAKE_DISABLE_FIND_PACKAGE_pybind11=ON",
    "-DCMAKE_DISABLE_FIND_PACKAGE_CUB=ON",
    "-DCMAKE_DISABLE_FIND_PACKAGE_MAGMA=ON",
]

FEATURES = {"MKL": ["/ATen/Config.h", "AT_MKL_ENABLED() 1"]}
# conda-forge's libiomp5 is a link to libomp, whose name ld records. Anaconda's MKL brings only the former.
RENAMES = {"@rpath/libomp.dylib": "@rpath/libiomp5.dylib"}

_ASK_PYTHON = """
import importlib.util, sysconfig
print("ninja", importlib.util.find_spec("ninja") is not None)
print("target", sysconfig.get_config_var("MACOSX_DEPLOYMENT_TARGET"))
from tools.setup_helpers.cuda import USE_CUDA
print("CUDA", USE_CUDA)
from tools.setup_helpers.cudnn import USE_CUDNN
print("cuDNN", USE_CUDNN)
"""


def switches(build: Build, kept: KeptCompile) -> Dict[str, str]:
    return {
        **pytorch_build.common_switches(build, kept),
        "MACOSX_DEPLOYMENT_TARGET": DEPLOYMENT_TARGET,
        "EXTRA_CAFFE2_CMAKE_FLAGS": " ".join(CMAKE_FLAGS),
        "CUDNN_INCLUDE_DIR": os.path.join(kept.view, "include"),
        # setup.py asserts that the library, with links resolved, is in this folder.
        "CUDNN_LIB_DIR": os.path.dirname(kept.cudnn.library),
        "CUDNN_LIBRARY": kept.cudnn.library,
        "TORCH_NVCC_FLAGS": " ".join(COMPRESS_GPU_CODE),
        # A Mac gets only the old THD backend, which would link Homebrew's MPI.
        "NO_DISTRIBUTED": "1",
        # Needs a compiler for AVX-512.
        "NO_FBGEMM": "1",
        # Would download more in the middle of the build.
        "NO_MKLDNN": "1",
        "NO_TEST": "1",
    }


def check_choices(python: str, tree: str, environment: Dict[str, str]) -> None:
    """Ask now what setup.py will decide. It says so itself only after the long compile."""
    output = capture([python, "-c", _ASK_PYTHON], tree, environment).text
    answers = dict(re.findall(r"(?m)^(\w+) (\S+)$", output))
    if answers.get("ninja") == "True":
        raise MacgpuError(
            "The build's Python can import ninja, so setup.py would use it, and that is reported to fail.",
            "Take ninja out of the recipe's host requirements and of conda's create_default_packages.",
        )
    target = re.fullmatch(r"(\d+)\.(\d+)", answers.get("target", ""))
    if target and tuple(map(int, target.groups())) > tuple(map(int, DEPLOYMENT_TARGET.split("."))):
        raise MacgpuError(
            f"The build's Python is for macOS {target.group()}, and cannot target {DEPLOYMENT_TARGET}.",
            "Build with conda-forge's Python.",
        )
    for feature in ("CUDA", "cuDNN"):
        if answers.get(feature) == "False":
            raise MacgpuError(
                f"PyTorch's setup.py does not find {feature}, and would build without it.",
                f"Report this to macgpu, with a listing of {environment.get('CUDA_HOME')}.",
            )


def main() -> None:
    build = read_build()
    source, edits = read_git_source(build.recipe), pytorch_build.read_edits(build)
    root = compiles_folder()
    needs = Needs("PyTorch", CLANG, COMPRESS_GPU_CODE, TOOLKIT_FILES, [build.source, root])
    machine = preflight(build, needs)

    with KeptCompile(root, "pytorch", build, machine, source.identity(), ["mkl", "mkl-include"]) as kept:
        chosen = switches(build, kept)
        settings = [chosen, effects(edits), source.only, source.skip]
        wheel = kept.finished_wheel(settings)
        if not wheel:
            run_trials(build, needs)
            environment = pytorch_build.environment(build, machine, kept, chosen)
            pytorch_build.prepare_tree(kept, source, edits, environment)
            check_choices(kept.python, kept.tree, environment)
            # This setup.py configures and compiles in one call. The Makefile shows that CMake got through.
            if not (kept.is_done("configure", chosen) and os.path.exists(kept.tree + "/build/Makefile")):
                pytorch_build.forget_configuration(kept)
                kept.mark_done("configure", chosen)
            wheel = pytorch_build.compile_wheel(build, kept, environment)
        files = pytorch_build.install(build, kept, wheel, FEATURES, settings)
    relink(build.prefix, files, build.cuda, renames=RENAMES)


if __name__ == "__main__":
    run(main)
