"""Read a wheel in one pass that checks every CRC."""

import re
from dataclasses import dataclass
from pathlib import Path

from macgpu.formats.archives import ArchiveError, Inventory, reporting_damage
from macgpu.formats.members import Visitor
from macgpu.formats.zips import open_zip, zip_members

SITE_PACKAGES = "lib/pythonX.Y/site-packages"

_METADATA_FILE = re.compile(r"[^/]+\.dist-info/(METADATA|WHEEL)")
_DATA_FILE = re.compile(r"[^/]+\.data/(purelib|platlib|scripts|data)/(.+)", re.DOTALL)
_SCHEME = {"purelib": f"{SITE_PACKAGES}/", "platlib": f"{SITE_PACKAGES}/", "scripts": "bin/", "data": ""}
_MAX_HEADER_BYTES = 2**20


@dataclass(frozen=True)
class WheelInfo:
    """`tags` are such as "cp36-cp36m-macosx_10_11_x86_64", and `requires` are the Requires-Dist lines."""

    name: str
    version: str
    tags: list[str]
    requires: list[str]
    requires_python: str = ""


def read_wheel(path: Path, visit: Visitor = lambda member: None) -> WheelInfo:
    """Show each file but METADATA and WHEEL to `visit`. Raises ArchiveError if the wheel is damaged."""
    from email.message import Message  # Slow to import, and publishing never reads a wheel.
    from email.parser import HeaderParser

    headers: dict[str, Message] = {}
    with reporting_damage(path), open_zip(path) as archive:
        for member in zip_members(archive, Inventory(path)):
            if match := _METADATA_FILE.fullmatch(member.path):
                text = member.content.read(_MAX_HEADER_BYTES).decode("utf-8-sig", errors="replace")
                headers[match[1]] = HeaderParser().parsestr(text)
            else:
                visit(member)
    metadata = headers.get("METADATA", Message())
    if not metadata["Name"] or not metadata["Version"]:
        raise ArchiveError(
            path, "it has no .dist-info/METADATA with a name and a version, so it is not a wheel"
        )
    return WheelInfo(
        name=metadata["Name"].strip(),
        version=metadata["Version"].strip(),
        tags=[tag.strip() for tag in headers.get("WHEEL", Message()).get_all("Tag", [])],
        requires=[line.strip() for line in metadata.get_all("Requires-Dist", [])],
        requires_python=metadata.get("Requires-Python", "").strip(),
    )


def high_sierra_markers(python: str, extra: str = "") -> dict[str, str]:
    """What pip's markers see on High Sierra, whatever machine this is. `python` is X.Y or X.Y.Z."""
    series = ".".join(python.split(".")[:2])
    release = f"{python}.99" if python == series else python  # conda installs the last patch release.
    return {
        "extra": extra,
        "implementation_name": "cpython",
        "implementation_version": release,
        "os_name": "posix",
        "platform_machine": "x86_64",
        "platform_python_implementation": "CPython",
        "platform_release": "17.7.0",
        "platform_system": "Darwin",
        "platform_version": "",
        "python_full_version": release,
        "python_version": series,
        "sys_platform": "darwin",
    }


def tidy_requirement(line: str) -> str:
    """Older setuptools let `>=1.0.*` and line breaks through, which `packaging` now refuses."""
    return re.sub(r"([<>]=?\s*[\d.]+)\.\*", r"\1", " ".join(line.split()))


def is_optional(requirement: str) -> bool:
    """Whether a Requires-Dist line holds only for an extra."""
    return "extra" in requirement.partition(";")[2]


def installed_path(member: str) -> str:
    """Where pip puts a member, from the root of the environment."""
    match = _DATA_FILE.fullmatch(member)
    return _SCHEME[match[1]] + match[2] if match else f"{SITE_PACKAGES}/{member}"
