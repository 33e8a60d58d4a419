"""Which of pip's projects the conda packages of an environment already supply."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import Distribution
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from macgpu.channel import Entry
from macgpu.formats.conda_package import read_package
from macgpu.formats.members import CHUNK, Member
from macgpu.formats.specs import spec_name
from macgpu.formats.wheel import is_optional
from macgpu.freezing.frameworks import BY_PIP_NAME
from macgpu_doctor.core.frameworks import BY_PACKAGE

_METADATA = re.compile(
    r"(?:lib/python[\d.]+/)?site-packages/([^/-]+)(?:-([^/-]+))?[^/]*\.(?:dist-info|egg-info|egg)(?=/|$)"
)


@dataclass(frozen=True)
class Supplied:
    """`folder` is the project's .dist-info or .egg-info within the package, if it has one."""

    entry: Entry
    version: Version
    folder: str = ""

    def extra_requirements(self, file: Path) -> list[str]:
        """The requirements of its extras. conda has dealt with the others."""
        if not self.folder:
            return []
        with TemporaryDirectory() as scratch:

            def keep(member: Member) -> None:
                folder, _, name = member.path.rpartition("/")
                if folder == self.folder and name in ("METADATA", "PKG-INFO", "requires.txt"):
                    Path(scratch, name).write_text(
                        member.content.read(CHUNK).decode(errors="replace"), "utf-8"
                    )

            read_package(file, keep)
            lines = Distribution.at(scratch).requires if any(Path(scratch).iterdir()) else None
        return list(filter(is_optional, lines or ()))


def supplied_projects(files: Mapping[Entry, Iterable[str]]) -> dict[str, Supplied]:
    """By pip's name. `files` has the paths in each package."""
    by_name, by_metadata, frameworks = (dict[str, Supplied]() for _ in range(3))
    for entry, paths in files.items():
        paths, version = list(paths), _version(entry.version)
        found = dict(_projects(entry, paths))
        by_metadata |= found
        if version and (framework := BY_PACKAGE.get(entry.name)):
            names = [name for name in BY_PIP_NAME if BY_PIP_NAME[name] == framework]
            frameworks |= dict.fromkeys(names, Supplied(entry, version))
        # conda's graphviz is a C library, and no substitute for pip's graphviz.
        elif version and not found and (not paths or "python" in map(spec_name, entry.depends)):
            by_name[str(canonicalize_name(entry.name))] = Supplied(entry, version)
    return {**by_name, **by_metadata, **frameworks}


def _projects(entry: Entry, paths: Iterable[str]) -> Iterator[tuple[str, Supplied]]:
    for match in {match[0]: match for match in map(_METADATA.match, paths) if match}.values():
        stated = _version(match[2] or "")
        # A build from an archive with no git history often calls itself 0.0.0.
        if version := stated if stated and any(stated.release) else _version(entry.version):
            yield canonicalize_name(match[1]), Supplied(entry, version, match[0])


def _version(text: str) -> Version | None:
    with suppress(InvalidVersion):
        return Version(text)
    return None
