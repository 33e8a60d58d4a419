"""Read the audit of a solved environment: what stops it from loading, and which build may be the cause."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from posixpath import basename

from macgpu.audit import Report
from macgpu.audit.libraries import PLACES_TRIED
from macgpu.channel import Entry, layout
from macgpu.findings import Finding
from macgpu.freezing.codes import CODES
from macgpu_doctor.core.wording import few

_NOT_FOUND = ("unresolved-dylib", "builder-path")
# The subject of these is a library, and another build of its package may end them.
_BETWEEN_PACKAGES = (*_NOT_FOUND, "incompatible-dylib", "missing-symbol")


@dataclass(frozen=True)
class Fault:
    """An error of the audit, in the package `entry`."""

    entry: Entry
    finding: Finding

    @property
    def reason(self) -> str:
        about = f"{self.finding.subject}: " if self.finding.code in _BETWEEN_PACKAGES else ""
        message = self.finding.message.partition(f"\n{PLACES_TRIED}")[0]
        return f"{self.entry.filename} will not load on macOS 10.13 [{self.finding.code}]. {about}{message}"


@dataclass
class Verdict:
    """Each remedy is a set of third-party builds to do without, and why. The likeliest comes first."""

    faults: list[Fault] = field(default_factory=list)
    remedies: list[dict[str, Fault]] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)


def judge(reports: Mapping[Entry, Report]) -> Verdict:
    verdict = Verdict()
    for entry, report in reports.items():
        for finding in report.findings:
            if finding.severity == "warning":
                verdict.warnings.append(finding._replace(message=f"{finding.message}\nIn {entry.filename}."))
            elif finding.severity == "error" and (parts := _optional_parts(entry, finding, reports)):
                message = f"Nothing supplies {finding.subject}, so these files will not load: {few(parts)}."
                fix = "If you need them, add the package that has this library to the environment file."
                verdict.warnings.append(CODES.finding("optional-part", entry.filename, message, fix))
            elif finding.severity == "error":
                verdict.faults.append(Fault(entry, finding))

    # A build that is bad in itself goes first, since other faults may only follow from it.
    if certain := [fault for fault in verdict.faults if fault.finding.code not in _BETWEEN_PACKAGES]:
        verdict.faults = certain
        if all(layout.is_frozen(fault.entry.path) for fault in certain):
            verdict.remedies = [{fault.entry.stem: fault for fault in reversed(certain)}]
    elif verdict.faults:
        fault = verdict.faults[0]
        suspects = dict.fromkeys([fault.entry, *_suppliers(fault.finding.subject, reports)])
        verdict.remedies = [{entry.stem: fault} for entry in suspects if layout.is_frozen(entry.path)]
    return verdict


def _unversioned(library: str) -> str:
    """The same for libffi.7.dylib and libffi.8.dylib, and for libpng15.dylib and libpng16.16.dylib."""
    return re.sub(r"[-_\d]*(\..*)?$", "", basename(library), count=1)


def _suppliers(library: str, reports: Mapping[Entry, Report]) -> list[Entry]:
    """The packages that hold some version of a library."""
    wanted = _unversioned(library)
    return [
        entry
        for entry, report in reports.items()
        if any(_unversioned(binary["path"]) == wanted for binary in report.binaries)
    ]


def _optional_parts(entry: Entry, finding: Finding, reports: Mapping[Entry, Report]) -> list[str]:
    """The files at fault, if they are plug-ins for something that is not installed, as MKL's for TBB is.

    Every build of such a package has them, so to bar it would leave none.
    """
    if finding.code not in _NOT_FOUND or not layout.is_frozen(entry.path):
        return []
    binaries = reports[entry].binaries
    parts = [binary["path"] for binary in binaries if finding.subject in binary["needs"]]
    linked = {basename(name) for each in reports.values() for one in each.binaries for name in one["needs"]}
    in_use = set(map(_unversioned, linked))
    is_needed = any(path.startswith("bin/") or _unversioned(path) in in_use for path in parts)
    if is_needed or 2 * len(parts) >= len(binaries) or _suppliers(finding.subject, reports):
        return []
    return parts
