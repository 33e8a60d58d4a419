"""Write a conda package. The same files always give the same archive."""

import io
import json
import os
import tarfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from macgpu.checksums import checksums
from macgpu.formats.zstd import zstd

PREFIX = "/opt/anaconda1anaconda2anaconda3"  # conda replaces this with the environment's path.
MADE_FROM = "macgpu"  # The key that only the record of a package made by `freeze` has.


def pack(tree: Path, index: Mapping[str, Any], target: Path) -> None:
    """`tree` holds the files as they lie in an environment. Scripts in bin/ may start with PREFIX."""
    files = {path.relative_to(tree).as_posix(): path for path in tree.rglob("*") if path.is_file()}
    files = dict(sorted(files.items()))
    paths = [_listed(name, path) for name, path in files.items()]
    info = {
        "info/index.json": json.dumps(index, sort_keys=True).encode(),
        "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}).encode(),
        "info/files": os.fsencode("".join(f"{name}\n" for name in files)),
    }
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr(zipfile.ZipInfo("metadata.json"), json.dumps({"conda_pkg_format_version": 2}))
        for part, members in (("pkg", files), ("info", info)):
            with archive.open(zipfile.ZipInfo(f"{part}-{target.stem}.tar.zst"), "w") as stream:
                _write_tar(members, stream)


def _listed(name: str, path: Path) -> dict[str, Any]:
    sums = checksums(path)
    row = {"_path": name, "path_type": "hardlink", "sha256": sums.sha256, "size_in_bytes": sums.size}
    if name.startswith("bin/"):
        with path.open("rb") as script:
            if script.read(len(PREFIX) + 2) == f"#!{PREFIX}".encode():
                return {**row, "file_mode": "text", "prefix_placeholder": PREFIX}
    return row


def _write_tar(members: Mapping[str, Path | bytes], stream: IO[bytes]) -> None:
    with zstd.ZstdFile(stream, "w") as packed, tarfile.open(fileobj=packed, mode="w|") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
                continue
            member.size = (status := content.stat()).st_size
            member.mode = 0o755 if status.st_mode & 0o100 or name.startswith("bin/") else 0o644
            with content.open("rb") as file:
                tar.addfile(member, file)
