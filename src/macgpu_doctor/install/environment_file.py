"""Which of the channel's builds an environment file is likely to get, when there is no lock to say.

The standard library has neither a YAML parser nor a solver. So this reads only the names and `=` pins of the
channel's own packages. The client reads the file itself, and what it installed is judged again.
"""

from __future__ import absolute_import, unicode_literals

import json
import re

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, FRAMEWORKS, TOOLKIT_PACKAGE
from macgpu_doctor.core.runtime import holds_nvidia_files
from macgpu_doctor.core.versions import has_prefix, major_minor, version_key

if TYPE_CHECKING:
    from typing import Any, Mapping, Sequence  # noqa: F401

    from macgpu_doctor.install.catalog import Package  # noqa: F401

_PACKAGES = {name: each.package for each in FRAMEWORKS for name in (each.name, each.package)}
_PACKAGES.update({name: name for name in (TOOLKIT_PACKAGE, CUDNN_PACKAGE, "python")})
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*", re.MULTILINE)
_DEPENDENCIES = re.compile(r"^dependencies *:(.*?)(?=^[A-Za-z]|\Z)", re.MULTILINE | re.DOTALL)
_SPEC = re.compile(
    r"(?:^ *- +|[\[,] *)[\"']?(?:[\w/-]+::)?([\w.-]+)(?: *=*([0-9]+(?:\.[0-9]+)*))?", re.MULTILINE
)
_NAME = re.compile(r"^name *: *[\"']?([^\"'\r\n]*?)[\"']? *\r?$", re.MULTILINE)


def _text(data):
    # type: (bytes) -> str
    return _COMMENT.sub("", data.decode("utf-8-sig", "replace"))


def name_in(data):
    # type: (bytes) -> str
    return "".join(_NAME.findall(_text(data))[:1])


def pins_in(data):
    # type: (bytes) -> dict[str, str]
    """The version, or nothing, by the name of each of the channel's packages and of Python."""
    specs = _SPEC.findall("".join(_DEPENDENCIES.findall(_text(data))))
    return {_PACKAGES[name.lower()]: version for name, version in specs if name.lower() in _PACKAGES}


def written(specs):
    # type: (Sequence[str]) -> bytes
    """An environment file for a build that has none."""
    lines = ["channels:", "  - macgpu", "  - conda-forge", "  - nodefaults", "dependencies:"]
    return "".join(line + "\n" for line in lines + ["  - " + json.dumps(spec) for spec in specs]).encode(
        "ascii"
    )


def needed_version(package, name):
    # type: (Package, str) -> str | None
    """The first version in the package's dependency on `name`. None if it has no such dependency."""
    for spec in package.record.get("depends") or []:
        match = re.match(re.escape(name) + r"(?![\w.-])[ =>]*([0-9]+(?:\.[0-9]+)*)?", spec)
        if match:
            return match.group(1) or ""
    return None


def _agrees(version, pin):
    # type: (str | None, str | None) -> bool
    return not version or not pin or has_prefix(version, pin) or has_prefix(pin, version)


def _preference(package):
    # type: (Package) -> tuple[Any, ...]
    """A solver takes the greatest."""
    record = package.record
    return (
        not record.get("track_features"),
        holds_nvidia_files(package.name, package.version, record["build"]),
        version_key(package.version),
        record.get("build_number", 0),
        package.path,
    )


def likely_build(builds, name, pins):
    # type: (Sequence[Package], str, Mapping[str, str]) -> Package | None
    def fits(package):
        # type: (Package) -> bool
        python = needed_version(package, "python")
        return (
            _agrees(package.version, pins.get(name))
            and _agrees(package.cuda, pins.get(TOOLKIT_PACKAGE))
            and _agrees(python and major_minor(python), pins.get("python"))
        )

    candidates = [each for each in builds if each.name == name and not each.withdrawal and fits(each)]
    return max(candidates, key=_preference) if candidates else None


def likely_builds(builds, pins):
    # type: (Sequence[Package], Mapping[str, str]) -> tuple[list[Package], list[str]]
    """The builds, and what the channel lacks."""
    pins, found, lacking = dict(pins), [], []
    for name in [each.package for each in FRAMEWORKS] + [CUDNN_PACKAGE, TOOLKIT_PACKAGE]:
        if name not in pins:
            continue
        build = likely_build(builds, name, pins)
        if not build:
            lacking.append("{} {}".format(name, pins[name]).strip())
            continue
        found.append(build)
        for runtime in (CUDNN_PACKAGE, TOOLKIT_PACKAGE):
            version = needed_version(build, runtime)
            if version is not None and not pins.get(runtime):
                pins[runtime] = version and major_minor(version)
    return found, lacking
