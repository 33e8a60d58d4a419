"""What both PyTorch releases get from CMake: a cache that keeps its first answers, and a Makefile.

The real make runs that. As in CMake's own, an object depends on its source, on every header by its full path,
and on a file of flags that is written only when they change.
"""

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
    return dict(re.findall(r"(?m)^(\w+):STRING=(.*)$", CACHE.read_text()))


def write_cache(values):
    CACHE.parent.mkdir(exist_ok=True)
    CACHE.write_text("".join(f"{name}:STRING={value}\n" for name, value in values.items()))


def keep_first_answers(variables):
    """Put the variables of the first run in place of this run's."""
    names = [name for name in variables if name not in _PACE]
    if not CACHE.exists():
        write_cache({name: os.environ[name] for name in names if name in os.environ})
    for name in names:
        os.environ.pop(name, None)
    os.environ.update({name: value for name, value in read_cache().items() if name in names})


def _write_if_changed(path, text):
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def _object(source):
    return source.name + ".o"


def generate(prefix, toolkit, host_compiler):
    # With no list, CMake compiles for the builder's own GPU alone.
    listed = os.getenv("TORCH_CUDA_ARCH_LIST", "3.0").replace(";", " ").split()
    target = "-mmacosx-version-min=" + os.getenv("MACOSX_DEPLOYMENT_TARGET", "10.13")
    shared = [f"-I{Path.cwd()}", f"-I{prefix}/include", "-MD", "-MP"]
    nvcc = [*machine.nvcc(toolkit, host_compiler, listed), *os.getenv("TORCH_NVCC_FLAGS", "").split()]
    commands = {
        "CXX": [os.getenv("CXX", "c++"), *shared, target, "-Werror=format"],
        "NVCC": [*nvcc, *shared, "-Xcompiler", target],
    }
    sources = machine.sources("*.cpp", "*.cu")
    lines = [".DELETE_ON_ERROR:", "install: " + " ".join(map(_object, sources))]
    lines += ["\t@echo '[100%] Built target torch'"]
    for number, source in enumerate(sources):
        language = "NVCC" if source.suffix == ".cu" else "CXX"
        lines += [
            f"{_object(source)}: {source.absolute()} {language}.make",
            f"\t@echo '[{100 * number // len(sources):3}%] Building {language} object {source}.o'",
            f"\t@$({language}) -o $@ -c {source.absolute()}",
        ]
    for language, command in commands.items():
        _write_if_changed(Path(f"build/{language}.make"), f"{language} = {' '.join(command)}\n")
    MAKEFILE.write_text("\n".join([*lines, "include CXX.make NVCC.make", "-include *.d", ""]))


def make():
    """Bring the objects up to date, and return their paths."""
    machine.include_own_protobuf(os.getenv("CXX", "c++"))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Any traceback in a log is then the recipe's own.
    result = subprocess.run(["make", "install", "-j", os.getenv("MAX_JOBS", "8")], cwd="build")
    require(result.returncode == 0, f"Command 'make install' returned exit status {result.returncode}.")
    return [Path("build", _object(source)).absolute() for source in machine.sources("*.cpp", "*.cu")]
