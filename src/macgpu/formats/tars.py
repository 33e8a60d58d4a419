"""Stream the members of a tar file.

tarfile parses the headers. This adds what it leaves out: a corrupt header is an error and not the end, and no
header can ask for unbounded memory.
"""

import tarfile
from collections.abc import Callable, Iterator
from typing import IO, cast

from macgpu.formats.archives import Inventory, UnsafeArchiveError
from macgpu.formats.members import CHUNK, NO_CONTENT, Cursor, Member

_MAX_TAR_HEADER = 64 * 1024
_MAX_TAR_PADDING = 4 * 2**20


class _TarSource:
    """As much of a seekable file as tarfile needs to read headers from a decompressor."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._position = 0
        self.last_header = b""

    def take(self, count: int) -> bytes:
        data = self._read(count)
        self._position += len(data)
        return data

    def read(self, count: int) -> bytes:
        if not 0 <= count <= _MAX_TAR_HEADER:
            raise tarfile.ReadError("a tar header is too long")
        self.last_header = self.take(count)
        return self.last_header

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        self.read(position - self._position)

    def check_end(self) -> None:
        """tarfile takes a corrupt header for the end. A true end is zeros, up to the end of the stream."""
        end = self._position + _MAX_TAR_PADDING
        padding = self.last_header
        while padding:
            if padding.count(0) < len(padding) or self._position > end:
                raise tarfile.ReadError("a tar header is corrupt")
            padding = self.take(CHUNK)


def _tar_headers(source: _TarSource) -> Iterator[tarfile.TarInfo]:
    try:
        archive = tarfile.TarFile(fileobj=cast(IO[bytes], source), encoding="utf-8")
        # An empty tar leaves the offset at 0, and Python 3.10 would then try to seek before the start.
        while archive.offset and (header := archive.next()) is not None:
            archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header.
            yield header
    except (ValueError, IndexError, RecursionError):
        raise tarfile.ReadError("a tar header is corrupt") from None
    source.check_end()


def tar_members(read: Callable[[int], bytes], inventory: Inventory) -> Iterator[Member]:
    """Every file and link of a tar stream, which is read to its very end."""
    source = _TarSource(read)
    for header in _tar_headers(source):
        if header.size < 0:
            raise tarfile.ReadError("a tar header is corrupt")
        extended_headers = header.offset_data - header.offset - tarfile.BLOCKSIZE
        path = inventory.admit(header.name, header.size + extended_headers, is_folder=header.isdir())
        if header.issym():
            inventory.note_link(path)
            yield Member(path, "symlink", NO_CONTENT, header.linkname)
        elif header.islnk():
            yield Member(path, "hardlink", NO_CONTENT, inventory.normalise(header.linkname))
        elif header.isreg() and not header.issparse():
            content = Cursor(source.take, header.size)
            yield Member(path, "file", content)
            content.skip_to(content.size)
        elif not header.isdir():
            raise UnsafeArchiveError(inventory.archive, f"{path} is a device, a pipe or a sparse file")
