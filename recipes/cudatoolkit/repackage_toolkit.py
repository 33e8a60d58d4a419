"""Judge a copy of the CUDA toolkit, or put its runtime libraries into a conda prefix, unchanged.

`inspect PATH` prints JSON: the version, the sha256 of each library that would be packaged, and warnings. An
image whose checksum is on record is not unpacked for that, and its list of libraries is empty.
"""

import argparse
import json
import os
import sys
import tempfile
from typing import Any, Dict, List, Optional

from cuda_toolkit import toolkit_root
from cudnn_files import sha256_of
from entry_point import run
from folder_settings import path_setting
from macgpu_error import MacgpuError
from nvidia_files import copy_unchanged, is_license_accepted
from toolkit_files import Toolkit, find_toolkit, unversioned
from toolkit_image import GET_IMAGE, require_image, unpack_image
from toolkit_releases import RELEASES, download_image
from versions import major_minor

# NVRTC opens this by its bare name. It is a file and not a link, because the PyTorch builds of macgpu 0.1
# delete any link of this name when they are removed or updated.
_BUILTINS = "libnvrtc-builtins.dylib"
_INSTALLED_LICENSE = "share/doc/cudatoolkit-mac/EULA.txt"


def _release_on_record(source: str) -> Optional[str]:
    """The version that an image's checksum proves."""
    if os.path.isdir(source):
        return None
    if not os.path.isfile(source):
        raise MacgpuError(f"{source}: there is no such file or folder.", GET_IMAGE)
    require_image(source)
    sha256 = sha256_of(source)
    return next((release.version for release in RELEASES.values() if release.sha256 == sha256), None)


def _warnings(source: str, on_record: Optional[str]) -> List[str]:
    if on_record or os.path.isdir(source):
        return []
    return [
        f"The checksum of {os.path.basename(source)} is not one on record, so only its content was checked."
    ]


def _open(source: str, scratch: str) -> Toolkit:
    return find_toolkit(source, source if os.path.isdir(source) else unpack_image(source, scratch))


def inspect(source: str) -> Dict[str, Any]:
    on_record = _release_on_record(source)
    if on_record:
        return {"version": on_record, "files": [], "warnings": []}
    with tempfile.TemporaryDirectory() as scratch:
        found = _open(source, scratch)
        files = sorted(map(sha256_of, found.libraries.values()))
    return {"version": found.version, "files": files, "warnings": _warnings(source, on_record)}


def _chosen_source(cuda: str, scratch: str) -> str:
    given = path_setting("MACGPU_TOOLKIT")
    if given:
        for warning in _warnings(given, _release_on_record(given)):
            print("warning: " + warning, file=sys.stderr)
        return given
    if is_license_accepted():
        return download_image(cuda, scratch)
    if os.path.isdir(toolkit_root(cuda)):
        return toolkit_root(cuda)
    raise MacgpuError(
        f"No toolkit was given, and CUDA {cuda} is not installed in {toolkit_root(cuda)}.",
        "Set MACGPU_TOOLKIT=PATH, or MACGPU_ACCEPT_NVIDIA_LICENSE=1 to download the toolkit from NVIDIA.",
    )


def package(prefix: str, cuda: str, license_file: str) -> None:
    """Everything goes into one flat lib, CUPTI included, which is the first rpath of every framework."""
    with tempfile.TemporaryDirectory() as scratch:
        source = _chosen_source(cuda, scratch)
        found = _open(source, scratch)
        if major_minor(found.version) != cuda:
            raise MacgpuError(
                f"{source} is CUDA {found.version}, but this build is for CUDA {cuda}.",
                f"Give the CUDA {cuda} toolkit, or choose another stack with -m variants/NAME.yaml.",
            )
        lib = os.path.join(prefix, "lib")
        for name, path in found.libraries.items():
            copy_unchanged(path, os.path.join(lib, name), 0o755)
            if unversioned(name) == _BUILTINS:
                copy_unchanged(path, os.path.join(lib, _BUILTINS), 0o755)
            elif unversioned(name) not in found.libraries:
                os.symlink(name, os.path.join(lib, unversioned(name)))
        if found.license:
            copy_unchanged(found.license, os.path.abspath(license_file), 0o644)
            copy_unchanged(found.license, os.path.join(prefix, _INSTALLED_LICENSE), 0o644)
    print(f"Packaged {len(found.libraries)} libraries of CUDA {found.version}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command")
    commands.required = True
    commands.add_parser("inspect").add_argument("path")
    packaging = commands.add_parser("package")
    packaging.add_argument("--prefix", required=True)
    packaging.add_argument("--cuda", required=True, metavar="VERSION")
    packaging.add_argument("--license-file", required=True, help="where to put NVIDIA's license, if found")
    arguments = parser.parse_args()
    if arguments.command == "inspect":
        print(json.dumps(inspect(os.path.expanduser(arguments.path))))
    else:
        package(arguments.prefix, arguments.cuda, arguments.license_file)


if __name__ == "__main__":
    run(main)
