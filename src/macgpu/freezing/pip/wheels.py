"""Get a wheel's file and metadata, and make a conda package of it."""

import warnings
import zipfile
from collections.abc import Sequence
from configparser import Error as IniError
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.records import InvalidRecordEntry
from installer.sources import WheelFile
from packaging.version import Version

from macgpu.channel import Entry
from macgpu.checksums import digest
from macgpu.errors import MacgpuError
from macgpu.formats.wheel import WheelInfo, read_wheel
from macgpu.freezing.downloads import Download
from macgpu.freezing.packages import Packages, is_made
from macgpu.freezing.packing import MADE_FROM, PREFIX
from macgpu.freezing.pip.index import Wheel
from macgpu.tools.downloading import Expected

_MALFORMED = (
    InstallerError,
    InvalidRecordEntry,
    IniError,
    zipfile.BadZipFile,
    ValueError,
    KeyError,
    AssertionError,
)


def wheel_of(entry: Entry) -> Wheel | None:
    """The wheel that a frozen package was made from."""
    origin = entry.record[MADE_FROM] if is_made(entry) else {}
    return (
        Wheel(origin["wheel"], Version(entry.version), sha256=origin["sha256"]) if "wheel" in origin else None
    )


class Wheels:
    """Each wheel is downloaded and read once in a run."""

    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self._read: dict[str, tuple[Path, str, WheelInfo]] = {}

    def info(self, wheel: Wheel) -> WheelInfo:
        return self._open(wheel)[2]

    def sha256(self, wheel: Wheel) -> str:
        return wheel.sha256 or self._open(wheel)[1]

    def package(
        self, wheel: Wheel, name: str, python: str, depends: Sequence[str], is_private: bool
    ) -> Entry:
        """`python` is X.Y. The files lie where pip would put them, so no client has to run Python."""
        file, sha256, info = self._open(wheel)
        index = {"name": name, "version": str(wheel.version), "depends": [f"python {python}.*", *depends]}
        origin = {
            "wheel": wheel.filename,
            "sha256": sha256,
            "requires": info.requires,
            "requires_python": info.requires_python,
            "private": is_private,
        }
        tag = f"wheel_py{python.replace('.', '')}_"
        return self._packages.make(
            index, tag, sha256, origin, lambda tree: _install(file, name, python, tree)
        )

    def _open(self, wheel: Wheel) -> tuple[Path, str, WheelInfo]:
        if wheel.url not in self._read:
            path = f"wheels/{digest(wheel.url.encode())[:16]}/{wheel.filename}"
            advice = "Check the wheel's address, and any `--hash` that the file gives for it."
            download = Download(path, wheel.url, Expected(wheel.sha256 or None), advice)
            sha256, file = (
                self._packages.downloads.fetch_one(download).sha256,
                self._packages.downloads.file(path),
            )
            self._read[wheel.url] = file, sha256, read_wheel(file)
        return self._read[wheel.url]


def _install(file: Path, name: str, python: str, tree: Path) -> None:
    site = f"/lib/python{python}/site-packages"
    headers = f"/include/python{python}{'m' * (Version('3') <= Version(python) < Version('3.8'))}/{name}"
    scheme = {"purelib": site, "platlib": site, "scripts": "/bin", "data": "/", "headers": headers}
    destination = SchemeDictionaryDestination(
        scheme, f"{PREFIX}/bin/python", "posix", destdir=str(tree), overwrite_existing=True
    )
    try:
        with WheelFile.open(file) as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns of each .pyc file that it leaves out.
            installer.install(source, destination, {"INSTALLER": b"conda\n"})
    except _MALFORMED as error:
        raise MacgpuError(
            f"{file.name} is not a well-formed wheel: {error or 'its entry points cannot be read'}.",
            f"Pin another version, or leave it out with `--without {name}`.",
        ) from None
