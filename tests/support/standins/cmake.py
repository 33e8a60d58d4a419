"""How both PyTorch releases run CMake. CMake 3.14, FindCUDA and make are real: see trees/CMakeLists.txt."""

import os
import re
import signal
import subprocess
from pathlib import Path

from support.standins import machine
from support.standins.machine import require

CACHE = Path("build/CMakeCache.txt")
MAKEFILE = Path("build/Makefile")
# Read by each run of make, and not by CMake.
_PACE = ("MAX_JOBS", "MAKEFLAGS")


def read_cache():
    return dict(re.findall(r"(?m)^(\w+):\w+=(.*)$", CACHE.read_text()))


def add_to_cache(values):
    CACHE.parent.mkdir(exist_ok=True)
    with CACHE.open("a") as cache:
        cache.writelines(f"{name}:STRING={value}\n" for name, value in values.items())


def keep_first_answers(variables):
    """Put the variables of the first run in place of this run's."""
    names = [name for name in variables if name not in _PACE]
    if not CACHE.exists():
        add_to_cache({name: os.environ[name] for name in names if name in os.environ})
    for name in names:
        os.environ.pop(name, None)
    os.environ.update({name: value for name, value in read_cache().items() if name in names})


def _run(*command):
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Any traceback in a log is then the recipe's own.
    status = subprocess.run(command, cwd="build").returncode
    require(status == 0, f"Command '{command[0]}' returned exit status {status}.")


def generate(prefix, toolkit, host_compiler, links_driver=False):
    llvm = (machine.STATE / "clang").readlink().parent
    options = {
        "CUDA_TOOLKIT_ROOT_DIR": toolkit,
        "CUDA_HOST_COMPILER": host_compiler,
        "PYTHON_INCLUDE_DIR": f"{prefix}/include",
        # With no list, PyTorch compiles for the builder's own GPU alone.
        "TORCH_CUDA_ARCH_LIST": os.getenv("TORCH_CUDA_ARCH_LIST", "3.0"),
        "LINK_DRIVER": links_driver,
        "CMAKE_AR": llvm / "llvm-ar",
        "CMAKE_RANLIB": llvm / "llvm-ranlib",
    }
    _run("cmake", *(f"-D{name}={value}" for name, value in options.items()), "..")


def make():
    """Bring the objects up to date, and return their paths."""
    machine.include_own_protobuf(os.getenv("CXX", "c++"))
    _run("make", "-j", os.getenv("MAX_JOBS", "8"))
    return sorted(Path("build").absolute().rglob("*.o"))
