"""PyTorch 1.7.1's setup.py, with the CMake files that it runs."""

import os
import shutil
import sys
from pathlib import Path

from support.standins import cmake, machine
from support.standins.machine import install_name, link, require, setting
from support.standins.pytorch_setup import check_packages, version
from support.standins.sources import EDITED_MODULES

ACCELERATE = "/System/Library/Frameworks/Accelerate.framework"
# A feature that is on unless it is switched off, a submodule that it reads, and how it fails on this Mac.
FEATURES = {
    "USE_XNNPACK": ("XNNPACK", 'Undefined symbols for architecture x86_64: "__cvtu32_mask16"'),
    "USE_NNPACK": ("NNPACK", "No module named 'peachpy.x86_64.avx'"),
    "USE_QNNPACK": ("QNNPACK", None),
    "USE_PYTORCH_QNNPACK": ("gemmlowp", None),
    "USE_FBGEMM": ("fbgemm", None),
    "USE_MKLDNN": ("ideep", None),
    "BUILD_TEST": ("googletest", None),
    "BUILD_CAFFE2_OPS": (None, 'caffe2/operators: error: identifier "__ldg" is undefined'),
}
PACKAGES = ("OpenMP", "MKL", "pybind11", "CUB", "MAGMA")
VARIABLES = [*FEATURES, *(f"CMAKE_DISABLE_FIND_PACKAGE_{name}" for name in PACKAGES)]
VARIABLES += ["USE_CUDA", "USE_CUDNN", "USE_NUMPY", "USE_OPENMP", "USE_DISTRIBUTED", "USE_NINJA", "BLAS"]
VARIABLES += ["PYTORCH_BUILD_VERSION", "PYTORCH_BUILD_NUMBER", "TORCH_CUDA_ARCH_LIST", "TORCH_NVCC_FLAGS"]
VARIABLES += ["CUDA_HOME", "CUDAHOSTCXX", "CUDNN_ROOT", "CMAKE_PREFIX_PATH", "MACOSX_DEPLOYMENT_TARGET"]
VARIABLES += ["CC", "CXX", "CFLAGS", "LDFLAGS", "LDSHARED", "MAX_JOBS", "MAKEFLAGS"]
# setup.py wants these whatever the switches say.
ALWAYS_SOUGHT = ["gloo", "pybind11", "cpuinfo", "onnx", "foxi", "QNNPACK", "fbgemm"]
ALWAYS_SOUGHT += ["fbgemm/third_party/asmjit", "onnx/third_party/benchmark"]
ALWAYS_READ = [
    "pybind11",
    "cub",
    "eigen",
    "protobuf",
    "cpuinfo",
    "FP16",
    "psimd",
    "onnx",
    "foxi",
    "sleef",
    "fmt",
]
SAMPLE = ["*.dist-info/*", "torch/__init__.py", "torch/_dl.*", "torch/lib/libc10.dylib"]


def is_on(name):
    return os.getenv(name) != "0"


def is_sought(package):
    return os.getenv("CMAKE_DISABLE_FIND_PACKAGE_" + package) != "ON"


def check_source():
    for name in [*(f"{name}/CMakeLists.txt" for name in ALWAYS_SOUGHT), "tbb/Makefile"]:
        require(Path("third_party", name).exists(), f"Could not find third_party/{name}")


def check_features():
    for name, (_, symptom) in FEATURES.items():
        require(not (symptom and is_on(name)), symptom)
    for name in [*ALWAYS_READ, *(module for name, (module, _) in FEATURES.items() if is_on(name))]:
        path = Path("third_party", name, "CMakeLists.txt")
        require(path.exists() and path.read_text(), f"CMake Error: third_party/{name} defines no target")
    require(not is_sought("OpenMP"), "clang: error: unsupported option '-fopenmp'")
    require(not is_sought("pybind11"), "stand-in: Homebrew's pybind11 replaces the submodule")
    require(os.getenv("USE_DISTRIBUTED") != "1", "stand-in: torch.distributed needs libuv on a Mac")
    require(not (is_on("USE_NINJA") and shutil.which("ninja")), "stand-in: ninja replaces make")
    require("-rpath" not in os.getenv("LDFLAGS", ""), 'option "-add_rpath" would duplicate path')


def find(name):
    """In the order of FindCUDNN.cmake."""
    roots = filter(None, map(os.getenv, ("CMAKE_PREFIX_PATH", "CUDNN_ROOT", "CUDA_HOME")))
    return next((path for root in [*roots, "/usr/local/cuda"] if (path := Path(root, name)).exists()), None)


def configure(prefix):
    """Each search that fails only turns its option off."""
    cmake.keep_first_answers(VARIABLES)
    check_features()
    toolkit = os.getenv("CUDA_HOME", "/usr/local/cuda")
    header, library = find("include/cudnn.h"), find("lib/libcudnn.dylib")
    has_cuda = is_on("USE_CUDA") and Path(toolkit, "bin/nvcc").exists() and setting("result") != "cpu-only"
    found = {
        "USE_CUDA": has_cuda,
        "USE_CUDNN": has_cuda and is_on("USE_CUDNN") and library and setting("result") != "no-cudnn",
        "USE_NUMPY": is_on("USE_NUMPY") and Path(prefix, "include/numpy/arrayobject.h").exists(),
    }
    cmake.add_to_cache(
        {name: "ON" if value else "OFF" for name, value in found.items()}
        | {"CUDNN_INCLUDE_PATH": header.parent if header else "CUDNN_INCLUDE_PATH-NOTFOUND"}
        | {"CUDNN_LIBRARY_PATH": library or "CUDNN_LIBRARY_PATH-NOTFOUND"}
    )
    require(os.getenv("BLAS", "Eigen") == "Eigen", "MKL library not found. Please specify library location")
    general = Path("build/caffe2/aten/src/TH/THGeneral.h")
    general.parent.mkdir(parents=True, exist_ok=True)
    general.write_text("#define USE_LAPACK\n" if os.path.isdir(ACCELERATE) else "/* #undef USE_LAPACK */\n")
    compiler = os.getenv("CC", "x86_64-apple-darwin13.4.0-clang")
    require(shutil.which(compiler), f"unable to execute '{compiler}': No such file or directory")
    cmake.generate(prefix, toolkit, os.getenv("CUDAHOSTCXX", compiler), links_driver=True)


def cuda_files(prefix, objects):
    cache = cmake.read_cache()
    lib = os.getenv("CUDA_HOME", "/usr/local/cuda") + "/lib"
    names = ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse", "nvToolsExt")
    cuda = [install_name(f"{lib}/lib{name}.dylib") for name in names]
    cudnn = [install_name(cache["CUDNN_LIBRARY_PATH"])] if cache["USE_CUDNN"] == "ON" else []
    options = {
        "padded": "-headerpad_max_install_names" in os.getenv("LDFLAGS", ""),
        "min_macos": os.getenv("MACOSX_DEPLOYMENT_TARGET", "10.13"),
        "rpaths": ["@loader_path", lib, f"{prefix}/lib"],
    }
    blas = ACCELERATE + "/Versions/A/Accelerate"
    libraries = {
        "libtorch_cuda": {"objects": objects, "needs": ["@rpath/libc10.dylib", *cuda, *cudnn, blas]},
        "libc10_cuda": {"needs": cuda[:1]},
        "libtorch_global_deps": {"needs": [*cuda, *cudnn]},
        "libcaffe2_nvrtc": {"needs": [install_name(machine.DRIVER), install_name(lib + "/libnvrtc.dylib")]},
    }
    return {
        **{
            f"torch/lib/{name}.dylib": link(f"{name}.dylib", **arguments, **options)
            for name, arguments in libraries.items()
        },
        "torch/version.py": f"__version__ = {version()!r}\ndebug = False\ncuda = '10.1'\nhip = None\n",
        "torch/include/TH/THGeneral.h": Path("build/caffe2/aten/src/TH/THGeneral.h").read_bytes(),
        "torch/include/ATen/cuda/CUDAConfig.h": f"#define AT_CUDNN_ENABLED() {len(cudnn)}\n",
        "torch/share/cmake/Caffe2/Caffe2Targets.cmake": f'set(LINK_LIBRARIES "{lib}/libcudart.dylib")\n',
        "torch/share/cmake/ATen/ATenConfig.cmake": f'set(ATEN_INCLUDE_DIR "{Path.cwd()}/torch/include")\n',
        **{name: Path(name).read_bytes() for name in EDITED_MODULES},
    }


def main(prefix, *words):
    machine.record("setup.py", arguments=words)
    known = [("bdist_wheel",), ("build", "--cmake-only")]
    require(words in known, f"stand-in: setup.py knows {known}, not {words}")
    machine.refuse_unknown_variables(VARIABLES)
    require(version("1.7.0a0") == "1.7.1", f"stand-in: this would be PyTorch {version('1.7.0a0')}")
    check_source()
    check_packages(prefix)
    host = machine.installed(prefix)
    for name in ["typing_extensions", *["dataclasses"] * (host["python"] == (3, 6))]:
        require(name in host, f"ModuleNotFoundError: No module named '{name}'")
    is_too_early = host["python"] >= (3, 8) and os.getenv("MACOSX_DEPLOYMENT_TARGET", "10.13") != "10.13"
    require(not is_too_early, "$MACOSX_DEPLOYMENT_TARGET mismatch")

    # Any cache will do, even that of a run that failed.
    if not cmake.CACHE.exists():
        configure(prefix)
    if "--cmake-only" in words:
        sys.exit()
    require(cmake.MAKEFILE.exists(), "make: *** No rule to make target 'install'.  Stop.")
    cmake.keep_first_answers(VARIABLES)
    changed = cuda_files(prefix, cmake.make()) if cmake.read_cache()["USE_CUDA"] == "ON" else {}
    official = setting("wheels")["torch-1.7"]
    require("-cp{}{}-".format(*host["python"]) in official, f"stand-in: {official} is for another Python")
    machine.write_wheel(official, "dist", SAMPLE, changed)
