"""Stubs for the third-party osx-64 packages that the recipes ask for."""

from pathlib import Path

from support.packages import index_folder, make_package
from support.tools import tool

# The first version of each suits the recipes. A solver takes a later one unless a pin keeps it out.
VERSIONS = {
    "absl-py": ["0.15.0", "2.0.0"],
    "astor": ["0.8.1"],
    "cctools_osx-64": ["973.0.1"],
    "cmake": ["3.14.5", "4.0.1"],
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
    "numpy": ["1.16.6", "1.19.5"],
    "pillow": ["6.2.1", "8.3.2"],
    "pip": ["21.3.1"],
    "protobuf": ["3.18.0", "3.20.1"],
    "python": ["3.6.15"],
    "pyyaml": ["5.4.1", "6.0.1"],
    "setuptools": ["58.0.4", "60.0.0"],
    "six": ["1.16.0"],
    "tensorboard": ["1.12.0", "2.6.0"],
    "termcolor": ["1.1.0"],
    "werkzeug": ["0.16.1"],
    "wheel": ["0.37.1"],
}


def _files(name):
    if name == "tensorboard":
        return {"bin/tensorboard": b"#!/bin/sh\n"}
    if name == "numpy":
        return {"lib/python3.6/site-packages/numpy/__init__.py": b""}
    if name != "python":
        return {}
    # Linux's real Python 3.6, which takes the folder that it was called from for its prefix.
    real = tool("python-3.6", "python3.6")
    return {
        "bin/python": f'#!/bin/bash\nexec -a "$0" "{real}" "$@"\n'.encode(),
        "lib/python3.6/site-packages/README.txt": b"",
        "pyvenv.cfg": f"home = {real.parent}\ninclude-system-site-packages = true\n".encode(),
    }


def stub_dependencies(folder):
    """A channel of them all. They are noarch, so that they serve the build, host and run lists alike."""
    for name, versions in VERSIONS.items():
        for version in versions:
            noarch = {"subdir": "noarch", "noarch": "generic"}
            make_package(Path(folder, "noarch"), name, version, files=_files(name), **noarch)
    return index_folder(folder)


def make_prefix(prefix):
    """An environment with the first version of each, made without conda."""
    Path(prefix, "conda-meta").mkdir(parents=True)
    for name, versions in VERSIONS.items():
        Path(prefix, "conda-meta", f"{name}-{versions[0]}-0.json").write_text("{}")
    for name, content in (_files("python") | _files("numpy")).items():
        Path(prefix, name).parent.mkdir(parents=True, exist_ok=True)
        Path(prefix, name).write_bytes(content)
    Path(prefix, "bin/python").chmod(0o755)
    return prefix
