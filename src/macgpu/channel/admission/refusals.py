"""The channel's own reasons to refuse a package, beside the audit's."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from macgpu.channel import layout
from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.names import clashing
from macgpu.checksums import has_digest
from macgpu.findings import Finding
from macgpu.formats.archives import ArchiveError
from macgpu.formats.conda_package import SUFFIXES, read_info
from macgpu.formats.specs import spec_name

_NEW_NUMBER = "Raise the recipe's build number, and build the package again."


def unusable(path: Path) -> Finding | None:
    """Why a path is not worth opening."""
    if os.path.isdir(path):
        message, fix = (
            "This is a folder, not a package.",
            f"Name the packages in it, as in {path / '*.conda'}.",
        )
    elif not os.path.isfile(path):
        message = "This is not a regular file." if os.path.exists(path) else "There is no such file."
        fix = "Check the path."
    elif path.name.lower().endswith(".whl"):
        message, fix = "This is a wheel.", "Use `macgpu import-wheel` to turn the wheel into a conda package."
    elif not path.name.lower().endswith(SUFFIXES):
        message, fix = "The name of a conda package ends in .conda or .tar.bz2.", "Check the path."
    else:
        return None
    return CODES.finding("not-a-package", str(path), message, fix)


def case_clash(filename: str, spellings: dict[str, str]) -> Finding | None:
    """`spellings` holds each name so far under its lower-case form, and gains this one."""
    other = spellings.setdefault(filename.lower(), filename)
    if other == filename:
        return None
    message = f"The name differs from {other} only by case, so on a Mac's disk they would be one file."
    return CODES.finding("name-taken", filename, message, _NEW_NUMBER)


def name_taken(known: Entry) -> Finding:
    since = ", and a yank does not free a name" if known.yanked else ""
    if known.sha256:
        message = f"Other bytes were already published under this name (sha256 {known.sha256}){since}."
    else:
        message = f"A file was published under this name, and nothing shows that it had these bytes{since}."
    return CODES.finding("name-taken", known.filename, message, _NEW_NUMBER)


def given_twice(first: Path, second: Path) -> Finding:
    message = f"{first} and {second} have one name and different bytes."
    return CODES.finding("name-taken", first.name, message, "Publish only one of them.")


def still_yanked(entry: Entry) -> Finding:
    message = f"The package stays yanked: {entry.yank_reason}"
    fix = f"To put it back in the index, run `macgpu yank {entry.filename} --undo`."
    return CODES.finding("still-yanked", entry.filename, message, fix)


def reworded(findings: Iterable[Finding], staged: Path, source: Path) -> Iterator[Finding]:
    """The audit saw one staged copy. The user knows the file that they gave, perhaps among many."""
    for finding in findings:
        subject, message, fix = (
            text.replace(str(staged), str(source)) for text in (finding.subject, finding.message, finding.fix)
        )
        if source.name not in subject:
            message += f"\nIn {source}."
        yield finding._replace(subject=subject, message=message, fix=fix)


def clashes(
    root: Path, catalog: Catalog, added: Sequence[Entry], locate: Callable[[str], Path]
) -> Iterator[Finding]:
    """Files that a new package would overwrite, or stand in for."""
    for entry, frozen in clashing(added, catalog.frozen.values()):
        message = f"The channel has frozen other bytes under this name, version and build, as {frozen.path}."
        yield CODES.finding("name-taken", entry.filename, message, _NEW_NUMBER)
    # conda keeps one copy of NAME-VERSION-BUILD in its cache, and prefers the .conda to the .tar.bz2.
    stems = {entry.stem.lower(): entry for entry in catalog.entries.values()}
    for entry in added:
        twin = stems.setdefault(entry.stem.lower(), entry)
        if twin is not entry and (twin.yanked or not _same_contents(entry, twin, locate)):
            state = "is yanked" if twin.yanked else "has other contents"
            message = f"conda would take it for {twin.filename}, which {state}."
            yield CODES.finding("name-taken", entry.filename, message, _NEW_NUMBER)
        target = root / entry.path
        if os.path.lexists(target) and not has_digest(target, entry.sha256):
            message = f"A different file, which was never published, is in its place: {target}"
            yield CODES.finding("stray-file", entry.filename, message, "Move that file out of the channel.")


def _same_contents(one: Entry, other: Entry, locate: Callable[[str], Path]) -> bool:
    try:
        first, second = (read_info(locate(entry.filename)) for entry in (one, other))
    except (ArchiveError, FileNotFoundError):
        return False
    if first.paths is None or not all(file.sha256 or file.is_link for file in first.paths.values()):
        return False  # Without checksums, equal lists prove nothing.
    return (first.index, first.paths) == (second.index, second.paths)


def missing_dependencies(
    catalog: Catalog, added: Sequence[Entry], refused: Sequence[str]
) -> Iterator[Finding]:
    """Silent about a dependency that is among the `refused` files: that has a finding of its own."""
    pool = Pool([*catalog.entries.values(), *added])
    excused = {layout.package_of(filename) for filename in refused}
    for entry in added:
        for spec in pool.unmet(entry):
            if spec_name(spec) not in excused:
                yield pool.unmet_finding(entry, spec, "error")
