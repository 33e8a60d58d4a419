"""Read what dyld reads of a Mach-O file, from a stream, with every offset checked.

macholib cannot serve: it seeks, keeps whole sections in memory, and accepts a file whose end is cut off.
The constants and layouts are those of Apple's <mach-o/loader.h> and <mach-o/fat.h>.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from macgpu.formats.fatbin import Container, FatbinError, read_fatbin
from macgpu.formats.members import Cursor
from macgpu.formats.symbols import ENTRY, Span, SymbolError, Symbols, Tables, read_symbols

MAX_COMMAND_BYTES = 2**20

Kind = Literal["executable", "dylib", "bundle"]

_THIN = {
    b"\xcf\xfa\xed\xfe": "<",
    b"\xce\xfa\xed\xfe": "<",
    b"\xfe\xed\xfa\xcf": ">",
    b"\xfe\xed\xfa\xce": ">",
}
_FAT_64 = b"\xca\xfe\xba\xbf"
_FAT = {b"\xca\xfe\xba\xbe": struct.Struct(">IIII4x"), _FAT_64: struct.Struct(">IIQQ8x")}
_OLDEST_JAVA = 45  # A class file has the same magic, and its version where a fat file counts its slices.
_HEADER_SIZE = 32
_FIRST_PAGE = 4096  # dyld reads this much from the start of a slice, and refuses a file that has less.
_TWO_LEVEL = 0x80  # A flag of the header: each import names its library.

_KINDS: dict[int, Kind] = {2: "executable", 6: "dylib", 8: "bundle"}
_LAST_FILE_TYPE = 14
_CPUS = {7: "i386", 0x1000007: "x86_64", 12: "arm", 0x100000C: "arm64", 18: "ppc", 0x1000012: "ppc64"}
_HASWELL = 8
_PLATFORMS = {1: "macOS", 2: "iOS", 3: "tvOS", 4: "watchOS", 6: "Mac Catalyst", 7: "the iOS simulator"}

_REQUIRED = 0x80000000
_SYMTAB, _ID_DYLIB, _SEGMENT, _BUILD_VERSION, _RPATH = 0x2, 0xD, 0x19, 0x32, 0x8000001C
_DYSYMTAB, _EXPORTS_TRIE = 0xB, 0x80000033
_WEAK_DYLIB, _LAZY_DYLIB, _REEXPORT_DYLIB = 0x80000018, 0x20, 0x8000001F
_DYLIBS = {0xC, _WEAK_DYLIB, _LAZY_DYLIB, _REEXPORT_DYLIB, 0x80000023}  # Also plain and upward.
_VERSION_MIN = {0x24: 1, 0x25: 2, 0x2F: 3, 0x30: 4}  # The platform of each.
_DYLD_INFO = {0x22, 0x80000022}
_LINKEDIT_DATA = {0x1D, 0x1E, 0x26, 0x29, 0x2B, 0x2E, _EXPORTS_TRIE, 0x80000034}

_SEGMENT_COMMAND = struct.Struct("<40xQQ8xI4x")  # File offset, file size, number of sections.
_SECTION = struct.Struct("<16s16s8xQI12xI12x")  # Name, segment, size, file offset, flags.
_ZERO_FILL = {0x1, 0xC, 0x12}


class MachOError(ValueError):
    """The file starts as Mach-O, but is cut short or corrupt."""


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    @classmethod
    def unpack(cls, packed: int) -> "Version":
        return cls(packed >> 16, packed >> 8 & 0xFF, packed & 0xFF)

    def __str__(self) -> str:
        return ".".join(map(str, self if self.patch else self[:2]))


@dataclass(frozen=True)
class Dylib:
    """A library's name and versions: its own, or those that it had when another file was linked to it."""

    name: str
    current_version: Version
    compatibility_version: Version
    weak: bool = False
    reexported: bool = False


@dataclass
class MachO:
    """A file that dyld can load. All but `kind` and `architectures` describe its x86_64 slice."""

    kind: Kind
    architectures: list[str]
    identity: Dylib | None = None
    dependencies: list[Dylib] = field(default_factory=list)
    rpaths: list[str] = field(default_factory=list)
    platforms: dict[str, Version] = field(default_factory=dict)  # The oldest release of each.
    required_commands: set[int] = field(default_factory=set)  # dyld must know these, or refuse the file.
    header_size: int = 0  # With the load commands.
    has_64_bit_fat_header: bool = False
    device_code: frozenset[Container] = frozenset()
    symbols: Symbols | None = None
    unread_imports: int = 0  # How many it has, if its tables are in an order that hides `symbols`.

    @property
    def install_name(self) -> str | None:
        return self.identity.name if self.identity else None

    @property
    def min_macos(self) -> Version | None:
        return self.platforms.get("macOS")

    def imports(self, position: int) -> list[bytes]:
        return self.symbols.imports(position) if self.symbols else []


def read_macho(content: Cursor) -> MachO | None:
    """Read a program, dylib or bundle from its start. Any other file gives None, and a bad one MachOError."""
    start = content.peek(8)
    try:
        if start[:4] in _THIN:
            return _read_slice(content, content.size)
        if start[:4] in _FAT and len(start) == 8 and int.from_bytes(start[4:], "big") < _OLDEST_JAVA:
            return _read_fat(content)
    except struct.error:
        raise MachOError("its header is cut short or corrupt") from None
    except (FatbinError, SymbolError) as error:
        raise MachOError(str(error)) from None
    return None


def _architecture(cpu: int, subtype: int) -> str:
    name = _CPUS.get(cpu, f"CPU type {cpu:#x}")
    return "x86_64h" if name == "x86_64" and subtype & 0xFFFFFF == _HASWELL else name


def _read_fat(content: Cursor) -> MachO | None:
    magic, count = struct.unpack(">4sI", content.read(8))
    rows = [_FAT[magic].unpack(content.read(_FAT[magic].size)) for _ in range(count)]
    slices = {_architecture(cpu, subtype): Span(offset, size) for cpu, subtype, offset, size in rows}
    if not slices or any(span.offset < content.position for span in slices.values()):
        raise MachOError("its list of architectures is corrupt")
    _check_within(max(span.offset + span.size for span in slices.values()), content.size)

    chosen = "x86_64" if "x86_64" in slices else next(iter(slices))
    content.skip_to(slices[chosen].offset)
    if content.peek(8) == b"!<arch>\n":
        return None  # A static library.
    if content.peek(4) not in _THIN:
        raise MachOError(f"its {chosen} slice is not Mach-O")
    binary = _read_slice(content, slices[chosen].size)
    if binary:
        if binary.architectures != [chosen]:
            raise MachOError(f"its {chosen} slice holds {binary.architectures[0]} code")
        binary.architectures = list(slices)
        binary.has_64_bit_fat_header = magic == _FAT_64
    return binary


def _read_slice(content: Cursor, size: int) -> MachO | None:
    start = content.position
    header = content.read(_HEADER_SIZE)
    cpu, subtype, file_type, count, command_bytes, flags = struct.unpack(_THIN[header[:4]] + "4x6I4x", header)
    if not 1 <= file_type <= _LAST_FILE_TYPE:
        raise MachOError("its header is corrupt")
    if file_type not in _KINDS:
        return None  # An object file, debug symbols or the like.
    binary = MachO(_KINDS[file_type], [_architecture(cpu, subtype)], header_size=_HEADER_SIZE + command_bytes)
    if binary.architectures != ["x86_64"]:
        return binary
    if header[:4] != b"\xcf\xfa\xed\xfe" or command_bytes > MAX_COMMAND_BYTES:
        raise MachOError("its header is corrupt")
    _check_within(binary.header_size, size)

    fatbins: list[Span] = []
    commands = list(_split_commands(content.read(command_bytes), count))
    for number, command in commands:
        _note_command(binary, number, command)
        for span in _spans(number, command):
            _check_within(span.offset + span.size if span.size else 0, size)
        if number == _SEGMENT:
            fatbins += [span for name, span in _sections(command) if name == (b"__NV_CUDA", b"__nv_fatbin")]
    if not any(number == _SEGMENT for number, _ in commands):
        raise MachOError("it has no segments")
    if content.size - start < _FIRST_PAGE:
        raise MachOError(
            f"it is too short: dyld needs {_FIRST_PAGE:,} bytes, and it has {content.size - start:,}"
        )

    for span in sorted(fatbins):
        if start + span.offset < content.position:
            raise MachOError("its sections overlap")
        content.skip_to(start + span.offset)
        binary.device_code |= read_fatbin(content, span.size)
    if tables := _symbol_tables(dict(commands), start):
        binary.symbols = read_symbols(content, tables, len(binary.dependencies) if flags & _TWO_LEVEL else 0)
        binary.unread_imports = 0 if binary.symbols else tables.undefined.size // ENTRY.size
    return binary


def _symbol_tables(commands: dict[int, bytes], start: int) -> Tables | None:
    if _SYMTAB not in commands or _DYSYMTAB not in commands:
        return None
    entries, strings = (Span(start + offset, size) for offset, size in _spans(_SYMTAB, commands[_SYMTAB]))

    def run(at: int) -> Span:
        skipped, size = (count * ENTRY.size for count in struct.unpack_from("<II", commands[_DYSYMTAB], at))
        if size and skipped + size > entries.size:
            raise MachOError("its symbol table is corrupt")
        return Span(entries.offset + skipped, size)

    binds = trie = None
    for number in commands.keys() & {*_DYLD_INFO, _EXPORTS_TRIE}:
        *others, trie = (Span(start + offset, size) for offset, size in _spans(number, commands[number]))
        if others:
            _rebases, at_load, _weak, lazy = others
            binds = [at_load, lazy]
    return Tables(binds, trie, run(16), run(24), strings)


def _check_within(end: int, size: int) -> None:
    if end > size:
        raise MachOError(f"it is cut short: it has {size:,} bytes, and its header describes {end:,}")


def _split_commands(data: bytes, count: int) -> Iterator[tuple[int, bytes]]:
    offset = 0
    for _ in range(count):
        number, size = struct.unpack_from("<II", data, offset)
        if size < 8 or offset + size > len(data):
            raise MachOError("a load command has a corrupt size")
        yield number, data[offset : offset + size]
        offset += size
    if any(data[offset:]):
        raise MachOError("it has more load commands than its header counts")


def _note_command(binary: MachO, number: int, command: bytes) -> None:
    if number & _REQUIRED:
        binary.required_commands.add(number)
    if number in _DYLIBS or number == _ID_DYLIB:
        current, compatibility = map(Version.unpack, struct.unpack_from("<II", command, 16))
        is_weak = number in (_WEAK_DYLIB, _LAZY_DYLIB)
        dylib = Dylib(_string(command, 24), current, compatibility, is_weak, number == _REEXPORT_DYLIB)
        if number == _ID_DYLIB:
            binary.identity = dylib
        else:
            binary.dependencies.append(dylib)
    elif number == _RPATH:
        binary.rpaths.append(_string(command, 12))
    elif number in _VERSION_MIN or number == _BUILD_VERSION:
        first, second = struct.unpack_from("<II", command, 8)
        platform, version = (first, second) if number == _BUILD_VERSION else (_VERSION_MIN[number], first)
        binary.platforms[_PLATFORMS.get(platform, f"platform {platform}")] = Version.unpack(version)


def _string(command: bytes, fixed_size: int) -> str:
    (start,) = struct.unpack_from("<I", command, 8)
    end = command.find(b"\0", start)
    if start < fixed_size or end < 0:
        raise MachOError("a name lies outside its load command")
    return command[start:end].decode(errors="backslashreplace")


def _spans(number: int, command: bytes) -> list[Span]:
    """The parts of the file that a load command points to."""
    if number == _SEGMENT:
        offset, size, _ = _SEGMENT_COMMAND.unpack_from(command)
        return [Span(offset, size), *(span for _, span in _sections(command))]
    if number == _SYMTAB:
        symbols, count, strings, size = struct.unpack_from("<4I", command, 8)
        return [Span(symbols, count * ENTRY.size), Span(strings, size)]
    pairs = 5 if number in _DYLD_INFO else 1 if number in _LINKEDIT_DATA else 0
    return [Span(*struct.unpack_from("<II", command, 8 + 8 * pair)) for pair in range(pairs)]


def _sections(command: bytes) -> Iterator[tuple[tuple[bytes, bytes], Span]]:
    """The (segment, section) name and the place of each section that has bytes in the file."""
    for index in range(_SEGMENT_COMMAND.unpack_from(command)[2]):
        at = _SEGMENT_COMMAND.size + index * _SECTION.size
        name, segment, size, offset, flags = _SECTION.unpack_from(command, at)
        if size and flags & 0xFF not in _ZERO_FILL:
            yield (segment.rstrip(b"\0"), name.rstrip(b"\0")), Span(offset, size)
