"""Read .conda and .tar.bz2 packages: the metadata alone, or everything in one pass that proves it whole."""

import bz2
import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from macgpu.formats.archives import ArchiveError, Inventory, OversizedArchiveError, reporting_damage
from macgpu.formats.conda_manifest import PackageInfo, parse_info
from macgpu.formats.members import CHUNK, Cursor, Member, Visitor
from macgpu.formats.tars import tar_members
from macgpu.formats.zips import check_headers, open_zip
from macgpu.formats.zstd import zstd

__all__ = [
    "MAX_INFO_BYTES",
    "SUFFIXES",
    "InfoFolder",
    "PackageInfo",
    "read_file_names",
    "read_index",
    "read_info",
    "read_package",
]

SUFFIXES = (".conda", ".tar.bz2")
MAX_INFO_BYTES = 64 * 2**20

_FORMAT_VERSION = 2
_MANIFESTS = ("index.json", "about.json", "paths.json", "files", "has_prefix")
_MAX_OTHER_INFO_FILE = 256 * 1024


def read_info(path: Path) -> PackageInfo:
    """The metadata of a package. A .conda's payload is not read; a .tar.bz2 has no way round it.

    Raises ArchiveError, a MacgpuError, if what is read is damaged.
    """
    info = InfoFolder(path)
    with reporting_damage(path, zstd.ZstdError), closing(_members(path, payload=False)) as members:
        for member in members:
            if member.path.startswith("info/"):
                info.keep(member)
    return info.parse()


def read_index(path: Path) -> dict[str, Any]:
    """info/index.json alone. Reading stops there, which in a .tar.bz2 is usually near the start."""
    info = InfoFolder(path)
    with reporting_damage(path, zstd.ZstdError), closing(_members(path, payload=False)) as members:
        for member in members:
            if member.path == "info/index.json":
                info.keep(member)
                break
    return info.parse().index


def read_file_names(path: Path) -> list[str]:
    """The files and links that a package installs. Its payload is read only if it has no list of them."""
    if (listed := read_info(path).paths) is not None:
        return list(listed)
    with reporting_damage(path, zstd.ZstdError), closing(_members(path, payload=True)) as members:
        return [member.path for member in members if not member.path.startswith("info/")]


def read_package(path: Path, visit: Visitor = lambda member: None) -> PackageInfo:
    """Show each member to `visit`, info/ included, and return the metadata.

    Raises ArchiveError unless every checksum and stream is whole, and the payload is exactly what
    info/paths.json lists.
    """
    info = InfoFolder(path)
    found: dict[str, _Found] = {}
    with reporting_damage(path, zstd.ZstdError), closing(_members(path, payload=True)) as members:
        for member in members:
            if member.path.startswith("info/"):
                visit(info.keep(member))
            else:
                if "index.json" in info.files and "paths.json" in info.files:
                    _check_header(path, info.parse(), member)
                found[member.path] = _visit_and_measure(path, member, visit, found)
    package = info.parse()
    _compare(path, package, found)
    return package


def _members(path: Path, *, payload: bool) -> Generator[Member, None, None]:
    inventory = Inventory(path)
    with closing(_tar_streams(path, payload=payload)) as streams:
        for read in streams:
            yield from tar_members(read, inventory)
    inventory.close()


def _tar_streams(path: Path, *, payload: bool) -> Generator[Callable[[int], bytes], None, None]:
    """The `read` of each tar file in a package."""
    if path.name.lower().endswith(".tar.bz2"):
        with bz2.open(path) as whole:
            yield whole.read
    elif path.name.lower().endswith(".conda"):
        with open_zip(path) as archive:
            check_headers(path, archive)
            _check_format_version(path, archive)
            info, pkg = (_component(path, archive, prefix) for prefix in ("info-", "pkg-"))
            for entry in (info, pkg) if payload else (info,):
                with archive.open(entry) as packed, zstd.ZstdFile(packed) as stream:
                    yield stream.read
    else:
        raise ArchiveError(path, "the name of a conda package ends in .conda or .tar.bz2")


def _component(path: Path, archive: zipfile.ZipFile, prefix: str) -> zipfile.ZipInfo:
    entries = [entry for entry in archive.infolist() if entry.filename.startswith(prefix)]
    if len(entries) != 1 or not entries[0].filename.endswith(".tar.zst"):
        raise ArchiveError(path, f"it does not hold exactly one {prefix}*.tar.zst")
    return entries[0]


def _check_format_version(path: Path, archive: zipfile.ZipFile) -> None:
    if "metadata.json" not in archive.namelist():
        return  # Clients install such a file all the same.
    with archive.open("metadata.json") as stream:
        text = stream.read(CHUNK)
    try:
        version = json.loads(text)["conda_pkg_format_version"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ArchiveError(path, "its metadata.json gives no format version") from None
    if version != _FORMAT_VERSION:
        raise ArchiveError(path, f"its format version is {version!r}, and macgpu reads {_FORMAT_VERSION}")


class InfoFolder:
    """Collects the files of info/ as they pass."""

    def __init__(self, package: Path) -> None:
        self._package = package
        self._size = 0
        self._parsed: PackageInfo | None = None
        self.files: dict[str, bytes] = {}

    def parse(self) -> PackageInfo:
        self._parsed = self._parsed or parse_info(self._package, self.files)
        return self._parsed

    def keep(self, member: Member) -> Member:
        """Return the member with its content still unread."""
        name, size = member.path.removeprefix("info/"), member.content.size
        self._size += size
        if self._size > MAX_INFO_BYTES:
            reason = f"its info folder holds more than {MAX_INFO_BYTES // 2**20} MiB"
            raise OversizedArchiveError(self._package, reason)
        if member.kind != "file" or (size > _MAX_OTHER_INFO_FILE and name not in _MANIFESTS):
            return member
        self.files[name] = member.content.read(size)
        if name in _MANIFESTS:
            self._parsed = None
        return replace(member, content=Cursor(io.BytesIO(self.files[name]).read, size))


def _check_header(path: Path, package: PackageInfo, member: Member) -> None:
    """Where the list comes first, as it usually does, a stray or swollen file need not be unpacked."""
    entry = (package.paths or {}).get(member.path)
    if entry is None:
        raise ArchiveError(path, f"{member.path} is in the package but not in info/paths.json")
    if member.kind == "file" and entry.size not in (None, member.content.size):
        raise ArchiveError(path, f"{member.path} is not the file that info/paths.json describes")


@dataclass(frozen=True, slots=True)
class _Found:
    is_link: bool
    size: int = 0
    sha256: str = ""


def _visit_and_measure(path: Path, member: Member, visit: Visitor, earlier: dict[str, _Found]) -> _Found:
    if member.kind == "hardlink" and member.target not in earlier:
        raise ArchiveError(path, f"{member.path} is a hard link to {member.target}, which it does not hold")
    if member.kind != "file":
        visit(member)
        return _Found(is_link=True) if member.kind == "symlink" else earlier[member.target]

    digest = hashlib.sha256()

    def read(count: int) -> bytes:
        data = member.content.read(count)
        digest.update(data)
        return data

    content = Cursor(read, member.content.size)
    visit(replace(member, content=content))
    content.skip_to(content.size)
    return _Found(False, content.size, digest.hexdigest())


def _compare(path: Path, package: PackageInfo, found: dict[str, _Found]) -> None:
    if package.paths is None:
        return
    listed = {name: entry for name, entry in package.paths.items() if not name.startswith("info/")}
    altered = [
        name
        for name, entry in listed.items()
        if (actual := found.get(name))
        and (
            entry.is_link not in (None, actual.is_link)
            or (
                not actual.is_link
                and (entry.size not in (None, actual.size) or entry.sha256 not in (None, actual.sha256))
            )
        )
    ]
    manifest = "info/paths.json" if "paths.json" in package.files else "info/files"
    for names, fault in (
        (listed.keys() - found.keys(), f"is in {manifest} but not in the package"),
        (found.keys() - listed.keys(), f"is in the package but not in {manifest}"),
        (altered, f"is not the file that {manifest} describes"),
    ):
        if names:
            others = f" (and {len(names) - 1} more)" if len(names) > 1 else ""
            raise ArchiveError(path, f"{min(names)} {fault}{others}")
