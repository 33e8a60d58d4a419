"""Take an owner's smoke report as evidence for the builds that it was made with."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.entries import Entry, SmokeResult
from macgpu.channel.upkeep.editing import CatalogEdit, editing
from macgpu.errors import MacgpuError
from macgpu.findings import REPORT_VERSION
from macgpu_doctor.core.frameworks import BY_NAME, Framework
from macgpu_doctor.core.versions import version_key

MAX_REPORT_BYTES = 1024 * 1024
MAX_TEXT_LENGTH = 200

_Value = TypeVar("_Value")
_RUN_SMOKE = "Ask for the macgpu-smoke.json that `macgpu smoke` writes on the Mac, unchanged."


@dataclass(frozen=True)
class _Trial:
    """`build` is the NAME-VERSION-BUILD that was tried. It is empty if the framework was not our package."""

    framework: Framework
    build: str
    result: SmokeResult


def record(channel: Channel, path: Path, dry_run: bool = False) -> CatalogEdit:
    """Add each framework's result to its build. The entries that are returned have only that result."""
    trials, builds = _read_report(path)
    with editing(channel, dry_run) as change:
        before = after = channel.catalog()
        recorded: list[Entry] = []
        refusals = []
        for trial in trials:
            entries = _entries(before, trial.build)
            if not entries:
                refusals.append(_refusal(trial))
            recorded += (replace(entry, smoke_results=(trial.result,)) for entry in entries)
            after = after.with_entries(
                replace(entry, smoke_results=tuple(sorted({*entry.smoke_results, trial.result})))
                for entry in entries
            )
        if not recorded:
            raise MacgpuError(
                f"{path} is a report for other builds. {' '.join(refusals)}",
                "Record the report in the channel that those builds came from. `macgpu list` shows this "
                "channel's builds.",
            )
        if change:
            channel.save(change, after)
    tried = {trial.build for trial in trials}
    notes = [
        f"The test ran with {build}, which this channel does not have."
        for build in builds
        if build not in tried and not _entries(before, build)
    ]
    findings = [CODES.finding("other-build", path.name, message) for message in (*refusals, *notes)]
    return CatalogEdit(recorded, after != before, findings)


def _entries(catalog: Catalog, build: str) -> list[Entry]:
    return [entry for entry in catalog.published() if entry.stem == build]


def _refusal(trial: _Trial) -> str:
    if trial.build:
        return f"The channel has no {trial.build}."
    return f"The {trial.framework.title} that ran was not the package {trial.framework.package}."


def _read_report(path: Path) -> tuple[list[_Trial], list[str]]:
    """The trials, and each of our packages that was installed, as NAME-VERSION-BUILD."""
    with path.open("rb") as stream:
        data = stream.read(MAX_REPORT_BYTES + 1)
    try:
        if len(data) > MAX_REPORT_BYTES:
            raise ValueError("it is over 1 MiB")
        report = json.loads(data)
        if (version := _field(report, "version", int)) > REPORT_VERSION:
            raise MacgpuError(f"{path} is a report of the newer format {version}.", "Upgrade macgpu.")
        frameworks = _field(report, "frameworks", list)
        if not report.get("mac"):
            raise MacgpuError(
                f"{path} was not made on a Mac, so it says nothing about the packages.", _RUN_SMOKE
            )
        packages = {
            _text(package, "name"): (_text(package, "version"), _text(package, "build"))
            for package in _field(report, "packages", list)
        }
        trials = [_trial(report, each, packages) for each in frameworks]
        if not trials or len({trial.framework for trial in trials}) < len(trials):
            raise ValueError("it does not have one result for each framework")
    except UnicodeError:
        raise MacgpuError(f"{path} is not UTF-8 text.", f"Save it as UTF-8. {_RUN_SMOKE}") from None
    except (ValueError, RecursionError) as error:
        raise MacgpuError(f"{path} is not a smoke report: {error}.", _RUN_SMOKE) from None
    return trials, ["-".join((name, *rest)) for name, rest in packages.items()]


def _trial(report: Any, trial: Any, packages: dict[str, tuple[str, str]]) -> _Trial:
    framework, passed = BY_NAME.get(_text(trial, "name")), _field(trial, "passed", bool)
    if framework is None:
        raise ValueError(f"macgpu has no framework named {_text(trial, 'name')}")
    checks = _field(trial, "checks", list)
    details = {
        _text(check, "name"): _text(check, "detail") for check in checks if _text(check, "status") == "passed"
    }
    failed = [_text(check, "name") for check in checks if _text(check, "status") == "failed"]
    if passed and (failed or "gpu" not in details):
        raise ValueError(f"it says that {framework.title} passed, and its checks do not")
    result = SmokeResult(
        gpu=details.get("gpu", "").partition(", compute capability")[0],
        macos=_text(report["mac"], "macos"),
        macos_build=_text(report["mac"], "build"),
        date=_text(report, "date"),
        passed=passed,
        failed_check=next(iter(failed), ""),
    )
    if framework.package not in packages:
        return _Trial(framework, "", result)
    version, build = packages[framework.package]
    # Only a pass is marked as evidence. For a failure, only the imported version tells what ran.
    imported = version_key(re.split(r"(?<=\d)[a-z+]", details.get("import", version))[0])[:3]
    is_ours = _field(trial, "evidence", bool) if passed else imported == version_key(version)[:3]
    return _Trial(framework, f"{framework.package}-{version}-{build}" if is_ours else "", result)


def _field(holder: Any, key: str, kind: type[_Value]) -> _Value:
    value = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise ValueError(f"its `{key}` is missing, or is of the wrong kind")
    return value


def _text(holder: Any, key: str) -> str:
    return " ".join(_field(holder, key, str).split())[:MAX_TEXT_LENGTH]
