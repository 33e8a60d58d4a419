"""Conda's dependency specs, such as `cudnn-mac 7.4.2.* cuda100_*`.

py-rattler does the matching. It is imported only then, because most audits never match a spec.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol

from macgpu.errors import MacgpuError
from macgpu.formats.repodata import Record

if TYPE_CHECKING:
    from rattler import MatchSpec

MAX_SPEC_LENGTH = 500  # py-rattler's parser overflows its stack on some thousands of nested brackets.

_NAME = re.compile(r"\s*(?:\S*::)?([\w.-]*)")
_PIN = re.compile(r"=*\s*(\d+(?:\.\d+)+)[.*]*(?:[\s=]|$)|>=(\d+(?:\.\d+)+),<[\d.]+a0")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")


class Candidate(Protocol):
    """What a spec can ask of a package."""

    @property
    def name(self) -> str: ...
    @property
    def version(self) -> str: ...
    @property
    def build(self) -> str: ...
    @property
    def build_number(self) -> int: ...


def spec_name(spec: str) -> str:
    """The package that a conda spec or a pip requirement names."""
    match = _NAME.match(spec)
    return match[1].lower() if match else ""


def pinned_version(specs: Iterable[str], name: str) -> str:
    """The one series of `name` that the specs ask for, as `3.6.*` and `>=3.6,<3.7.0a0` do. Else empty."""
    for spec in specs:
        if spec_name(spec) == name and (match := _PIN.match(spec.lower().partition(name)[2].strip())):
            return match[1] or match[2]
    return ""


@cache
def _parse(spec: str) -> "MatchSpec | None":
    from rattler import MatchSpec
    from rattler.exceptions import InvalidMatchSpecError

    try:
        return MatchSpec(spec) if len(spec) <= MAX_SPEC_LENGTH else None
    except InvalidMatchSpecError:
        return None


def _require(spec: str) -> "MatchSpec":
    if (parsed := _parse(spec)) is None:
        raise MacgpuError(f"`{spec}` is not a conda dependency.", "Correct it in the recipe.")
    return parsed


def is_spec(text: str) -> bool:
    return _parse(text) is not None


def version_and_build(spec: str) -> tuple[str, str]:
    """What a spec asks of each, such as ("1.7.*", "") or ("==1.7.1", "py37_0"). Empty means anything."""
    parsed = _require(spec)
    version, build = (part if part and part != "*" else "" for part in (parsed.version, parsed.build))
    return version, build


def satisfies(package: Candidate, spec: str) -> bool:
    """False also if the spec or the package is malformed."""
    from rattler import BuildString, PackageRecord
    from rattler.exceptions import InvalidPackageNameError, InvalidVersionError

    build = BuildString.new_unchecked(package.build)
    try:
        record = PackageRecord(package.name, package.version, build, package.build_number, "osx-64")
    except (InvalidPackageNameError, InvalidVersionError, OverflowError):
        return False
    return (parsed := _parse(spec)) is not None and parsed.matches(record)


def _admits(version_spec: str, version: str) -> bool:
    from rattler import Version, VersionSpec
    from rattler.exceptions import InvalidVersionError

    try:
        return VersionSpec(version_spec).matches(Version(version))
    except InvalidVersionError:
        return False


def admits_series(specs: Sequence[str], series: str) -> bool:
    """Whether some release of a series, such as 10.0 or 10.0.130 of "10.0", meets all the specs."""
    ranges = [_require(spec).version or "*" for spec in specs]
    bounds = [
        number for text in ranges for number in _NUMBER.findall(text) if number.startswith(f"{series}.")
    ]
    releases = [release for bound in (series, *bounds) for release in (bound, f"{bound}.1")]
    return any(all(_admits(text, release) for text in ranges) for release in releases)


def best_match(spec: str, records: Iterable[Record]) -> Record | None:
    """The record that a solver prefers among those that meet the spec."""
    from rattler import Version

    _require(spec)
    return max(
        (record for record in records if satisfies(record, spec)),
        key=lambda record: (not record.has_track_features, Version(record.version), record.build_number),
        default=None,
    )
