"""Official wheels, fetched by name with pip, checked against their hashes and kept in the cache; and toys."""

import hashlib
import sys
import tempfile
import zipfile
from pathlib import Path

from macgpu.mutex import mutex
from macgpu.tools.environments import cache_folder
from support import warm_python

MACOS_WHEELS = {
    "tensorflow-gpu==1.1.0": "0d95436c98ef29aedf71ef731fe01809f2dfed3080a3bcb7ecc704fed1c78b6c",
    "tensorflow==1.12.0": "f587dc03b5f0d1e50cca39b7159c9f21ffdec96273dbf5f7619d48c622cb21f2",
    "torch==1.0.1": "ebf899165c96cba8468237c8bb0a0cc9e1a838ecd05fb0272934a83f33594a77",
}
# These have a wheel for each of several Pythons.
MACOS_WHEELS_BY_PYTHON = {
    ("torch==1.7.1", "3.6.15"): "af464a6f4314a875035e0c4c2b07517599704b214634f4ed3ad2e748c5ef291f",
    ("torch==1.7.1", "3.7"): "de84b4166e3f7335eb868b51d3bbd909ec33828af27290b4171bce832a55be3c",
    ("torch==1.7.1", "3.8"): "2e49cac969976be63117004ee00d0a3e3dd4ea662ad77383f671b8992825de1a",
}


def wheel(requirement, platform="macosx_10_13_x86_64", python="3.6"):
    """The wheel that pip picks for `name==version` on that platform. Treat it as read-only."""
    folder = cache_folder() / "test-wheels" / f"{requirement}-{platform}-{python}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with mutex(Path(f"{folder}.lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                download = Path(scratch, "download")
                pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
                target = ["--no-cache-dir", "--platform", platform, "--python-version", python]
                result = warm_python.run([*pip, *target, "--dest", download, requirement])
                assert result.returncode == 0, result.stderr
                (path,) = download.iterdir()
                known = MACOS_WHEELS_BY_PYTHON.get((requirement, python), MACOS_WHEELS.get(requirement))
                if platform.startswith("macosx") and known:
                    assert hashlib.sha256(path.read_bytes()).hexdigest() == known
                download.rename(folder)
    (path,) = folder.glob("*.whl")
    return path


def make_wheel(
    folder,
    name,
    version,
    files,
    *,
    tag="cp36-cp36m-macosx_10_13_x86_64",
    requires=(),
    entry_points=None,
    deflate=False,
):
    """Write a wheel, and return its path. `files` maps paths in it to text, bytes or a file to copy."""
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    members = {
        **files,
        f"{stem}.dist-info/METADATA": "\n".join(metadata) + "\n",
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    if entry_points:
        members[f"{stem}.dist-info/entry_points.txt"] = entry_points
    members[f"{stem}.dist-info/RECORD"] = "".join(f"{member},,\n" for member in members)
    path = Path(folder, f"{stem}-{tag}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            entry = zipfile.ZipInfo(member)
            entry.external_attr = (content.stat().st_mode if isinstance(content, Path) else 0o100644) << 16
            entry.compress_type = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
            archive.writestr(entry, content.read_bytes() if isinstance(content, Path) else content)
    return path
