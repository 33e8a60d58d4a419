"""The symbols that a Mach-O file imports and exports, read from a stream and kept small.

Imports are the undefined entries of the symbol table, each of which names its library. Only those that dyld's
bind opcodes name are kept, since linkers also list what is only re-exported, or no longer used. Exports are
the trie that dyld searches. A file from before macOS 10.6 has neither, and its symbol table serves alone.
The layouts are those of Apple's <mach-o/nlist.h> and <mach-o/loader.h>.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from macgpu.formats.members import CHUNK, Cursor
from macgpu.formats.zstd import zstd

MAX_SYMBOLS = 500_000
MAX_NAME_BYTES = 64 * 2**20

FLAT = -1  # In place of a library's position: dyld seeks the symbol in whatever is loaded.

ENTRY = struct.Struct("<I2xH8x")  # Offset of the name, flags.
_WEAK_IMPORT = 0x40  # dyld excuses only this. A reference to a weak definition (0x80) must still be bound.
_REEXPORT = 0x8
_TOO_MANY = "it has more symbols than macgpu reads"

# Bind opcodes: the one that names a symbol, or a run of those with no number, one, or two after them.
_BIND_OPCODES = re.compile(
    rb"[\x40-\x4f]([^\0]*)"
    rb"|(?:[\0-\x1f\x30-\x3f\x50-\x5f\x90-\x9f\xb0-\xbf\xd0-\xff]"
    rb"|[\x20-\x2f\x60-\x8f\xa0-\xaf][\x80-\xff]{0,9}."
    rb"|[\xc0-\xcf](?:[\x80-\xff]{0,9}.){2}){1,1000}",
    re.DOTALL,
)


class SymbolError(ValueError):
    """The tables are corrupt, or past a limit."""


class Span(NamedTuple):
    offset: int
    size: int


class Tables(NamedTuple):
    """Where a file's tables are in the stream. `defined` and `undefined` are runs of the symbol table."""

    binds: list[Span] | None
    trie: Span | None
    defined: Span
    undefined: Span
    strings: Span


class Export(NamedTuple):
    """If it is re-exported, the position of the library that has it, and its name there."""

    position: int | None = None
    name: bytes = b""


@dataclass(frozen=True)
class Symbols:
    """Names are bytes, as dyld compares them."""

    _imports: dict[int, bytes]  # Joined with NULs.
    _exports: bytes  # Compressed: a trie, or else names joined with NULs.
    _has_trie: bool

    def imports(self, position: int) -> list[bytes]:
        """What the file cannot do without from the library at that position among its dependencies."""
        return self._imports[position].split(b"\0") if position in self._imports else []

    def exports(self, names: Iterable[bytes]) -> dict[bytes, Export]:
        """Those of `names` that the file exports. Ask for many at once, as each call unpacks the table."""
        table = zstd.decompress(self._exports)
        if not self._has_trie:
            return dict.fromkeys(set(table.split(b"\0")).intersection(names), Export())
        return {name: export for name in names if (export := _find_export(table, name))}


def read_symbols(content: Cursor, tables: Tables, libraries: int) -> Symbols | None:
    """None if the tables are not in the order that linkers give them, so that one pass cannot read them.

    `libraries` is how many an import may name: none, in a file that has a flat namespace.
    """
    trie = tables.trie or Span(0, 0)
    defined = Span(0, 0) if tables.trie else tables.defined
    binds = tables.binds or []
    if not _are_ahead(content, [*binds, trie, defined, tables.undefined, tables.strings]):
        return None
    largest = max(trie.size, sum(span.size for span in binds))
    if defined.size + tables.undefined.size > MAX_SYMBOLS * ENTRY.size or largest > MAX_NAME_BYTES:
        raise SymbolError(_TOO_MANY)
    bound = _bound_names(content, binds)
    packed = _compress(content, trie)
    exported = [offset for offset, _ in _entries(content, defined)]
    undefined = _entries(content, tables.undefined)
    needed = [(offset, flags) for offset, flags in undefined if not flags & _WEAK_IMPORT]
    names = _names(content, tables.strings, [*exported, *(offset for offset, _ in needed)])

    imports = defaultdict(list)
    for offset, flags in needed:
        ordinal = flags >> 8  # It counts from 1. The others mean this file, the program, or any.
        if tables.binds is None or names[offset] in bound:
            imports[ordinal - 1 if 0 < ordinal <= min(libraries, 0xFD) else FLAT].append(names[offset])
    if not tables.trie:
        packed = zstd.compress(b"\0".join(names[offset] for offset in exported), level=1)
    return Symbols({key: b"\0".join(group) for key, group in imports.items()}, packed, bool(tables.trie))


def _are_ahead(content: Cursor, spans: Iterable[Span]) -> bool:
    end = content.position
    for span in spans:
        if span.size:
            if span.offset < end:
                return False
            end = span.offset + span.size
    return True


def _compress(content: Cursor, span: Span) -> bytes:
    compressor = zstd.ZstdCompressor(level=1)
    parts = []
    for start in range(span.offset, span.offset + span.size, CHUNK):
        content.skip_to(start)
        parts.append(compressor.compress(content.read(min(CHUNK, span.offset + span.size - start))))
    return b"".join([*parts, compressor.flush()])


def _read(content: Cursor, span: Span) -> bytes:
    if not span.size:
        return b""
    content.skip_to(span.offset)
    return content.read(span.size)


def _bound_names(content: Cursor, spans: Iterable[Span]) -> set[bytes]:
    names = set()
    for span in spans:
        for match in _BIND_OPCODES.finditer(_read(content, span)):
            if match[1]:
                names.add(match[1])
                if len(names) > MAX_SYMBOLS:
                    raise SymbolError(_TOO_MANY)
    return names


def _entries(content: Cursor, span: Span) -> Iterator[tuple[int, int]]:
    return ENTRY.iter_unpack(_read(content, span))


def _names(content: Cursor, strings: Span, offsets: list[int]) -> dict[int, bytes]:
    """The string table may be far larger than the names that are wanted, so only a window of it is held."""
    names = {}
    window, start, total = b"", 0, 0  # The window holds the table from `start` up to the cursor.
    for offset in sorted(offsets):
        while (end := window.find(b"\0", offset - start)) < 0:
            window, start = window[offset - start :], offset
            left = strings.size - offset - len(window)
            if left <= 0 or len(window) > MAX_NAME_BYTES:
                raise SymbolError("a symbol's name lies outside its table")
            content.skip_to(strings.offset + offset + len(window))
            window += content.read(min(max(CHUNK, len(window)), left))
        names[offset] = window[offset - start : end]
        if (total := total + len(names[offset])) > MAX_NAME_BYTES:
            raise SymbolError(_TOO_MANY)
    return names


def _find_export(trie: bytes, name: bytes) -> Export | None:
    """Walk the trie as dyld does. Like dyld, find nothing where it is corrupt.

    A node has the size of its export's description, that description, and a count of edges. An edge has
    some letters, and the offset of the next node. Apple's linker also writes edges with no letters.
    """
    at = matched = 0
    try:
        for _ in range(2 * len(name) + 2):  # Empty edges could lead in a circle.
            size, at = _uleb(trie, at)
            if size and matched == len(name):
                return _export(trie, at, name)
            edges, at = trie[at + size], at + size + 1
            for _ in range(edges):
                letters = trie[at : trie.index(0, at)]
                node, at = _uleb(trie, at + len(letters) + 1)
                if name.startswith(letters, matched):
                    matched, at = matched + len(letters), node
                    break
            else:
                break
    except (IndexError, ValueError):
        pass
    return None


def _export(trie: bytes, at: int, name: bytes) -> Export:
    flags, at = _uleb(trie, at)
    if not flags & _REEXPORT:
        return Export()
    ordinal, at = _uleb(trie, at)
    return Export(ordinal - 1, trie[at : trie.index(0, at)] or name)


def _uleb(data: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits to the byte, and the offset after it."""
    value = shift = 0
    while (byte := data[at]) & 0x80:
        value, shift, at = value | (byte & 0x7F) << shift, shift + 7, at + 1
        if shift > 63:
            raise ValueError
    return value | byte << shift, at + 1
