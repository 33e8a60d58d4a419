"""What the readers of zip and tar files share: limits, safe names and errors. Nothing is written to disk."""

import errno
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from macgpu.errors import MacgpuError

MAX_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_RATIO = 20  # Real packages shrink less than tenfold.
# What takes a few seconds to unpack is allowed, however small the archive. bzip2 is the slowest.
BYTES_AT_ANY_RATIO = 4 * 2**30
BZIP2_BYTES_AT_ANY_RATIO = 2**30
MAX_PATH_LENGTH = 1024  # PATH_MAX of macOS.


class ArchiveError(MacgpuError):
    """An archive that cannot be used. `code` names the kind of fault, for the audit's finding."""

    code = "damaged-archive"
    verdict = "is damaged"
    remedy = "Download, copy or build it again."

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} {self.verdict}: {reason}.", self.remedy)


class UnsafeArchiveError(ArchiveError):
    code = "unsafe-archive"
    verdict = "is not safe to unpack"
    remedy = "Do not install it. Get it again from a source that you trust."


class OversizedArchiveError(ArchiveError):
    code = "archive-too-large"
    verdict = "is past macgpu's limits"
    remedy = "Split the package, or leave out what it does not need."


@contextmanager
def reporting_damage(path: Path, also: type[Exception] = zipfile.BadZipFile) -> Iterator[None]:
    """Turn the many ways in which the standard library rejects a bad archive into ArchiveError."""
    try:
        yield
    except EOFError:
        raise ArchiveError(path, "it is cut short") from None
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, also) as error:
        raise ArchiveError(path, str(error).rstrip(".")) from None
    except (struct.error, UnicodeDecodeError, NotImplementedError, OverflowError):
        raise ArchiveError(path, "one of its headers is corrupt") from None
    except OSError as error:
        # bz2 raises OSError with no number, and a corrupt zip offset makes a seek fail.
        if error.errno not in (None, errno.EINVAL):
            raise
        raise ArchiveError(path, "its compressed data is corrupt") from None


def _max_unpacked_bytes(archive: Path) -> int:
    """The size rule, which stops a decompression bomb."""
    if not archive.is_file():
        return MAX_UNPACKED_BYTES  # A package that is already unpacked.
    least = BZIP2_BYTES_AT_ANY_RATIO if archive.name.lower().endswith(".bz2") else BYTES_AT_ANY_RATIO
    return min(max(MAX_RATIO * archive.stat().st_size, least), MAX_UNPACKED_BYTES)


class Inventory:
    """The members of one archive so far. It refuses the first that is unsafe or past a limit."""

    def __init__(self, archive: Path) -> None:
        self.archive = archive
        self._count = 0
        self._unpacked_bytes = 0
        self._max_bytes = _max_unpacked_bytes(archive)
        self._files: set[str] = set()
        self._links: set[str] = set()  # With their case folded, as a Mac's disk compares names.

    def count(self, members: int, size: int) -> None:
        self._count += members
        self._unpacked_bytes += size
        if self._count > MAX_MEMBERS:
            raise OversizedArchiveError(self.archive, f"it has more than {MAX_MEMBERS:,} members")
        if self._unpacked_bytes > self._max_bytes:
            reason = f"it unpacks to more than {self._max_bytes / 2**30:.3g} GiB, the most for its size"
            raise OversizedArchiveError(self.archive, reason)

    def normalise(self, name: str) -> str:
        if len(name) > MAX_PATH_LENGTH:
            raise ArchiveError(self.archive, f"the name {name[:60]}... is longer than macOS allows")
        parts = name.split("/")
        if name.startswith("/") or ".." in parts:
            raise UnsafeArchiveError(self.archive, f"{name} would land outside its folder")
        return "/".join(part for part in parts if part not in ("", "."))

    def admit(self, name: str, size: int, *, is_folder: bool) -> str:
        """Count a member, and return its normalised path."""
        self.count(1, size)
        path = self.normalise(name)
        if not is_folder:
            if not path:
                raise ArchiveError(self.archive, "it holds a file with no name")
            if path in self._files:
                raise ArchiveError(self.archive, f"it holds {path} twice")
            self._files.add(path)
        return path

    def note_link(self, path: str) -> None:
        self._links.add(path.casefold())

    def close(self) -> None:
        """Refuse a member beneath a link, which an unpacker would write to wherever the link leads."""
        for folder in {path.rpartition("/")[0] for path in self._files}:
            while folder:
                if folder in self._files or folder.casefold() in self._links:
                    raise UnsafeArchiveError(
                        self.archive, f"it has members beneath the link or file {folder}"
                    )
                folder = folder.rpartition("/")[0]
