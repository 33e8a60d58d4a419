"""Stand-ins for NVIDIA's cuDNN: its layout and its header's version macros, around a small real dylib."""

import struct
import tarfile
import tempfile
from pathlib import Path

from support.machos import fatbin, make_macho

LICENSE = "A stand-in for NVIDIA's license.\n"


def header(version):
    major, minor, patch = version.split(".")
    return (
        f"#define CUDNN_MAJOR {major}\n#define CUDNN_MINOR {minor}\n#define CUDNN_PATCHLEVEL {patch}\n"
        "#define CUDNN_VERSION (CUDNN_MAJOR * 1000 + CUDNN_MINOR * 100 + CUDNN_PATCHLEVEL)\n"
    )


def device_code(cuda):
    """A fatbin whose PTX has the version that this toolkit's nvcc writes."""
    major, minor = {"8.0": (5, 0), "9.2": (6, 2), "10.0": (6, 3), "10.1": (6, 4)}[cuda]
    ptx = bytearray(fatbin(cubins=(30, 35, 50, 60), ptx=[61]))
    struct.pack_into("<HH", ptx, len(fatbin(cubins=(30, 35, 50, 60))) + 24, minor, major)
    return bytes(ptx)


def cudnn_folder(folder, version="7.4.2", cuda=None, **macho):
    """Write include/, lib/ and the license into `folder`. Other keywords go to make_macho.

    With `cuda`, the library has device code that tells which toolkit it was made for.
    """
    macho = {"device_code": device_code(cuda), **macho} if cuda else macho
    folder = Path(folder)
    name = f"libcudnn.{version.split('.')[0]}.dylib"
    make_macho(folder / "lib" / name, **{"version": version, **macho})
    (folder / "lib/libcudnn.dylib").symlink_to(name)
    (folder / "lib/libcudnn_static.a").write_bytes(b"!<arch>\n")
    (folder / "include").mkdir(exist_ok=True)
    (folder / "include/cudnn.h").write_text(header(version))
    (folder / "NVIDIA_SLA_cuDNN_Support.txt").write_text(LICENSE)
    return folder


def pack(folder, path):
    """Archive `folder` as NVIDIA does, under cuda/. A name that ends in .tar is not compressed."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:gz") as archive:
        archive.add(folder, "cuda")
    return path


def cudnn_archive(path, version="7.4.2", **macho):
    """Write a .tgz or a .tar at `path`."""
    with tempfile.TemporaryDirectory() as scratch:
        return pack(cudnn_folder(scratch, version, **macho), path)
