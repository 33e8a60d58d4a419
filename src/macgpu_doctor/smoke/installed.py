"""What conda installed of ours in an environment, and whether those files are still in place."""

from __future__ import absolute_import, unicode_literals

import io
import json
import os
import re
from collections import OrderedDict

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, native, quote
from macgpu_doctor.core.frameworks import BY_PACKAGE, TOOLKIT_PACKAGE
from macgpu_doctor.core.versions import major_minor
from macgpu_doctor.core.wording import listing
from macgpu_doctor.smoke.codes import CODES
from macgpu_doctor.smoke.environment import Package

if TYPE_CHECKING:
    from typing import Any, Sequence  # noqa: F401

    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.probes.machine import Machine  # noqa: F401
    from macgpu_doctor.smoke.environment import Environment  # noqa: F401

# `sha256` is that of the package's file, or empty. `fault` says what has overwritten it, or is empty.
# `pip_names` are the distributions that pip has put in its place. `guards` are the package's own .dist-info
# folders, if pip has put its own beside them: they have no RECORD, so `pip uninstall` may stop at them.
Build = NamedTuple(
    "Build",
    [
        ("package", Package),
        ("sha256", str),
        ("fault", str),
        ("pip_names", "list[str]"),
        ("guards", "list[str]"),
    ],
)

_CHANGE = re.compile(r"^([+-])(?:\S*::)?([\w-]+-mac)-([^-\s]+)-([^-\s]+)$", re.MULTILINE)
_CODE = (".py", ".so", ".dylib")


def _text(path):
    # type: (str) -> str
    """Whole, unlike Machine.read: a framework's record lists thousands of files."""
    if not os.path.isfile(native(path)):
        return ""
    with io.open(native(path), encoding="utf-8", errors="replace") as file:
        return file.read()


def _record(prefix, package):
    # type: (str, Package) -> dict[str, Any]
    try:
        record = json.loads(_text("{}/conda-meta/{}.json".format(prefix, "-".join(package))))
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def _forgotten(environment, history):
    # type: (Environment, str) -> list[Package]
    """`conda list` deletes its record of a package that pip has replaced. The history still has it."""
    last = OrderedDict()  # type: dict[str, Package]
    for sign, name, version, build in _CHANGE.findall(history):
        if sign == "+":
            last[name] = Package(name, version, build)
        elif last.get(name) == (name, version, build):
            del last[name]
    recorded = [package.name for package in environment.packages]
    return [package for package in last.values() if package.name not in recorded]


def _from_pip(machine, site, module):
    # type: (Machine, str, str) -> list[tuple[str, str]]
    """Name and version of each distribution, such as tf-nightly, that has the module and is not conda's."""
    found = []
    for folder in machine.names(site, "*-*.dist-info"):
        if _text("{}/{}/INSTALLER".format(site, folder)).strip() not in ("", "conda"):
            name, _, version = folder[: -len(".dist-info")].partition("-")
            files = "\n" + _text("{}/{}/RECORD".format(site, folder))
            if name.lower() == module or "\n{}/__init__.py,".format(module) in files:
                found.append((name.replace("_", "-"), version))
    return found


def _count_changed(prefix, record):
    # type: (str, dict[str, Any]) -> int
    """The code files that are gone, or of another size than in the package. conda itself rewrites some."""
    count = 0
    for entry in record.get("paths_data", {}).get("paths", []):
        path, sha256 = native(prefix + "/" + entry["_path"]), entry.get("sha256")
        if entry["_path"].endswith(_CODE) and not os.path.islink(path):
            size = entry.get("size_in_bytes") if entry.get("sha256_in_prefix", sha256) == sha256 else None
            count += not os.path.exists(path) or size not in (None, os.path.getsize(path))
    return count


def _inspect(machine, environment, package):
    # type: (Machine, Environment, Package) -> Build
    site = "{}/lib/python{}/site-packages".format(environment.prefix, major_minor(environment.version))
    record, stem = _record(environment.prefix, package), "{0.name} {0.version}".format(package)
    from_pip = _from_pip(machine, site, BY_PACKAGE[package.name].module)
    changed = _count_changed(environment.prefix, record)
    if from_pip:
        fault = "pip has installed {} over {}.".format(listing(" ".join(each) for each in from_pip), stem)
    elif package not in environment.packages:
        fault = "conda installed {}, but something else has since removed or replaced it.".format(stem)
    elif changed:
        fault = "Of the files of {}, {} changed or gone.".format(
            stem, "1 is" if changed == 1 else "{} are".format(changed)
        )
    else:
        fault = ""
    pattern = "{}*-{}*.dist-info".format(BY_PACKAGE[package.name].module, package.version)
    own = [site + "/" + name for name in machine.names(site, pattern)] if from_pip else []
    guards = [folder for folder in own if not machine.exists(folder + "/RECORD")]
    return Build(package, record.get("sha256") or "", fault, [name for name, _ in from_pip], guards)


def _history(environment):
    # type: (Environment) -> str
    return _text(environment.prefix + "/conda-meta/history")


def framework_builds(machine, environment):
    # type: (Machine, Environment) -> list[Build]
    """Each framework package of ours that conda has installed, and has not removed."""
    packages = environment.packages + _forgotten(environment, _history(environment))
    return [_inspect(machine, environment, package) for package in packages if package.name in BY_PACKAGE]


def _restore_commands(environment, builds):
    # type: (Environment, Sequence[Build]) -> list[str]
    """pip goes first: conda would leave those of its files that our package does not have."""
    prefix, names = quote(environment.prefix), [quote(name) for build in builds for name in build.pip_names]
    specs = ["=".join(build.package) for build in builds]
    specs += [
        TOOLKIT_PACKAGE + "=" + each.version for each in environment.packages if each.name == TOOLKIT_PACKAGE
    ]
    by_micromamba = re.search(r"(?m)^# cmd: .*?\bmicromamba ", _history(environment))
    install = "{} install -p {} --force-reinstall -c macgpu -c conda-forge {}".format(
        "micromamba" if by_micromamba else "conda", prefix, " ".join(map(quote, specs))
    )
    uninstall = ["{}/bin/python -m pip uninstall -y {}".format(prefix, " ".join(names))] if names else []
    return ["rm -r " + quote(folder) for build in builds for folder in build.guards] + uninstall + [install]


def overwritten(environment, builds, has_failed):
    # type: (Environment, Sequence[Build], bool) -> list[Finding]
    """One finding for all of `builds` that have a fault, with the commands that restore them."""
    faulty = [build for build in builds if build.fault]
    if not faulty:
        return []
    lines = ["To restore the GPU build, run:"] + [
        "  " + line for line in _restore_commands(environment, faulty)
    ]
    if any(build.pip_names for build in faulty):
        lines.append(
            "If the test still fails, pip has replaced dependencies too. Create the environment again."
        )
    subject = listing(BY_PACKAGE[build.package.name].name for build in faulty)
    message, severity = "\n".join(build.fault for build in faulty), "error" if has_failed else "warning"
    return [CODES.finding("framework-overwritten", subject, message, "\n".join(lines), severity)]
