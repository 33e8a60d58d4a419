"""Read the load commands of a Mach-O file's x86_64 code, without reading the rest of it."""

import os
import struct
from typing import BinaryIO, Iterator, List, NamedTuple, Optional, Tuple

from macgpu_error import MacgpuError

_THIN_64 = b"\xcf\xfa\xed\xfe"
_THIN_OTHER = (b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf")
_FAT = b"\xca\xfe\xba\xbe"
# A Java class file starts as a fat file does, but has its format version, 45 or more, for the count.
_MOST_SLICES = 30
_X86_64 = 0x01000007
_LOADABLE = (2, 6, 8)  # MH_EXECUTE, MH_DYLIB, MH_BUNDLE

_HEADER_SIZE = 32
_SEGMENT_SIZE = 72
_SECTION_SIZE = 80
_MOST_COMMAND_BYTES = 16 << 20

_LC_SYMTAB = 0x2
_LC_ID_DYLIB = 0xD
_LC_SEGMENT_64 = 0x19
_LC_RPATH = 0x8000001C
_LC_LOADS = (0xC, 0x20, 0x80000018, 0x8000001F, 0x80000023)  # plain, lazy, weak, re-exported, upward


class Image(NamedTuple):
    loadable: bool
    install_name: Optional[str]
    current_version: Tuple[int, int, int]
    needs: List[str]
    rpaths: List[str]
    segments: List[str]
    free_bytes: int  # between the last load command and the first section


def is_macho(path: str) -> bool:
    with open(path, "rb") as file:
        start = file.read(8)
    if start[:4] == _FAT:
        return 0 < int.from_bytes(start[4:], "big") <= _MOST_SLICES
    return start[:4] == _THIN_64 or start[:4] in _THIN_OTHER


def find_machos(root: str) -> Iterator[str]:
    """The Mach-O files at or under `root`, found by content. Links are not followed."""
    if os.path.isdir(root):
        paths = sorted(os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names)
    else:
        paths = [root]
    return (path for path in paths if not os.path.islink(path) and is_macho(path))


def read_image(path: str) -> Optional[Image]:
    """The x86_64 image in a file, or None if it holds none. A cut or damaged file is an error."""
    if not is_macho(path):
        return None
    with open(path, "rb") as file:
        try:
            place = _find_slice(file)
            return _read_slice(file, *place) if place else None
        except (struct.error, ValueError):
            raise MacgpuError(f"{path} is a Mach-O file that is cut short or damaged.") from None


def _find_slice(file: BinaryIO) -> Optional[Tuple[int, int]]:
    length = os.fstat(file.fileno()).st_size
    magic = file.read(4)
    if magic != _FAT:
        return (0, length) if magic == _THIN_64 and struct.unpack("<I", file.read(4))[0] == _X86_64 else None
    for _ in range(int.from_bytes(file.read(4), "big")):
        cpu, _, offset, size, _ = struct.unpack(">5I", file.read(20))
        if offset + size > length:
            raise ValueError("a slice ends after the file")
        if cpu == _X86_64:
            return offset, size
    return None


def _commands(block: bytes, count: int) -> Iterator[Tuple[int, bytes]]:
    offset = 0
    for _ in range(count):
        kind, size = struct.unpack_from("<II", block, offset)
        if size < 8 or offset + size > len(block):
            raise ValueError("a load command ends after the header")
        yield kind, block[offset : offset + size]
        offset += size


def _text(command: bytes) -> str:
    (start,) = struct.unpack_from("<I", command, 8)
    return os.fsdecode(command[start : command.index(b"\0", start)])


def _content_offsets(segment: bytes, length: int) -> List[int]:
    """Where a segment and its sections start in the file, without those that take no room in it."""
    start, size, _, _, sections = struct.unpack_from("<QQIII", segment, 40)
    if start + size > length:
        raise ValueError("a segment ends after the file")
    places = [(size, start)] + [
        struct.unpack_from("<QI", segment, _SEGMENT_SIZE + number * _SECTION_SIZE + 40)
        for number in range(sections)
    ]
    return [offset for size, offset in places if size and offset]


def _read_slice(file: BinaryIO, start: int, length: int) -> Image:
    file.seek(start)
    magic, _, _, file_type, count, size, _, _ = struct.unpack("<4s7I", file.read(_HEADER_SIZE))
    if magic != _THIN_64 or size > min(length - _HEADER_SIZE, _MOST_COMMAND_BYTES):
        raise ValueError("not a whole header")

    install_name, version = None, 0
    needs, rpaths, segments, offsets = [], [], [], [length]
    for kind, command in _commands(file.read(size), count):
        if kind == _LC_ID_DYLIB:
            install_name, version = _text(command), struct.unpack_from("<I", command, 16)[0]
        elif kind in _LC_LOADS:
            needs.append(_text(command))
        elif kind == _LC_RPATH:
            rpaths.append(_text(command))
        elif kind == _LC_SEGMENT_64:
            segments.append(os.fsdecode(command[8:24].rstrip(b"\0")))
            offsets += _content_offsets(command, length)
        elif kind == _LC_SYMTAB and sum(struct.unpack_from("<II", command, 16)) > length:
            raise ValueError("the symbols' names, which end an object file, end after the file")
    return Image(
        loadable=file_type in _LOADABLE,
        install_name=install_name,
        current_version=(version >> 16, version >> 8 & 0xFF, version & 0xFF),
        needs=needs,
        rpaths=rpaths,
        segments=segments,
        free_bytes=min(offsets) - _HEADER_SIZE - size,
    )
