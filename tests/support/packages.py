"""Small conda packages, and stub channels for the third-party osx-64 packages that we lack."""

import hashlib
import io
import json
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import zstandard


@dataclass(frozen=True)
class Link:
    target: str


def _tar(members, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, Link):
                member.type, member.linkname = tarfile.SYMTYPE, content.target
                archive.addfile(member)
            else:
                member.size, member.mode = len(content), 0o755 if name.startswith("bin/") else 0o644
                archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def _path_entry(name, content):
    if isinstance(content, Link):
        return {"_path": name, "path_type": "softlink"}
    digest = hashlib.sha256(content).hexdigest()
    return {"_path": name, "path_type": "hardlink", "sha256": digest, "size_in_bytes": len(content)}


def make_package(
    folder, name, version="1.0", build="0", *, files=None, info=None, extra=None, suffix=".conda", **index
):
    """Write a package, and return its path.

    `files` and `info` map paths to bytes or to a Link. `extra` goes into about.json, and the other
    keywords (depends, constrains, subdir...) into index.json.
    """
    files = files or {}
    index = {"name": name, "version": version, "build": build, "build_number": 0, **index}
    index = {"depends": [], "subdir": "osx-64", **index}
    paths = {"paths_version": 1, "paths": [_path_entry(*item) for item in files.items()]}
    metadata = {
        "info/index.json": json.dumps(index).encode(),
        "info/about.json": json.dumps({"extra": extra or {}}).encode(),
        "info/paths.json": json.dumps(paths).encode(),
        "info/files": "".join(f"{path}\n" for path in files).encode(),
        **{f"info/{path}": content for path, content in (info or {}).items()},
    }
    stem = f"{name}-{version}-{build}"
    path = Path(folder, stem + suffix)
    path.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".tar.bz2":
        path.write_bytes(_tar({**metadata, **files}, "w:bz2"))
        return path
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("metadata.json"), json.dumps({"conda_pkg_format_version": 2}))
        for part, members in (("pkg", files), ("info", metadata)):
            archive.writestr(zipfile.ZipInfo(f"{part}-{stem}.tar.zst"), zstandard.compress(_tar(members)))
    return path


def _index_of(path):
    if path.suffix == ".conda":
        with zipfile.ZipFile(path) as archive, archive.open(f"info-{path.stem}.tar.zst") as packed:
            metadata = zstandard.ZstdDecompressor().stream_reader(packed).read()
    else:
        metadata = path.read_bytes()
    with tarfile.open(fileobj=io.BytesIO(metadata)) as tar:
        return json.load(tar.extractfile("info/index.json"))


def index_folder(folder):
    """Write repodata.json for the packages in `folder`/osx-64 and `folder`/noarch, with no checks."""
    for subdir in ("osx-64", "noarch"):
        Path(folder, subdir).mkdir(parents=True, exist_ok=True)
        document = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
        for key, pattern in (("packages", "*.tar.bz2"), ("packages.conda", "*.conda")):
            for path in Path(folder, subdir).glob(pattern):
                data = path.read_bytes()
                sums = {"md5": hashlib.md5(data).hexdigest(), "sha256": hashlib.sha256(data).hexdigest()}
                document[key][path.name] = {**_index_of(path), **sums, "size": len(data)}
        Path(folder, subdir, "repodata.json").write_text(json.dumps(document))
    return Path(folder)


def stub_channel(folder, versions):
    """A channel of empty osx-64 packages, from {name: version} or {name: (version, build)}."""
    for name, version in versions.items():
        make_package(Path(folder, "osx-64"), name, *((version,) if isinstance(version, str) else version))
    return index_folder(folder)
