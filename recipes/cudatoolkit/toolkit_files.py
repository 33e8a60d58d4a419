"""Find the runtime libraries in a toolkit's folder, and judge them by their content."""

import glob
import os
import re
from typing import Dict, NamedTuple, Optional

import cuda_toolkit
from cudnn_files import dotted
from load_commands import Image, read_image
from macgpu_error import MacgpuError
from toolkit_releases import RELEASES
from versions import major_minor

_GIVE_ANOTHER = "Give NVIDIA's disk image, or a toolkit's folder such as /Developer/NVIDIA/CUDA-10.0."
_REINSTALL = "Install the toolkit again, or give NVIDIA's disk image."
_LIBRARY_FOLDERS = ("lib", "extras/CUPTI/lib")
# These are opened at run time and never linked, so their install names do not matter.
_OPENED = ("libcupti.", "libnvrtc-builtins.")


class Toolkit(NamedTuple):
    version: str
    libraries: Dict[str, str]  # {the file's name in the package: its path}
    license: Optional[str]


def unversioned(name: str) -> str:
    """libcudart.dylib, from libcudart.10.0.dylib."""
    return name.partition(".")[0] + ".dylib"


def find_toolkit(source: str, folder: str) -> Toolkit:
    """The toolkit in `folder`, which messages call `source`."""
    below = glob.glob(glob.escape(folder) + cuda_toolkit.toolkit_root("*"))
    root = below[0] if len(below) == 1 else folder
    if glob.glob(glob.escape(root) + "/lib*/libcudart.so*"):
        raise MacgpuError(f"{source} is the CUDA toolkit for Linux, not for macOS.", _GIVE_ANOTHER)
    version = _version(source, root)
    _require_release(source, version)
    home = os.path.dirname(os.path.realpath(os.path.join(root, "version.txt")))  # /usr/local/cuda is links.
    license_file = _first_file(os.path.join(home, "EULA.txt"), os.path.join(home, "doc/EULA.txt"))
    return Toolkit(version, _libraries(source, root, version), license_file)


def _first_file(*paths: str) -> Optional[str]:
    return next((path for path in paths if os.path.isfile(path)), None)


def _version(source: str, root: str) -> str:
    stated, runtime = os.path.join(root, "version.txt"), os.path.join(root, "lib/libcudart.dylib")
    if os.path.isfile(stated):
        with open(stated, encoding="utf-8", errors="replace") as file:
            found = re.search(r"\d+\.\d+\.\d+", file.read(1 << 10))
        if found:
            return found.group()
    if os.path.isfile(runtime):
        return dotted(_read_library(source, runtime).current_version)
    raise MacgpuError(
        f"{source} is not a CUDA toolkit: it has no version.txt and no lib/libcudart.dylib.", _GIVE_ANOTHER
    )


def _require_release(source: str, version: str) -> None:
    release = RELEASES.get(major_minor(version))
    if not release or release.version != version:
        wanted = release.version if release else " or ".join(each.version for each in RELEASES.values())
        raise MacgpuError(
            f"{source} is CUDA {version}, but cudatoolkit-mac takes only CUDA {wanted}.",
            f"Download CUDA {wanted} from NVIDIA's toolkit archive, and pass its disk image with --toolkit "
            "(MACGPU_TOOLKIT=PATH for plain conda-build).",
        )


def _read_library(source: str, path: str) -> Image:
    shown = f"{os.path.basename(path)} in {source}"
    try:
        image = read_image(path)
    except MacgpuError:
        raise MacgpuError(f"{shown} is cut short or damaged.", _REINSTALL) from None
    if image is None or image.install_name is None:
        raise MacgpuError(f"{shown} is not an x86_64 macOS library.", _REINSTALL)
    return image


def _find_library(root: str, name: str) -> Optional[str]:
    names = [name, unversioned(name)] if name.startswith(_OPENED) else [name]
    return _first_file(*(os.path.join(root, folder, each) for each in names for folder in _LIBRARY_FOLDERS))


def _is_in_toolkit(root: str, name: str) -> bool:
    """The driver's library and cuDNN may lie in a toolkit's folder, but are not part of the toolkit."""
    if name.startswith(("libcuda.", "libcudnn.")):
        return False
    return cuda_toolkit.is_cuda_library(name) or _find_library(root, name) is not None


def _libraries(source: str, root: str, version: str) -> Dict[str, str]:
    """The libraries that the frameworks load, and the toolkit's other libraries that those load."""
    wanted = cuda_toolkit.runtime_libraries(version)
    found = {}
    for name in wanted:
        path = _find_library(root, name)
        if path is None:
            continue
        image = _read_library(source, path)
        if image.install_name != "@rpath/" + name and not name.startswith(_OPENED):
            raise MacgpuError(
                f"{name} in {source} calls itself {image.install_name}, so it is not the unchanged library "
                f"of CUDA {version}.",
                _REINSTALL,
            )
        found[name] = path
        for needed in (need[len("@rpath/") :] for need in image.needs if need.startswith("@rpath/")):
            if needed not in wanted and "/" not in needed and _is_in_toolkit(root, needed):
                wanted.append(needed)
    missing = [name for name in wanted if name not in found]
    if missing:
        raise MacgpuError(f"{source} is CUDA {version}, but it lacks {', '.join(missing)}.", _REINSTALL)
    return found
