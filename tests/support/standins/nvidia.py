"""NVIDIA's files, laid out as its installers leave them on a Mac."""

import functools
import shutil
import tempfile
from pathlib import Path

from support.standin_cudnn import cudnn_folder
from support.standin_toolkit import toolkit_folder
from support.standins.machine import DRIVER, link

RELEASES = {"8.0": "8.0.61", "10.0": "10.0.130", "10.1": "10.1.105"}


@functools.cache
def _driver():
    return link("libcuda.dylib", install_name=DRIVER)


@functools.cache
def _cudnn(version):
    """A folder that lasts as long as the process, so that the library is linked once."""
    scratch = tempfile.TemporaryDirectory()
    return cudnn_folder(scratch.name, version), scratch


def _write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def _relink(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def install_toolkit(mac, version):
    """/usr/local/cuda then leads to this toolkit. Its libraries hold no code.

    "10.1" is that toolkit's first release, and "10.1.243" is an update.
    """
    cuda, release = ".".join(version.split(".")[:2]), RELEASES.get(version, version)
    home = f"/Developer/NVIDIA/CUDA-{cuda}"
    toolkit = toolkit_folder(mac.path(home), release)
    headers = ("include/cuda.h", "include/device_functions.h")
    for name in (*headers, "extras/CUPTI/include/cupti.h", "nvvm/libdevice/libdevice.10.bc"):
        _write(toolkit / name)
    _write(toolkit / "bin/nvcc", f'#!/bin/sh\nexec "{Path(__file__).with_name("nvcc")}" {release} "$@"\n')
    (toolkit / "bin/nvcc").chmod(0o755)

    libraries = [f"lib/{path.name}" for path in (toolkit / "lib").iterdir()]
    for name in ["bin", "include", "extras", "nvvm", "version.txt", *libraries]:
        _relink(mac.path("/usr/local/cuda") / name, f"{home}/{name}")


def install_driver(mac):
    mac.path(DRIVER).parent.mkdir(parents=True, exist_ok=True)
    mac.path(DRIVER).write_bytes(_driver())
    mac.path("/Library/Frameworks/CUDA.framework").mkdir(parents=True, exist_ok=True)


def copy_cudnn(version, include, lib):
    """Copy cuDNN's header and libraries into two folders."""
    folder, _ = _cudnn(version)
    shutil.copytree(folder / "include", include, dirs_exist_ok=True)
    Path(lib, "libcudnn.dylib").unlink(missing_ok=True)
    shutil.copytree(folder / "lib", lib, symlinks=True, dirs_exist_ok=True)
