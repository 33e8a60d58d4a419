"""Audit package files, and read from each what the channel records."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from macgpu.audit import Report, audit_paths
from macgpu.channel import layout
from macgpu.channel.admission.index_json import record_faults
from macgpu.channel.codes import CODES
from macgpu.channel.storage.dependencies import Builds
from macgpu.channel.storage.entries import AuditResult, Entry
from macgpu.channel.storage.indexes import index_record
from macgpu.checksums import Checksums
from macgpu.errors import MacgpuError
from macgpu.findings import Finding, has_errors
from macgpu.formats.archives import ArchiveError
from macgpu.formats.conda_package import PackageInfo, read_index
from macgpu.formats.repodata import Record
from macgpu.formats.specs import spec_name
from macgpu_doctor.core.cuda_toolkit import split_library
from macgpu_doctor.core.frameworks import TOOLKIT_PACKAGE

_CUDNN_LIBRARY = re.compile(r"(?:^|/)libcudnn[^/]*\.(?:dylib|a)$")


@dataclass(frozen=True)
class Audited:
    """`entry` is None if the file is not a whole package under its right name."""

    entry: Entry | None
    findings: list[Finding]


def audit_packages(
    files: Mapping[str, Checksums], locate: Callable[[str], Path], known: Sequence[Entry]
) -> Iterator[tuple[str, Audited]]:
    """Audit `files`, by file name. The audit sees what each depends on, among them and `known`."""
    # The audit would choose among all the builds that it is given, and read each to do so, every time.
    records = {entry.filename: Record.from_index(Path(entry.filename), dict(entry.record)) for entry in known}
    for filename in files:
        with suppress(ArchiveError):  # The audit will say what is wrong with it.
            records[filename] = Record.from_index(Path(filename), read_index(locate(filename)))
    builds = Builds(records.values())

    @cache
    def choose(spec: str) -> Record | None:
        present = (record for record in builds.matching(spec) if locate(record.path.name).is_file())
        newest = next(present, None)
        if newest and newest.has_track_features:
            return next((record for record in present if not record.has_track_features), newest)
        return newest

    for filename, sums in files.items():
        chosen = _dependencies(records[filename], choose) if filename in records else []
        yield filename, _audit(locate(filename), sums, [locate(record.path.name) for record in chosen])


def _dependencies(start: Record, choose: Callable[[str], Record | None]) -> list[Record]:
    """The build that a solver prefers for each name that `start` needs, directly or not."""
    reached, names = [start], {start.name}
    for record in reached:
        for spec in record.depends:
            if (name := spec_name(spec)) not in names:
                names.add(name)
                reached += filter(None, [choose(spec)])
    return reached[1:]


def _audit(path: Path, sums: Checksums, alongside: Sequence[Path]) -> Audited:
    try:
        report = audit_paths([path], alongside=alongside)
    except MacgpuError as error:  # Such as a dependency whose list of files cannot be read.
        return Audited(None, [CODES.finding("not-audited", path.name, error.message, error.fix)])
    info = report.packages.get(path)
    if info is None:
        return Audited(None, report.findings)
    if faults := _misdescriptions(path, info.index):
        codes = {fault.code for fault in faults}  # The audit, too, knows a Linux package when it sees one.
        return Audited(None, [*faults, *(other for other in report.findings if other.code not in codes)])
    record = index_record(info.index, size=sums.size, md5=sums.md5, sha256=sums.sha256)
    entry = Entry.from_record(path.name, info.index["subdir"], record)
    fingerprint, libraries = info.extra.get("macgpu_fingerprint"), _nvidia_libraries(info, report)
    entry = replace(
        entry,
        stack=_stack(entry),
        gpus=report.gpus,
        audit=_result(report.findings),
        tested_on_mac=info.extra.get("macgpu_tests") == "macos",
        fingerprint=None if fingerprint is None else str(fingerprint),
        holds_cudnn="cudnn" in libraries,
        holds_toolkit=bool(libraries - {"cudnn", "cuda"}),
    )
    return Audited(entry, report.findings)


def _misdescriptions(path: Path, index: dict[str, Any]) -> list[Finding]:
    filename = path.name
    if faults := record_faults(index):
        message = f"conda clients could not use this package's info/index.json: {'; '.join(faults)}."
        return [
            CODES.finding("bad-metadata", filename, message, "Fix the recipe, and build the package again.")
        ]
    findings = []
    if fault := _name_fault(path, f"{index['name']}-{index['version']}-{index['build']}"):
        findings.append(CODES.finding("wrong-file-name", filename, *fault))
    if index["subdir"] not in layout.SUBDIRS:
        message = (
            f"This package is built for {index['subdir']}, and the channel holds only osx-64 and noarch "
            "packages."
        )
        findings.append(CODES.finding("wrong-platform", filename, message, "Build the package for osx-64."))
    return findings


def _name_fault(path: Path, stem: str) -> tuple[str, str] | None:
    """A message and a fix."""
    proper = stem + (".conda" if path.name.lower().endswith(".conda") else ".tar.bz2")
    if path.name != proper:
        message = f"The file's name disagrees with its info/index.json, which describes {proper}."
        return message, f"Rename it to {proper}."
    if not layout.is_package_name(proper):
        return "The file's name is too long.", "Shorten the package's name, version or build string."
    if path.suffix == ".conda":
        with zipfile.ZipFile(path) as archive:
            if not {f"info-{stem}.tar.zst", f"pkg-{stem}.tar.zst"} <= set(archive.namelist()):
                message = "The file was renamed after it was packed, so conda could not unpack it."
                return message, "Build the package again under this name."
    return None


def _result(findings: Sequence[Finding]) -> AuditResult:
    if has_errors(findings):
        return "failed"
    return "warnings" if any(finding.severity == "warning" for finding in findings) else "passed"


def _stack(entry: Entry) -> str | None:
    """The toolkit's own version, else the one that the package pins, else its build string's `cuda100`."""
    pins = [spec for spec in entry.depends if spec_name(spec) == TOOLKIT_PACKAGE]
    for text in [entry.version] if entry.name == TOOLKIT_PACKAGE else pins:
        if match := re.search(r"(?<![<!\d.])(?<![<!]=)(\d+\.\d+)", text):
            return match[1]
    match = re.match(r"cuda(\d{1,2})(\d)(?:_|$)", entry.build)
    return f"{match[1]}.{match[2]}" if match else None


def _nvidia_libraries(info: PackageInfo, report: Report) -> set[str]:
    """Such as "cudart". The audit's binaries count too, because a package may have no list of its files."""
    listed = (path for path, file in (info.paths or {}).items() if not file.is_link)
    paths = [*listed, *(binary["path"] for binary in report.binaries)]
    names = {parts[0] for path in paths if "lib" in path and (parts := split_library(path))}
    return names | {"cudnn" for path in paths if _CUDNN_LIBRARY.search(path)}
