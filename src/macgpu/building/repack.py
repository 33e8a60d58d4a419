"""Compress a .conda again, with a wider window than conda-build can be told to use.

A framework's GPU code repeats over long distances. With a 16 MiB window, zstd's level 10 comes close to
the size of conda-build's default, level 19, in a small part of its time. The tar streams are unchanged.
"""

import shutil
import zipfile
from pathlib import Path

from macgpu.formats.zstd import zstd

_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 10,
    zstd.CompressionParameter.window_log: 24,
}
_CHUNK = 1 << 20


def _copy(source: zipfile.ZipFile, target: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    entry = zipfile.ZipInfo(member.filename, member.date_time)
    entry.external_attr, entry.file_size = member.external_attr, member.file_size  # The size decides ZIP64.
    with source.open(member) as old, target.open(entry, "w") as new:
        if not member.filename.endswith(".tar.zst"):
            shutil.copyfileobj(old, new, _CHUNK)
            return
        with zstd.ZstdFile(old) as tar, zstd.ZstdFile(new, "w", options=_OPTIONS) as packed:
            shutil.copyfileobj(tar, packed, _CHUNK)


def repack(package: Path) -> None:
    """Replace `package` by one rename. A .tar.bz2 is left alone, and so is a damaged file, for the audit."""
    if package.suffix != ".conda":
        return
    scratch = package.with_name(f".{package.name}")
    try:
        with zipfile.ZipFile(package) as source, zipfile.ZipFile(scratch, "w") as target:
            for member in source.infolist():
                _copy(source, target, member)
        scratch.replace(package)
    except (zipfile.BadZipFile, zstd.ZstdError, EOFError):
        pass
    finally:
        scratch.unlink(missing_ok=True)
