"""Mach-O files with symbol tables, written directly, so that a test can have hundreds of them."""

import struct
from itertools import accumulate, groupby
from os.path import commonprefix

from support.machos import LIBSYSTEM, assemble, dylib_command, load_command

WEAK_IMPORT, WEAK_DEFINITION = 0x40, 0x80
ANY_LIBRARY = "dynamic lookup"


def uleb(number, width=1):
    digits = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 7 * width), 7)]
    return bytes([*(digit | 0x80 for digit in digits[:-1]), digits[-1]])


def trie(descriptions, at=0):
    """The export trie of {name: description}, to be placed `at` bytes into a larger one."""
    own = descriptions.get(b"", b"")
    groups = [list(names) for _, names in groupby(sorted(filter(None, descriptions)), lambda name: name[0])]
    edges = [commonprefix(names) for names in groups]  # noqa: RUF071  These are not paths.
    node, children = uleb(len(own)) + own + bytes([len(edges)]), b""
    end = at + len(node) + sum(len(edge) + 5 for edge in edges)
    for edge, names in zip(edges, groups, strict=True):
        node += edge + b"\0" + uleb(end + len(children), width=4)
        children += trie({name[len(edge) :]: descriptions[name] for name in names}, end + len(children))
    return node + children


def _bytes(name):
    return name.encode() if isinstance(name, str) else name


def linked(
    imports=None,
    exports=(),
    *,
    reexports=(),
    forwards=None,
    flags=None,
    flat=False,
    classic=False,
    binds=None,
    export_table=None,
    **options,
):
    """The bytes of a file that imports {library: names}, and exports names. `options` go to `assemble`.

    `reexports` are whole libraries, and `forwards` single names, as {name: (library, its name there)}.
    `flags` are those of some imports, by name. A `classic` file has the symbol table alone. `binds` and
    `export_table` replace the bind opcodes and the trie.
    """
    imports, forwards, flags = imports or {}, forwards or {}, flags or {}
    named = dict.fromkeys([*imports, *(library for library, _ in forwards.values())])
    needs = [library for library in named if library not in (LIBSYSTEM, ANY_LIBRARY, *reexports)]
    ordinals = {name: number for number, name in enumerate([*needs, LIBSYSTEM, *reexports], 1)}
    ordinals[ANY_LIBRARY] = 0xFE

    defined = [(_bytes(name), 0xF, 0) for name in exports]
    undefined = [
        (_bytes(name), 0x1, ordinals[library] << 8 | flags.get(name, 0))
        for library, names in imports.items()
        for name in names
    ]
    symbols = defined + undefined
    starts = accumulate((len(name) + 1 for name, _, _ in symbols), initial=2)
    entries = b"".join(
        struct.pack("<IBxH8x", start, kind, description)
        for (_, kind, description), start in zip(symbols, starts, strict=False)
    )
    strings = b" \0" + b"".join(name + b"\0" for name, _, _ in symbols)
    if binds is None:
        binds = b"".join(b"\x40" + name + b"\0\x90" for name, _, _ in undefined)
    if export_table is None:
        descriptions = {name: b"\0\x10" for name, _, _ in defined}
        for name, (library, there) in forwards.items():
            descriptions[_bytes(name)] = b"\x08" + uleb(ordinals[library]) + _bytes(there) + b"\0"
        export_table = trie(descriptions)
    tables = [binds, export_table, entries, strings]

    def headers(start):
        at = list(accumulate(map(len, tables), initial=start))
        runs = struct.pack("<6I48x", 0, 0, 0, len(defined), len(defined), len(undefined))
        dyld_info = struct.pack("<8xII16xII", at[0], len(binds), at[1], len(export_table))
        commands = [
            *(dylib_command(0x8000001F, library) for library in reexports),
            *([] if classic else [load_command(0x80000022, dyld_info)]),
            load_command(0x2, struct.pack("<4I", at[2], len(symbols), at[3], len(strings))),
            load_command(0xB, runs),
        ]
        data = assemble(needs=needs, commands=commands, filler=at[-1] - start, **options)
        return data[:24] + struct.pack("<I", 0 if flat else 0x80) + data[28:]

    return headers(len(headers(0))) + b"".join(tables)
