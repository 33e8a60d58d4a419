"""Read the lines under `pip:`, which are those of a requirements file."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion

from macgpu.checksums import file_digest
from macgpu.errors import MacgpuError
from macgpu.formats.credentials import masked
from macgpu.formats.environment_files import MAX_BYTES, MAX_ENTRIES, NO_INDEX, decode_text, too_many_entries
from macgpu.formats.specs import MAX_SPEC_LENGTH
from macgpu.formats.wheel import high_sierra_markers, tidy_requirement
from macgpu.freezing.pip.sources import Sources, as_url
from macgpu.tools.downloading import local_path

MAX_FILES = 20
MAX_BRACKETS = 20

_OPTION = re.compile(r"(--[\w-]+|-\w)[=\s]*(.*)")
_LONG_NAMES = {
    "-c": "--constraint",
    "-e": "--editable",
    "-f": "--find-links",
    "-i": "--index-url",
    "-r": "--requirement",
}
# Only wheels are taken in any case, and certificates are checked as conda's settings say.
_NO_EFFECT = ("--only-binary", "--prefer-binary", "--require-hashes", "--trusted-host", "--use-feature")
_HASH = re.compile(r"\s--hash[=\s]\s*(\w+):(\w+)")
_PLACE = re.compile(r"(?i)[\w+]+://|file:|[./~]|[^@;]*(?:/|\.(?:whl|zip|tar\.gz|tgz)(?:\[.*\])?\s*(?:;|$))")


@dataclass(frozen=True)
class PipEntry:
    """`url` is that of a wheel, if the entry names one. `hashes` are the sha256 sums that it allows."""

    text: str
    """As it was written, with no secret."""
    name: str
    requirement: Requirement
    url: str = field(default="", repr=False)
    hashes: tuple[str, ...] = ()
    needs_building: bool = False
    """It is a repository, a folder or an archive of source code."""

    @property
    def public(self) -> str:
        """A line that asks for the same file, with no path or address."""
        return " ".join([str(self.requirement), *(f"--hash=sha256:{each}" for each in self.hashes)])

    def applies(self, python: str) -> bool:
        try:
            return not self.requirement.marker or self.requirement.marker.evaluate(
                high_sierra_markers(python)
            )
        except (InvalidVersion, UndefinedComparison, UndefinedEnvironmentName):
            raise MacgpuError(f"The marker of `{self.text}` cannot be evaluated.", "Correct it.") from None


@dataclass
class PipSection:
    entries: list[PipEntry] = field(default_factory=list)
    constraints: list[PipEntry] = field(default_factory=list)
    sources: Sources = field(default_factory=Sources)
    allows_prereleases: bool = False

    @property
    def is_private(self) -> bool:
        """Whether it names sources of its own, where a name may mean another project than on PyPI."""
        return self.sources != Sources() or any(entry.url for entry in self.entries)

    def public_lines(self) -> tuple[str, ...]:
        options = [NO_INDEX] * self.is_private + ["--pre"] * self.allows_prereleases
        return (*options, *sorted({entry.public for entry in self.entries})) if self.entries else ()


def read_section(lines: Iterable[str], file: Path) -> PipSection:
    """`lines` stand in `file`. Paths are relative to its folder, as they are for conda."""
    section = PipSection()
    for count, (line, origin, is_constraint) in enumerate(_lines(lines, file, False, []), 1):
        if count > MAX_ENTRIES:
            raise too_many_entries(str(file))
        option, value = _option(line)
        if option in ("", "--editable"):
            entry = read_entry(value if option else line, origin, file.parent)
            (section.constraints if is_constraint else section.entries).append(entry)
        elif option == "--pre":
            section.allows_prereleases = True
        elif option not in _NO_EFFECT and not section.sources.take(option, _expanded(value), origin.parent):
            raise MacgpuError(
                f"{origin} has pip's option `{option:.40}`, which cannot be frozen.", "Remove that line."
            )
    return section


def read_entry(line: str, origin: Path, folder: Path) -> PipEntry:
    hashes = [value.lower() for kind, value in _HASH.findall(line) if kind == "sha256"]
    text = _HASH.sub("", line).strip()
    if len(text) > 2 * MAX_SPEC_LENGTH or text.count("(") > MAX_BRACKETS:
        raise MacgpuError(
            f"{origin} has an entry for pip of more than {2 * MAX_SPEC_LENGTH:,} characters or "
            f"{MAX_BRACKETS} brackets: `{masked(text):.40}...`.",
            "Write it as NAME or NAME==VERSION.",
        )
    try:
        if _PLACE.match(text):
            return _entry_at_place(text, folder, hashes)
        requirement = Requirement(text if "@" in text else tidy_requirement(text))
        if requirement.url:
            return _entry_at_place(text, folder, hashes, requirement)
    except (InvalidRequirement, InvalidWheelFilename, ValueError):
        raise MacgpuError(
            f"{origin} has `{masked(text)}`, which is not a requirement for pip.",
            "Write it as NAME or NAME==VERSION, with two equals signs, or give the path of a wheel.",
        ) from None
    return PipEntry(text, canonicalize_name(requirement.name), requirement, hashes=tuple(sorted(hashes)))


def _entry_at_place(text: str, folder: Path, hashes: list[str], named: Requirement | None = None) -> PipEntry:
    place, extras, marker = re.split(r"(\[[\w, .-]*\])?\s*(?:;(.*))?$", text, maxsplit=1)[:3]
    url = as_url(_expanded(named.url or "" if named else place), folder)
    filename = unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2]
    is_wheel = filename.endswith(".whl")
    if is_wheel:
        name, version, *_ = parse_wheel_filename(filename)
    else:
        egg = re.search(r"[#&]egg=([\w.-]+)", url)
        stem = re.sub(r"(?:-\d.*)?(?:\.git|\.zip|\.tar\.gz|\.tgz)?(?:@.*)?$", "", filename, count=1)
        name = canonicalize_name(
            re.sub(r"[^A-Za-z0-9]+", "-", egg[1] if egg else stem).strip("-") or "source"
        )
    requirement = named or Requirement(f"{name}{extras or ''}{f'; {marker}' if marker else ''}")
    requirement.url, requirement.specifier = None, SpecifierSet(f"=={version}" if is_wheel else "")
    path = local_path(url)
    if is_wheel and path and path.is_file():
        hashes = hashes or [file_digest(path)]
    hashes = hashes or re.findall(r"[#&]sha256=(\w+)", url)
    name = canonicalize_name(requirement.name)
    return PipEntry(masked(text), name, requirement, url, tuple(sorted(hashes)), needs_building=not is_wheel)


def _lines(
    lines: Iterable[str], origin: Path, is_constraint: bool, opened: list[Path]
) -> Iterator[tuple[str, Path, bool]]:
    """Each line with its file, and with the lines of other files in place of `-r` and `-c`."""
    for line in filter(None, (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in lines)):
        option, value = _option(line)
        if option not in ("--requirement", "--constraint"):
            yield line, origin, is_constraint
            continue
        path = local_path(as_url(value, origin.parent))
        if not (path and path.is_file()):
            raise MacgpuError(
                f"{origin} names the requirements file {masked(value)}, and there is no such file here.",
                "Put the file beside it, or correct the path.",
            )
        opened.append(path)
        if len(opened) > MAX_FILES:
            raise MacgpuError(
                f"{origin} leads to more than {MAX_FILES} requirements files, counting each repeat.",
                "Check that no file includes itself.",
            )
        with path.open("rb") as stream:
            text = decode_text(stream.read(MAX_BYTES + 1), str(path)).replace("\\\n", " ")
        yield from _lines(text.split("\n"), path, is_constraint or option == "--constraint", opened)


def _option(line: str) -> tuple[str, str]:
    if not (match := _OPTION.fullmatch(line)):
        return "", ""
    is_quoted = re.fullmatch(r"\"[^\"\\]*\"|'[^']*'", match[2])
    return _LONG_NAMES.get(match[1], match[1]), shlex.split(match[2])[0] if is_quoted else match[2]


def _expanded(address: str) -> str:
    """pip fills in ${NAME}, which is how a file refers to a token without holding it."""
    return re.sub(r"\$\{(\w+)\}", lambda match: os.environ.get(match[1], match[0]), address)
