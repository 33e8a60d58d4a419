"""Read a dylib's own version from its header. otool would ask to install the developer tools."""

from __future__ import absolute_import, unicode_literals

import struct

from macgpu_doctor.compat import native
from macgpu_doctor.probes.machine import Machine  # noqa: F401

# The magic of each kind of fat file, and its record of a slice: the CPU and the offset.
_FAT = {
    b"\xca\xfe\xba\xbe": struct.Struct(native(">I4xI8x")),
    b"\xca\xfe\xba\xbf": struct.Struct(native(">I4xQ16x")),
}
_MACH_O_64 = b"\xcf\xfa\xed\xfe"
_X86_64 = 0x01000007
_HEADER_SIZE = 32
_LC_ID_DYLIB = 0xD


def _x86_64_offset(head):
    # type: (bytes) -> int
    (count,) = struct.unpack_from(">I", head, 4)
    record = _FAT[head[:4]]
    slices = [record.unpack_from(head, 8 + record.size * index) for index in range(min(count, 16))]
    return next((int(offset) for cpu, offset in slices if cpu == _X86_64), 0)


def _own_version(head):
    # type: (bytes) -> str | None
    (count,) = struct.unpack_from("<I", head, 16)
    offset = _HEADER_SIZE
    for _ in range(min(count, 4096)):
        command, size = struct.unpack_from("<II", head, offset)
        if command == _LC_ID_DYLIB:
            (packed,) = struct.unpack_from("<I", head, offset + 16)
            return "{}.{}.{}".format(packed >> 16, packed >> 8 & 0xFF, packed & 0xFF)
        offset += size
    return None


def current_version(machine, path):
    # type: (Machine, str) -> str | None
    """What `otool -L` calls the current version, or None if the file is not a 64-bit dylib."""
    head = machine.read(path) or b""
    try:
        if head[:4] in _FAT:
            head = machine.read(path, _x86_64_offset(head)) or b""
        return _own_version(head) if head.startswith(_MACH_O_64) else None
    except (struct.error, OverflowError, ValueError):
        return None
