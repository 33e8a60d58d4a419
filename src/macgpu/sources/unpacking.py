"""Take a few files out of a source archive, to where conda-build would put them."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from macgpu.errors import MacgpuError


def _members(archive: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each plain file's name, and what reads it."""
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            names = (name for name in zipped.namelist() if not name.endswith("/"))
            yield from ((name, partial(zipped.read, name)) for name in names)
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and (file := tar.extractfile(member)):
                yield member.name, file.read


def unpack(archive: Path, tree: Path, is_wanted: Callable[[str], bool]) -> None:
    """A single folder that holds all the rest is left out of the paths."""
    tops, contents = set(), {}
    try:
        for name, read in _members(archive):
            path = PurePosixPath(name)
            if path.is_absolute() or ".." in path.parts or not path.parts:
                continue
            tops.add(path.parts[0] if len(path.parts) > 1 else "")
            if is_wanted(str(path)) or is_wanted("/".join(path.parts[1:])):
                contents[path] = read()
    except (EOFError, OSError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise MacgpuError(
            f"{archive.name} has the pinned hash, but is not a complete tar or zip archive: {error}.",
            "Check the address and the hash in meta.yaml.",
        ) from None
    hoisted = len(tops) == 1 and "" not in tops
    for path, content in contents.items():
        if is_wanted(name := "/".join(path.parts[hoisted:])):
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(content)
