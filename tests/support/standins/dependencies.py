"""Stubs for the third-party osx-64 packages that the recipes ask for."""

import functools
import shutil
import tempfile
from pathlib import Path

from support.packages import index_folder, make_package
from support.tools import tool

# The first version of each suits the recipes. A solver takes a later one unless a pin keeps it out.
VERSIONS = {
    "absl-py": ["0.15.0", "2.0.0"],
    "astor": ["0.8.1"],
    "cctools_osx-64": ["973.0.1"],
    "cmake": ["3.14.5", "3.18.2", "4.0.1"],
    "dataclasses": ["0.8"],
    "gast": ["0.2.2", "0.5.3"],
    "git": ["2.40.0"],
    "grpcio": ["1.38.1"],
    "h5py": ["2.10.0", "3.1.0"],
    "keras-applications": ["1.0.8"],
    "keras-preprocessing": ["1.1.2"],
    "libcxx": ["19.1.7"],
    "make": ["4.4.1"],
    "markdown": ["3.3.7", "3.6"],
    "mkl": ["2019.5", "2021.4.0"],
    "mkl-include": ["2019.5", "2020.4"],
    "mock": ["4.0.3"],
    "numpy": ["1.16.6", "1.19.5", "1.24.4"],
    "pillow": ["6.2.1", "8.3.2"],
    "pip": ["21.3.1"],
    "protobuf": ["3.18.0", "3.20.1"],
    "python": ["3.6.15"],
    "pyyaml": ["5.4.1", "6.0.1"],
    "setuptools": ["58.0.4", "60.0.0"],
    "six": ["1.16.0"],
    "tensorboard": ["1.12.0", "2.6.0"],
    "termcolor": ["1.1.0"],
    "typing_extensions": ["4.1.1"],
    "werkzeug": ["0.16.1"],
    "wheel": ["0.37.1"],
}
PYTHONS = {"3.6": "3.6.15", "3.7": "3.7.12", "3.8": "3.8.20"}


def _python_files(python):
    """Linux's real Python, which takes the folder that it was called from for its prefix."""
    real = tool(f"python-{python}", f"python{python}")
    return {
        "bin/python": f'#!/bin/bash\nexec -a "$0" "{real}" "$@"\n'.encode(),
        "include/Python.h": b"",
        f"lib/python{python}/site-packages/README.txt": b"",
        "pyvenv.cfg": f"home = {real.parent}\ninclude-system-site-packages = true\n".encode(),
    }


def _files(name, python="3.6"):
    if name == "tensorboard":
        return {"bin/tensorboard": b"#!/bin/sh\n"}
    if name == "numpy":
        modules = (f"lib/python{version}/site-packages/numpy/__init__.py" for version in PYTHONS)
        return dict.fromkeys([*modules, "include/numpy/arrayobject.h"], b"")
    if name in ("cmake", "make"):
        real = tool("cmake-3.14", "cmake") if name == "cmake" else tool("make")
        return {f"bin/{name}": f'#!/bin/sh\nexec "{real}" "$@"\n'.encode()}
    return _python_files(python) if name == "python" else {}


def _stub(folder, name, version, build="0", files=None):
    """It is noarch, so that it serves the build, host and run lists alike."""
    make_package(Path(folder, "noarch"), name, version, build, files=files, subdir="noarch", noarch="generic")


@functools.cache
def _channel():
    """A folder that lasts as long as the process."""
    scratch = tempfile.TemporaryDirectory()
    for name, versions in VERSIONS.items():
        for version in versions:
            _stub(scratch.name, name, version, files=_files(name))
    return index_folder(scratch.name), scratch


def stub_dependencies(folder):
    """A channel of them all."""
    return Path(shutil.copytree(_channel()[0], folder, dirs_exist_ok=True))


def add_python(channel, python):
    _stub(channel, "python", PYTHONS[python], files=_python_files(python))
    _stub(channel, "python_abi", python, "2_cp" + python.replace(".", "") + "m" * (python != "3.8"))
    index_folder(channel)


def add_empty_runtime(channel, cuda, cudnn):
    """Stubs of the empty cudatoolkit-mac and cudnn-mac, which save two runs of conda-build."""
    tag = "cuda" + cuda.replace(".", "")
    make_package(Path(channel, "osx-64"), "cudatoolkit-mac", cuda, tag + "_0")
    make_package(Path(channel, "osx-64"), "cudnn-mac", cudnn, tag + "_external_0")
    index_folder(channel)


def let_linux_import_torch(channel):
    """With this, an extension's setup.py gets PyTorch's real cpp_extension: see trees/sitecustomize.py."""
    module = (Path(__file__).parent / "trees/sitecustomize.py").read_bytes()
    files = {f"lib/python{version}/site-packages/sitecustomize.py": module for version in PYTHONS}
    _stub(channel, "setuptools", "59.0.0", files=files)
    index_folder(channel)


def make_prefix(prefix, python="3.6"):
    """An environment with the first version of each, made without conda."""
    Path(prefix, "conda-meta").mkdir(parents=True)
    for name, versions in (VERSIONS | {"python": [PYTHONS[python]]}).items():
        Path(prefix, "conda-meta", f"{name}-{versions[0]}-0.json").write_text("{}")
    for name, content in (
        _files("python", python) | _files("numpy") | _files("cmake") | _files("make")
    ).items():
        Path(prefix, name).parent.mkdir(parents=True, exist_ok=True)
        Path(prefix, name).write_bytes(content)
        Path(prefix, name).chmod(0o755 if name.startswith("bin/") else 0o644)
    return prefix
