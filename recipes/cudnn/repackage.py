"""Judge a copy of cuDNN, or repackage it into a conda prefix with its bytes unchanged.

`inspect PATH` prints JSON: the version, a sha256 of the library and the header (the same for an archive
and for its unpacked folder), that of the library alone, the CUDA version that it was made for, and warnings.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from typing import Any, Dict, List, Optional, Tuple

import cudnn_releases
from cuda_toolkit import SHARED_ROOT, toolkit_root
from cudnn_files import Cudnn, dotted, find_cudnn, header_version, sha256_of
from cudnn_toolkit import toolkit_of
from entry_point import run
from folder_settings import path_setting
from macgpu_error import MacgpuError
from nvidia_files import copy_unchanged, is_license_accepted
from versions import has_prefix


def _provenance(source: str, found: Cudnn) -> Tuple[Optional[str], List[str]]:
    """The CUDA version that a copy was made for, and warnings. The strongest evidence decides."""
    name, warnings = os.path.basename(source), []
    if os.path.isfile(source):
        release = cudnn_releases.release_with(sha256_of(source))
        if release:
            return release.cuda, []
        warnings.append(
            f"The checksum of {name} is not one on record, so only its content was checked. "
            "That is normal for the .tar that Safari leaves."
        )
    named = re.match(r"cudnn-(\d+\.\d+)-(?:osx|linux|windows)", name, re.IGNORECASE)
    cuda = toolkit_of(found.library) or (named.group(1) if named else None)
    if cuda is None:
        warnings.append(f"The library in {name} does not say which CUDA toolkit it was made for.")
    return cuda, warnings


def inspect(source: str) -> Dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        found = find_cudnn(source, scratch)
        cuda, warnings = _provenance(source, found)
        return {
            "version": dotted(found.version),
            "sha256": sha256_of(found.library, found.header),
            "files": [sha256_of(found.library)],
            "cuda": cuda,
            "warnings": warnings,
        }


def _check_stack(source: str, found: Cudnn, cuda: str, series: str) -> None:
    fix = f'Download cuDNN {series} for CUDA {cuda}, "Library for OSX", from NVIDIA\'s cuDNN archive.'
    if not has_prefix(dotted(found.version), series):
        raise MacgpuError(f"{source} is cuDNN {dotted(found.version)}, but CUDA {cuda} needs {series}.", fix)
    made_for, warnings = _provenance(source, found)
    if made_for not in (None, cuda):
        raise MacgpuError(f"{source} is cuDNN for CUDA {made_for}, not for CUDA {cuda}.", fix)
    for warning in warnings:
        print("warning: " + warning, file=sys.stderr)


def _installed(cuda: str, series: str) -> Optional[str]:
    """The folder of a cuDNN that was installed by hand, and by preference one of this series."""
    versions = {
        root: dotted(header_version(root + "/include/cudnn.h") or ())
        for root in (toolkit_root(cuda), SHARED_ROOT)
        if os.path.isfile(root + "/include/cudnn.h")
        and os.path.isfile(f"{root}/lib/libcudnn.{series.split('.')[0]}.dylib")
    }
    return max(versions, key=lambda root: has_prefix(versions[root], series), default=None)


def _chosen_source(cuda: str, series: str, scratch: str) -> str:
    given = path_setting("MACGPU_CUDNN")
    if given:
        return given
    if is_license_accepted():
        return cudnn_releases.download_archive(cudnn_releases.newest_release(cuda, series), scratch)
    installed = _installed(cuda, series)
    if installed:
        return installed
    raise MacgpuError(
        f"No cuDNN was given, and no cudnn.h is installed in {toolkit_root(cuda)} or {SHARED_ROOT}.",
        "Set MACGPU_CUDNN=PATH, or MACGPU_ACCEPT_NVIDIA_LICENSE=1 to download cuDNN from NVIDIA.",
    )


def package(prefix: str, cuda: str, series: str, license_file: str) -> None:
    """Install the cuDNN that the environment names. The static library is left out: nothing links it."""
    with tempfile.TemporaryDirectory() as scratch:
        source = _chosen_source(cuda, series, scratch)
        found = find_cudnn(source, scratch)
        _check_stack(source, found, cuda, series)
        name = f"libcudnn.{found.version[0]}.dylib"
        copy_unchanged(found.header, os.path.join(prefix, "include", "cudnn.h"), 0o644)
        copy_unchanged(found.library, os.path.join(prefix, "lib", name), 0o755)
        os.symlink(name, os.path.join(prefix, "lib", "libcudnn.dylib"))
        if found.license:
            copy_unchanged(found.license, os.path.abspath(license_file), 0o644)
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
    packaging.add_argument("--license-file", required=True, help="where to put NVIDIA's license, if found")
    arguments = parser.parse_args()
    if arguments.command == "inspect":
        print(json.dumps(inspect(os.path.expanduser(arguments.path))))
    else:
        package(arguments.prefix, arguments.cuda, arguments.cudnn, arguments.license_file)


if __name__ == "__main__":
    run(main)
