"""Which CUDA toolkit a cuDNN library was made for. Its file name, install name and header do not say."""

import mmap
import os
import struct
import subprocess
import sys
from typing import Iterator, Optional, Tuple

# Each nvcc writes its own version of PTX. This is from the release history in NVIDIA's PTX manual.
_TOOLKIT_OF_PTX = {
    (4, 2): "7.0",
    (4, 3): "7.5",
    (5, 0): "8.0",
    (6, 0): "9.0",
    (6, 1): "9.1",
    (6, 2): "9.2",
    (6, 3): "10.0",
    (6, 4): "10.1",
    (6, 5): "10.2",
}
_CONTAINER_START = struct.pack("<IHH", 0xBA55ED50, 1, 16)  # A fatbin's magic, version and header size.
_CONTAINER = struct.Struct("<8xQ")  # The size of its entries.
_ENTRY = struct.Struct("<H2xIQ8xHH")  # Kind, header size, payload size, minor and major version.
_PTX = 1
_ASK = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudnnGetCudartVersion())"


def toolkit_of(library: str) -> Optional[str]:
    """Such as "10.1", or None if the library does not tell."""
    return (reported_toolkit(library) if sys.platform == "darwin" else None) or ptx_toolkit(library)


def reported_toolkit(library: str) -> Optional[str]:
    """What the library itself answers. It is loaded in another process, in case it crashes."""
    command = [sys.executable, "-I", "-c", _ASK, os.path.abspath(library)]
    answer = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.strip()
    if not answer.isdigit() or int(answer) < 1000:
        return None
    return f"{int(answer) // 1000}.{int(answer) % 1000 // 10}"


def ptx_toolkit(library: str) -> Optional[str]:
    """The toolkit that wrote the newest PTX in the library's device code."""
    with open(library, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return _TOOLKIT_OF_PTX.get(max(_ptx_versions(content), default=(0, 0)))


def _ptx_versions(content: mmap.mmap) -> Iterator[Tuple[int, int]]:
    start = content.find(_CONTAINER_START)
    while 0 <= start <= len(content) - _CONTAINER.size:
        position = start + _CONTAINER.size
        end = min(position + _CONTAINER.unpack_from(content, start)[0], len(content))
        while position + _ENTRY.size <= end:
            kind, header_size, size, minor, major = _ENTRY.unpack_from(content, position)
            if header_size < _ENTRY.size or position + header_size + size > end:
                break  # The magic stood in other data.
            if kind == _PTX:
                yield major, minor
            position += header_size + size
        start = content.find(_CONTAINER_START, position)
