"""Find cuDNN's files in an archive or a folder, and judge them by their content."""

import bz2
import fnmatch
import gzip
import hashlib
import lzma
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from typing import Any, Callable, Dict, Iterable, List, NamedTuple, Optional, Tuple

from load_commands import read_image
from macgpu_error import MacgpuError

GET_ARCHIVE = 'Download "cuDNN Library for OSX" (cudnn-*-osx-x64-*.tgz) from NVIDIA\'s cuDNN archive.'
_GIVE_ANOTHER = "Give NVIDIA's .tgz or .tar, or the folder that holds cuDNN's include and lib."

# NVIDIA's macOS archives hold five files, and well under half of this.
MOST_BYTES = 4 << 30
MOST_MEMBERS = 10000

_HEADER, _LIBRARY, _LICENSE = "cudnn.h", "libcudnn*.dylib", "NVIDIA_SLA*"
_OTHER_SYSTEMS = {"libcudnn*.so*": "Linux", "cudnn*.dll": "Windows"}
_SEARCHED = ("", "include", "lib", "lib64", "bin")
_DECOMPRESSORS: Dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


class Cudnn(NamedTuple):
    version: Tuple[int, int, int]
    header: str
    library: str
    license: Optional[str]


def dotted(version: Iterable[int]) -> str:
    return ".".join(map(str, version))


def sha256_of(*paths: str) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with open(path, "rb") as file:
            while True:
                block = file.read(1 << 20)
                if not block:
                    break
                digest.update(block)
    return digest.hexdigest()


def find_cudnn(source: str, scratch: str) -> Cudnn:
    """The cuDNN in a folder or an archive. An archive's files are put in the empty folder `scratch`."""
    if os.path.isdir(source):
        return _judge(source, _list_folder(source))
    if not os.path.isfile(source):
        raise MacgpuError(f"{source}: there is no such file or folder.", GET_ARCHIVE)
    return _judge(source, _unpack(source, scratch))


def _named(paths: Iterable[str], glob: str) -> List[str]:
    return [path for path in paths if fnmatch.fnmatchcase(os.path.basename(path), glob)]


def _refuse_other_systems(source: str, paths: List[str]) -> None:
    for glob, system in _OTHER_SYSTEMS.items():
        if _named(paths, glob):
            raise MacgpuError(f"{source} is cuDNN for {system}, not for macOS.", GET_ARCHIVE)


def _list_folder(source: str) -> List[str]:
    """The files of an install such as /usr/local/cuda, or of the folder that an archive was unpacked in."""
    folders = [os.path.join(source, top, name) for top in ("", "cuda") for name in _SEARCHED]
    paths = [
        os.path.join(folder, name)
        for folder in folders
        if os.path.isdir(folder)
        for name in sorted(os.listdir(folder))
    ]
    for glob in (_HEADER, _LIBRARY):
        links = _named(paths, glob)
        if links and not any(map(os.path.exists, links)):
            raise MacgpuError(
                f"{links[0]} is a link to {os.readlink(links[0])}, which does not exist.",
                "Install cuDNN there again, or give NVIDIA's archive.",
            )
    return [path for path in paths if os.path.isfile(path)]


def is_web_page(start: bytes) -> bool:
    """Whether a file's first bytes are those of a saved page, in HTML or as Safari's web archive."""
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"bplist"))


def _refuse_other_files(source: str, start: bytes) -> None:
    if not start:
        raise MacgpuError(f"{source} is empty: the download did not finish.", GET_ARCHIVE)
    if is_web_page(start):
        raise MacgpuError(
            f"{source} is a web page, probably NVIDIA's login page, and not an archive.",
            "Log in with a browser. " + GET_ARCHIVE,
        )
    if start.startswith((b"!<arch>\ndebian", b"\xed\xab\xee\xdb")):
        raise MacgpuError(f"{source} is a package for Linux, not cuDNN for macOS.", GET_ARCHIVE)
    if start.startswith(b"PK"):
        try:
            with zipfile.ZipFile(source) as archive:
                _refuse_other_systems(source, archive.namelist())
        except zipfile.BadZipFile:
            raise _damaged(source) from None
        raise MacgpuError(f"{source} is a zip file, not NVIDIA's archive.", "Unzip it, and give the folder.")
    if not start.startswith(tuple(_DECOMPRESSORS)) and start[257:262] != b"ustar":
        raise MacgpuError(f"{source} is not a cuDNN archive.", _GIVE_ANOTHER)


def _damaged(source: str) -> MacgpuError:
    return MacgpuError(f"{source} is cut short or damaged.", "Download it again, and let it finish.")


def _unpack(source: str, scratch: str) -> List[str]:
    with open(source, "rb") as file:
        start = file.read(tarfile.BLOCKSIZE)
    _refuse_other_files(source, start)
    decompressor = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
    # tarfile takes a cut between two files for the end of the archive.
    if not decompressor and os.path.getsize(source) % tarfile.BLOCKSIZE:
        raise _damaged(source)
    try:
        with (decompressor or open)(source, "rb") as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            paths = _extract_wanted(source, tar, scratch)
            stream.read(1 << 20)  # Past the padding, to gzip's own checksum.
            return paths
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError):
        raise _damaged(source) from None
    except OSError as error:
        if error.errno:  # The disk's fault. gzip and bz2 raise OSError with no number.
            raise
        raise _damaged(source) from None


def _extract_wanted(source: str, tar: tarfile.TarFile, scratch: str) -> List[str]:
    """Copy out regular files by their last name alone, so that nothing can land outside `scratch`."""
    paths = []
    total = 0
    for number, member in enumerate(tar):
        total += member.size
        if total > MOST_BYTES or number >= MOST_MEMBERS:
            raise MacgpuError(
                f"{source} holds over {MOST_BYTES >> 30} GiB or {MOST_MEMBERS} files, so it is not cuDNN.",
                GET_ARCHIVE,
            )
        _refuse_other_systems(source, [member.name])
        wanted = any(_named([member.name], glob) for glob in (_HEADER, _LIBRARY, _LICENSE))
        content = tar.extractfile(member) if wanted and member.isfile() else None
        if content:
            os.mkdir(os.path.join(scratch, str(number)))
            paths.append(os.path.join(scratch, str(number), os.path.basename(member.name)))
            with open(paths[-1], "wb") as file:
                shutil.copyfileobj(content, file, 1 << 16)
    return paths


def header_version(path: str) -> Optional[Tuple[int, int, int]]:
    """The version that a cudnn.h defines."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        defined = dict(re.findall(r"(?m)^\s*#\s*define\s+CUDNN_(\w+)\s+(\d+)\b", file.read(1 << 20)))
    if not {"MAJOR", "MINOR", "PATCHLEVEL"} <= set(defined):
        return None
    return int(defined["MAJOR"]), int(defined["MINOR"]), int(defined["PATCHLEVEL"])


def _judge(source: str, paths: List[str]) -> Cudnn:
    headers, libraries = _named(paths, _HEADER), _named(paths, _LIBRARY)
    if not libraries:
        _refuse_other_systems(source, paths)
    missing = [name for name, found in ((_HEADER, headers), ("libcudnn dylib", libraries)) if not found]
    if missing:
        fix = _GIVE_ANOTHER if os.path.isdir(source) else GET_ARCHIVE
        raise MacgpuError(f"{source} holds no {' and no '.join(missing)}.", fix)
    version = header_version(headers[0])
    if version is None:
        raise MacgpuError(f"The cudnn.h in {source} defines no cuDNN version.", GET_ARCHIVE)

    # An install may hold several major versions. The header says which one is current.
    usual = _named(libraries, f"libcudnn.{version[0]}.dylib")
    library = (usual or libraries)[-1]
    _check_library(f"{os.path.basename(library)} in {source}", library, version)
    licenses = _named(paths, _LICENSE)
    return Cudnn(version, headers[0], library, licenses[0] if licenses else None)


def _check_library(shown: str, path: str, version: Tuple[int, int, int]) -> None:
    try:
        image = read_image(path)
    except MacgpuError:
        raise MacgpuError(f"{shown} is cut short or damaged.", GET_ARCHIVE) from None
    if image is None or image.install_name is None:
        raise MacgpuError(f"{shown} is not an x86_64 macOS library.", GET_ARCHIVE)
    install_name = f"@rpath/libcudnn.{version[0]}.dylib"
    if image.install_name != install_name:
        raise MacgpuError(
            f"{shown} calls itself {image.install_name}, but its cudnn.h is from cuDNN {dotted(version)}, "
            f"whose library is {install_name}.",
            "Give NVIDIA's archive, or files that came unchanged from one archive.",
        )
    # A library that records its major version alone, or none, says nothing about the release.
    recorded = image.current_version
    if recorded[0] == version[0] and any(recorded[1:]) and recorded != version:
        raise MacgpuError(
            f"{shown} is cuDNN {dotted(recorded)}, but its cudnn.h is from {dotted(version)}.",
            "Give NVIDIA's archive, or files that came unchanged from one archive.",
        )
