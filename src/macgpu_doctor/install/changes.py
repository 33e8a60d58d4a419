"""What must change to bring an environment to a lock."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.versions import major_minor

if TYPE_CHECKING:
    from typing import Any, Mapping, Sequence  # noqa: F401

    from macgpu_doctor.install.catalog import Package  # noqa: F401

    Records = Mapping[str, Mapping[str, Any]]

# `before` and `after` are a version and a build string. One is empty if the package comes or goes.
Change = NamedTuple("Change", [("name", str), ("before", str), ("after", str)])

# `add_ons` are the packages that the user added, with whatever only they still need. They stay.
Plan = NamedTuple(
    "Plan", [("changes", "list[Change]"), ("incoming", "list[Package]"), ("add_ons", "list[str]")]
)


def _build(record):
    # type: (Mapping[str, Any] | None) -> str
    return "{} {}".format(record["version"], record["build"]) if record else ""


def is_installed(package, installed):
    # type: (Package, Records) -> bool
    """A client records one or both of the hashes."""
    record = installed.get(package.name) or {}
    hashes = [key for key in ("sha256", "md5") if record.get(key) and key in package.record]
    return _build(record) == _build(package.record) and all(record[k] == package.record[k] for k in hashes)


def _with_needs(names, installed, locked):
    # type: (set[str], Records, set[str]) -> set[str]
    found, waiting = set(names), list(names)
    while waiting:
        needs = {re.split(r"[ =<>!~\[]", spec)[0] for spec in installed[waiting.pop()].get("depends") or []}
        waiting += needs.intersection(installed) - locked - found
        found.update(waiting)
    return found


def plan_changes(packages, installed, came_with_it):
    # type: (Sequence[Package], Records, Sequence[str]) -> Plan
    locked = {package.name for package in packages}
    add_ons = _with_needs(set(installed) - locked - set(came_with_it), installed, locked)
    pythons = [each.record for each in packages if each.name == "python"] + [installed.get("python") or {}]
    # A noarch package lies in the folder of the Python that it was installed for.
    has_moved = len({major_minor(python["version"]) for python in pythons if python}) > 1
    incoming = [
        each
        for each in packages
        if not is_installed(each, installed) or (has_moved and each.record.get("noarch") == "python")
    ]
    changes = [Change(each.name, _build(installed.get(each.name)), _build(each.record)) for each in incoming]
    changes += [Change(name, _build(installed[name]), "") for name in set(installed) - locked - add_ons]
    return Plan(sorted(changes), incoming, sorted(add_ons))
