"""Remove the outputs that kill -9 or a power cut left half written, which make would take for finished ones.

Whole files must stay: a relinked protoc would generate its headers again, and most files include them.
"""

import os
import struct
from typing import BinaryIO, List

from load_commands import read_image
from macgpu_error import MacgpuError

_ARCHIVE_MAGIC = b"!<arch>\n"
_MEMBER_HEADER = 60
_LONG_NAME = b"#1/"  # Apple's tools write the name's length after this, and the name before the content.


def _indexed_members(file: BinaryIO) -> List[int]:
    """The offsets that the table of contents of an archive in Apple's format names. ld needs that table."""
    file.seek(len(_ARCHIVE_MAGIC))
    header = file.read(_MEMBER_HEADER)
    if not header.startswith(_LONG_NAME):
        return []
    if not file.read(int(header[len(_LONG_NAME) : 16])).startswith(b"__.SYMDEF"):
        raise ValueError("the table is written last")
    (size,) = struct.unpack("<I", file.read(4))
    return [offset for _, offset in struct.iter_unpack("<II", file.read(size))]


def _is_whole_archive(path: str) -> bool:
    length, offset = os.path.getsize(path), len(_ARCHIVE_MAGIC)
    with open(path, "rb") as file:
        if file.read(offset) != _ARCHIVE_MAGIC or length == offset:
            return False
        while offset < length:
            file.seek(offset)
            _, size, ending = struct.unpack("48s10s2s", file.read(_MEMBER_HEADER))
            if ending != b"`\n" or int(size) < 0:
                return False
            offset += _MEMBER_HEADER + int(size) + int(size) % 2
        return offset == length and all(member < length for member in _indexed_members(file))


def _is_whole(path: str) -> bool:
    try:
        if path.endswith(".a"):
            return _is_whole_archive(path)
        if path.endswith((".o", ".dylib", ".so")):
            return read_image(path) is not None
        if os.path.basename(os.path.dirname(path)) == "bin":  # A program that the build runs, or a script.
            return read_image(path) is not None or os.path.getsize(path) > 0
    except (MacgpuError, ValueError, struct.error):
        return False
    return True


def remove_cut_files(folder: str) -> None:
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            if not (os.path.islink(path) or _is_whole(path)):
                os.remove(path)
