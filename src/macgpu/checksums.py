"""Hash files in constant memory."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_CHUNK = 256 * 1024


@dataclass(frozen=True)
class Checksums:
    """The figures of a file that its record in repodata.json holds."""

    size: int
    md5: str
    sha256: str


def checksums(path: Path, copy: BinaryIO | None = None) -> Checksums:
    """Read a file once. The sums are those of the very bytes that went to `copy`."""
    size, md5, sha256 = 0, hashlib.md5(usedforsecurity=False), hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            md5.update(chunk)
            sha256.update(chunk)
            if copy:
                copy.write(chunk)
    return Checksums(size, md5.hexdigest(), sha256.hexdigest())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    sha256 = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(_CHUNK):
            sha256.update(chunk)
    return sha256.hexdigest()


def has_digest(path: Path, sha256: str) -> bool:
    """False also if there is no such file, or it is a pipe or the like."""
    return path.is_file() and file_digest(path) == sha256
