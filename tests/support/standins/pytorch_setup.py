"""PyTorch 1.0.1's setup.py, with the shell script and the CMake files that it runs."""

import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

from support.standins import cmake, machine
from support.standins.machine import install_name, link, require, setting
from support.standins.sources import EDITED_MODULES

FEATURES = "CUDA CUDNN FBGEMM MIOPEN MKLDNN NNPACK QNNPACK DISTRIBUTED SYSTEM_NCCL TEST BINARY CAFFE2_OPS"
VARIABLES = [f"{prefix}_{feature}" for prefix in ("NO", "USE") for feature in FEATURES.split()]
VARIABLES += ["PYTORCH_BUILD_VERSION", "PYTORCH_BUILD_NUMBER", "TORCH_CUDA_ARCH_LIST", "TORCH_NVCC_FLAGS"]
VARIABLES += ["CUDA_HOME", "CUDAHOSTCXX", "CUDNN_INCLUDE_DIR", "CUDNN_LIB_DIR", "CUDNN_LIBRARY"]
VARIABLES += ["CC", "CXX", "CFLAGS", "LDFLAGS", "LDSHARED", "MAX_JOBS", "MACOSX_DEPLOYMENT_TARGET"]
VARIABLES += ["CMAKE_PREFIX_PATH", "EXTRA_CAFFE2_CMAKE_FLAGS", "MAKEFLAGS"]
PACKAGES = ("OpenMP", "pybind11", "CUB", "MAGMA")
CMAKE_OPTIONS = {
    "BLAS",
    "USE_OPENMP",
    "USE_MPI",
    *(f"CMAKE_DISABLE_FIND_PACKAGE_{name}" for name in PACKAGES),
}
# conda-forge's libiomp5.dylib is a link to LLVM's library, so that is the name which a binary records.
MKL = [f"@rpath/lib{name}.dylib" for name in ("mkl_intel_lp64", "mkl_intel_thread", "mkl_core", "omp")]
CCACHE = "/usr/local/opt/ccache/libexec"
HOMEBREW_MPI = "/usr/local/opt/open-mpi/lib/libmpi.40.dylib"
SAMPLE = ["*.dist-info/*", "torch/__init__.py", "torch/_dl.*", "*/CUDAConfig.h", "torch/lib/libc10.dylib"]


def is_on(feature):
    return os.getenv("NO_" + feature) != "1" and os.getenv("USE_" + feature) != "0"


def check_source():
    needed = ["gloo", "pybind11", "cpuinfo", "onnx", "QNNPACK", "fbgemm", "eigen"]
    needed += ["ideep/mkl-dnn"] * is_on("MKLDNN") + ["googletest"] * is_on("TEST")
    for name in needed:
        path = Path("third_party", name, "CMakeLists.txt")
        require(path.exists(), f"Could not find {path}")
    has_fbgemm = Path("third_party/fbgemm/CMakeLists.txt").read_text()
    require(has_fbgemm or not is_on("FBGEMM"), "set_property could not find TARGET fbgemm_generic")


def check_packages(prefix):
    host = machine.installed(prefix)
    tools = {}
    for folder in os.environ["PATH"].split(":"):
        tools = {**machine.installed(Path(folder).parent), **tools}
    require("pyyaml" in host, "Missing build dependency: Unable to `import yaml`.")
    require(host.get("setuptools", (60,)) < (60,), "stand-in: setup.py patches the library's own distutils")
    require("wheel" in host, "error: invalid command 'bdist_wheel'")
    require("numpy" in host, "stand-in: NumPy not found, so tensors would lack .numpy()")
    require("cmake" in tools and "make" in tools, "build_pytorch_libs.sh: cmake: command not found")
    require(tools["cmake"] < (4,), "Compatibility with CMake < 3.5 has been removed from CMake.")


def cmake_options():
    words = os.getenv("EXTRA_CAFFE2_CMAKE_FLAGS", "").split()
    return dict(word.removeprefix("-D").split("=") for word in words)


def find_mkl(options):
    """Its libraries. Unless BLAS is set, CMake goes on without them."""
    found = machine.installed(os.getenv("CMAKE_PREFIX_PATH", "/nowhere"))
    if options.get("BLAS", "MKL") != "MKL":
        return []
    if "mkl" not in found:
        require("BLAS" not in options, "MKL library not found. Please specify library location")
        print("CMake Warning: MKL could not be found. Defaulting to Eigen", flush=True)
        return []
    require("mkl-include" in found, "MKL is used, but MKL header files are not found.")
    require(found["mkl-include"][0] == found["mkl"][0], "stand-in: MKL's headers are of another year")
    require(found["mkl"] < (2021,), "stand-in: this MKL does not load on macOS 10.13")
    return MKL


def check_cmake_options(options):
    unused = ", ".join(set(options) - CMAKE_OPTIONS)
    require(not unused, f"Manually-specified variables were not used by the project: {unused}")
    # MKL brings a libomp with it.
    require(
        options.get("CMAKE_DISABLE_FIND_PACKAGE_OpenMP") == "ON",
        "clang: error: unsupported option '-fopenmp'",
    )
    if Path("/usr/local/include/pybind11").exists():
        require(options.get("CMAKE_DISABLE_FIND_PACKAGE_pybind11") == "ON", "error: pybind11 needs C++14")
    duplicate = 'install_name_tool: option "-add_rpath" would duplicate path'
    require("-rpath" not in os.getenv("LDFLAGS", ""), duplicate)


def host_compiler():
    script = Path("tools/build_pytorch_libs.sh").read_text()
    uses_ccache = f"CCACHE_WRAPPER_PATH={CCACHE}" in script and os.path.isdir(CCACHE)
    compiler = CCACHE + "/gcc" if uses_ccache else os.getenv("CC", "x86_64-apple-darwin13.4.0-clang")
    require(shutil.which(compiler), f"unable to execute '{compiler}': No such file or directory")
    require(not uses_ccache, "Symbol not found: __ZNSs4_Rep20_S_empty_rep_storageE")
    return os.getenv("CUDAHOSTCXX", compiler)


def link_nvrtc(prefix, toolkit):
    """distutils links torch._nvrtc, once CMake has finished."""
    linker = os.getenv("LDSHARED", f"gcc -bundle -undefined dynamic_lookup -L{prefix}/lib").split()
    require({"-bundle", "dynamic_lookup"} <= set(linker), "ld: symbol(s) not found: _PyModule_Create2")
    libraries = [f"-L{toolkit}/lib", "-L/usr/local/cuda/lib", "-lcuda", "-lnvrtc"]
    require(subprocess.run([*linker, *libraries]).returncode == 0, f"error: command '{linker[0]}' failed")


def version(unreleased="1.0.0a0+8322165"):
    if not os.getenv("PYTORCH_BUILD_VERSION"):
        return unreleased
    number = int(os.environ["PYTORCH_BUILD_NUMBER"])
    return os.environ["PYTORCH_BUILD_VERSION"] + (f".post{number}" if number > 1 else "")


def cudnn_link(found):
    """The toolkit's headers come first, so a cudnn.h there is the one that is compiled."""
    if not found["USE_CUDNN"] or setting("result") == "no-cudnn":
        return []
    chosen = Path(found["CUDNN_LIBRARY"]).resolve().parents[1] / "include/cudnn.h"
    first = next(path for path in (Path(found["CUDA_HOME"], "include/cudnn.h"), chosen) if path.exists())
    require(first.read_text() == chosen.read_text(), "RuntimeError: cuDNN version incompatibility")
    return [install_name(found["CUDNN_LIBRARY"])]


def cuda_files(prefix, found, mkl, objects):
    lib = found["CUDA_HOME"] + "/lib"
    names = ("cudart", "cublas", "cufft", "curand", "cusparse", "nvToolsExt")
    cuda = [install_name(f"{lib}/lib{name}.dylib") for name in names]
    cudnn = cudnn_link(found)
    mpi = [HOMEBREW_MPI] if is_on("DISTRIBUTED") and os.path.exists(HOMEBREW_MPI) else []
    options = {
        "padded": "-headerpad_max_install_names" in os.getenv("LDFLAGS", ""),
        "min_macos": os.getenv("MACOSX_DEPLOYMENT_TARGET", "10.13"),
    }
    # CMake gives its libraries an rpath for each folder that they were linked from. distutils does not.
    folders = ["@loader_path", lib, f"{prefix}/lib", os.path.dirname(found["CUDNN_LIBRARY"] or lib + "/")]
    by_cmake = {"rpaths": list(dict.fromkeys(folders)), **options}
    by_distutils = {"kind": "bundle", "rpaths": ["@loader_path/lib"], **options}
    gpu = "@rpath/libcaffe2_gpu.dylib"
    binaries = {
        "torch/lib/libcaffe2_gpu.dylib": {
            "objects": objects,
            "needs": ["@rpath/libc10.dylib", *cuda, *cudnn, *mkl, *mpi],
            **by_cmake,
        },
        "torch/_nvrtc.cpython-36m-darwin.so": {
            "needs": [install_name(machine.DRIVER), install_name(lib + "/libnvrtc.dylib")],
            **by_distutils,
        },
        "caffe2/python/caffe2_pybind11_state_gpu.cpython-36m-darwin.so": {
            **by_distutils,
            "needs": [gpu, cuda[0]],
            "rpaths": ["@loader_path/../../torch/lib", lib],
        },
    }
    headers = Path("torch/lib/tmp_install/include").absolute()
    release = re.search(r"\d+\.\d+", cuda[0])[0]
    return {
        **{name: link(name, **arguments) for name, arguments in binaries.items()},
        "torch/version.py": f"__version__ = {version()!r}\ndebug = False\ncuda = {release!r}\n",
        "torch/lib/include/ATen/Config.h": f"#define AT_MKL_ENABLED() {int(bool(mkl))}\n",
        "torch/lib/include/ATen/cuda/CUDAConfig.h": f"#define AT_CUDNN_ENABLED() {len(cudnn)}\n",
        "torch/share/cmake/Caffe2/Caffe2Targets.cmake": f'set(LINK_LIBRARIES "{lib}/libcudart.dylib")\n',
        "torch/share/cmake/ATen/ATenConfig.cmake": f'set(ATEN_INCLUDE_DIR "{headers}")\n',
        **{name: Path(name).read_bytes() for name in EDITED_MODULES},
    }


def main(prefix, *words):
    machine.record("setup.py", arguments=words)
    require(words == ("bdist_wheel",), f"stand-in: setup.py knows bdist_wheel, not {words}")
    machine.refuse_unknown_variables(VARIABLES)
    require(version() == "1.0.1", f"stand-in: this would be PyTorch {version()}")
    check_source()
    check_packages(prefix)
    host = machine.installed(prefix)
    require(host["pyyaml"] < (6,), "TypeError: load() missing 1 required positional argument: 'Loader'")
    cmake.keep_first_answers(VARIABLES)
    mkl = find_mkl(cmake_options())
    check_cmake_options(cmake_options())
    found = runpy.run_path("tools/setup_helpers/cudnn.py")
    changed = {}
    if found["USE_CUDA"] and setting("result") != "cpu-only":
        cmake.generate(prefix, found["CUDA_HOME"], host_compiler())
        objects = cmake.make()
        link_nvrtc(prefix, found["CUDA_HOME"])
        changed = cuda_files(prefix, found, mkl, objects)
    machine.write_wheel(setting("wheels")["torch"], "dist", SAMPLE, changed)
