"""A compressed .dmg with an HFS+ volume, as NVIDIA's installers are. No tool on conda-forge writes one.

The layouts are those of Apple's Technical Note 1150, and of the UDIF trailer and block table.
"""

import plistlib
import struct
import zlib
from pathlib import Path

_BLOCK = 4096
_SECTOR = 512
_FIRST_FREE_ID = 16


def _blocks(content):
    return content + bytes(-len(content) % _BLOCK)


def _fork(start, size):
    count = -(-size // _BLOCK)
    return struct.pack(">QIIII", size, 0, count, start, count).ljust(80, b"\0")


def _record(parent, name, number, fork=None):
    """The catalog's record of a folder, or of a file with this data fork."""
    key = struct.pack(">IH", parent, len(name)) + name.encode("utf-16-be")
    fields = struct.pack(">H6xI30xH", 2 if fork else 1, number, 0o100644 if fork else 0o40755).ljust(
        88, b"\0"
    )
    return struct.pack(">H", len(key)) + key + fields + (fork.ljust(160, b"\0") if fork else b"")


def _node(kind, records):
    content, offsets = struct.pack(">8xbBH2x", kind, kind < 0, len(records)), []
    for record in records:
        offsets.append(len(content))
        content += record
    table = b"".join(struct.pack(">H", offset) for offset in reversed([*offsets, len(content)]))
    return content.ljust(_BLOCK - len(table), b"\0") + table


def _volume(name, files):
    """Block 0 has the volume's header, blocks 1 and 2 have the catalog, and the files follow."""
    ids, records, data = {Path(): 2}, [_record(1, name, 2)], b""
    for path, content in files.items():
        for each in [*reversed(Path(path).parents), Path(path)]:
            if each not in ids:
                ids[each] = _FIRST_FREE_ID + len(ids)
                fork = _fork(3 + len(data) // _BLOCK, len(content)) if each == Path(path) else None
                records.append(_record(ids[each.parent], each.name, ids[each], fork))
        data += _blocks(content)
    tree = struct.pack(">HIIIIHHII", 1, 1, len(records), 1, 1, _BLOCK, 516, 2, 0).ljust(106, b"\0")
    counts = len(files), len(records) - len(files) - 1, _BLOCK, 4 + len(data) // _BLOCK
    header = struct.pack(">2sH28x4I", b"H+", 4, *counts).ljust(0x110, b"\0") + _fork(1, 2 * _BLOCK)
    return _blocks(bytes(1024) + header) + _node(1, [tree]) + _node(-1, records) + data + bytes(_BLOCK)


def wrap_volume(volume):
    """The bytes of a .dmg that holds one partition."""
    packed, sectors = zlib.compress(volume, 1), len(volume) // _SECTOR
    table = struct.pack(">4sIQQ", b"mish", 1, 0, sectors).ljust(200, b"\0") + struct.pack(">I", 2)
    table += struct.pack(">IIQQQQ", 0x80000005, 0, 0, sectors, 0, len(packed))
    table += struct.pack(">IIQQQQ", 0xFFFFFFFF, 0, sectors, 0, len(packed), 0)
    partition = {"Data": table, "ID": "0", "Name": "disk image (Apple_HFS : 5)"}
    xml = plistlib.dumps({"resource-fork": {"blkx": [partition]}})
    trailer = struct.pack(">4sIIIQQQ", b"koly", 4, _SECTOR, 1, 0, 0, len(packed)).ljust(0xD8, b"\0")
    trailer = (trailer + struct.pack(">QQ", len(packed), len(xml))).ljust(0x1E8, b"\0")
    return packed + xml + (trailer + struct.pack(">IQ", 1, sectors)).ljust(_SECTOR, b"\0")


def disk_image(path, name, files):
    """Write an image whose volume `name` holds `files`, which is {path: bytes}."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(wrap_volume(_volume(name, files)))
    return Path(path)
