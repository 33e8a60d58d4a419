"""Judge a copy of cuDNN, or repackage it into a conda prefix with its bytes unchanged.

`inspect PATH` prints JSON: the version, a sha256 of the library and the header (the same for an archive
and for its unpacked folder), the CUDA version if the archive is a known one, and warnings.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from typing import Any, Dict, List, Optional, Tuple

import cudnn_releases
from cudnn_files import Cudnn, dotted, find_cudnn, sha256_of
from entry_point import run
from folder_settings import path_setting
from macgpu_error import MacgpuError
from versions import has_prefix


def _provenance(source: str) -> Tuple[Optional[str], List[str]]:
    """The CUDA version that an archive's checksum proves, and a warning if it proves nothing."""
    if os.path.isdir(source):
        return None, []
    release = cudnn_releases.release_with(sha256_of(source))
    if release:
        return release.cuda, []
    return None, [
        f"The checksum of {os.path.basename(source)} is not one on record, so only its content was checked. "
        "That is normal for the .tar that Safari leaves."
    ]


def _named_for(source: str) -> Optional[str]:
    """The CUDA version in NVIDIA's name for the archive. Its content does not say."""
    named = re.match(r"cudnn-(\d+\.\d+)-", os.path.basename(source), re.IGNORECASE)
    return named.group(1) if named else None


def inspect(source: str) -> Dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        found = find_cudnn(source, scratch)
        sha256 = sha256_of(found.library, found.header)
    cuda, warnings = _provenance(source)
    provenance = {"cuda": cuda, "named_for": _named_for(source), "warnings": warnings}
    return {"version": dotted(found.version), "sha256": sha256, **provenance}


def _check_stack(source: str, found: Cudnn, cuda: str, series: str) -> None:
    fix = f'Download cuDNN {series} for CUDA {cuda}, "Library for OSX", from NVIDIA\'s cuDNN archive.'
    if not has_prefix(dotted(found.version), series):
        raise MacgpuError(f"{source} is cuDNN {dotted(found.version)}, but CUDA {cuda} needs {series}.", fix)
    made_for, warnings = _provenance(source)
    if made_for not in (None, cuda):
        raise MacgpuError(f"{source} is cuDNN for CUDA {made_for}, not for CUDA {cuda}.", fix)
    named_for = _named_for(source)
    if made_for is None and named_for not in (None, cuda):
        warnings.append(f"Its name says that it is for CUDA {named_for}, not for CUDA {cuda}.")
    for warning in warnings:
        print("warning: " + warning, file=sys.stderr)


def _copy(source: str, target: str, mode: int) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    shutil.copyfile(source, target)
    os.chmod(target, mode)


def _chosen_source(cuda: str, series: str, scratch: str) -> str:
    given = path_setting("MACGPU_CUDNN")
    if given:
        return given
    if os.environ.get("MACGPU_ACCEPT_NVIDIA_LICENSE") != "1":
        raise MacgpuError(
            "No cuDNN was given.",
            "Set MACGPU_CUDNN=PATH, or MACGPU_ACCEPT_NVIDIA_LICENSE=1 to download it from NVIDIA.",
        )
    release = cudnn_releases.newest_release(cuda, series)
    return cudnn_releases.download(release, scratch, os.environ.get("MACGPU_CUDNN_MIRROR"))


def package(prefix: str, cuda: str, series: str, license_file: str) -> None:
    """Install the cuDNN that the environment names. The static library is left out: nothing links it."""
    with tempfile.TemporaryDirectory() as scratch:
        source = _chosen_source(cuda, series, scratch)
        found = find_cudnn(source, scratch)
        _check_stack(source, found, cuda, series)
        name = f"libcudnn.{found.version[0]}.dylib"
        _copy(found.header, os.path.join(prefix, "include", "cudnn.h"), 0o644)
        _copy(found.library, os.path.join(prefix, "lib", name), 0o755)
        os.symlink(name, os.path.join(prefix, "lib", "libcudnn.dylib"))
        if found.license:
            _copy(found.license, os.path.abspath(license_file), 0o644)
    print(f"Packaged cuDNN {dotted(found.version)} for CUDA {cuda}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command")
    commands.required = True
    commands.add_parser("inspect").add_argument("path")
    packaging = commands.add_parser("package")
    packaging.add_argument("--prefix", required=True)
    packaging.add_argument("--cuda", required=True, metavar="VERSION")
    packaging.add_argument("--cudnn", required=True, metavar="VERSION", help="7.5 takes 7.5.0 and 7.5.1")
    packaging.add_argument("--license-file", required=True, help="where to put NVIDIA's licence, if found")
    arguments = parser.parse_args()
    if arguments.command == "inspect":
        print(json.dumps(inspect(os.path.expanduser(arguments.path))))
    else:
        package(arguments.prefix, arguments.cuda, arguments.cudnn, arguments.license_file)


if __name__ == "__main__":
    run(main)
