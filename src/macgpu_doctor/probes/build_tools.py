"""What a build needs or trips over: Apple's developer tools, Homebrew and the disk."""

from __future__ import absolute_import, unicode_literals

import posixpath
import re

from macgpu_doctor.compat import to_text
from macgpu_doctor.facts import DeveloperTools, XcodeApp
from macgpu_doctor.probes.machine import Machine  # noqa: F401
from macgpu_doctor.probes.privacy import public_path
from macgpu_doctor.tables.homebrew import FORMULAE

_NUMBERS = r"([0-9]+(?:\.[0-9]+){1,2})"


def _version(label, text):
    # type: (str, str) -> str
    match = re.search("^" + label + _NUMBERS, text, re.MULTILINE)
    return match.group(1) if match else ""


def _printed(machine, *command):
    # type: (Machine, str) -> str
    result = machine.run(list(command), with_errors=True)
    return result.text if result else ""


def _app_version(machine, app):
    # type: (Machine, str) -> str
    plist = machine.read_plist(app + "/Contents/version.plist")
    return _version("", to_text(plist.get("CFBundleShortVersionString", "")))


def _apps(machine):
    # type: (Machine) -> list[XcodeApp]
    paths = ["/Applications/" + name for name in machine.names("/Applications", "*Xcode*.app")]
    apps = [XcodeApp(public_path(path, machine.home), _app_version(machine, path)) for path in paths]
    return [app for app in apps if app.version]


def developer_tools(machine):
    # type: (Machine) -> DeveloperTools | None
    """Without developer tools, clang and xcodebuild open a dialog. xcode-select does not."""
    selection = machine.run(["xcode-select", "-p"])
    if selection is None:
        return None
    folder = selection.text.strip().rstrip("/") if selection.status == 0 else ""
    by_variable = bool(machine.environ.get("DEVELOPER_DIR"))
    if not folder:
        return DeveloperTools("", "", "", False, False, _apps(machine), by_variable)
    compiler = _printed(machine, "clang", "--version")
    llvm = _version("Apple (?:LLVM|clang) version ", compiler)
    if folder.endswith("/CommandLineTools"):
        receipt = machine.output("pkgutil", "--pkg-info=com.apple.pkg.CLTools_Executables") or ""
        selected, report, version = (
            "command-line-tools",
            "",
            re.sub(r"\.0$", "", _version("version: ", receipt)),
        )
    else:
        selected, report = "xcode", _printed(machine, "xcodebuild", "-version")
        version = _version("Xcode ", report) or _app_version(machine, folder.split("/Contents/Developer")[0])
    if re.search(
        "invalid (?:active developer|DEVELOPER_DIR) path|developer path .* does not exist", compiler
    ):
        selected = "broken"
    return DeveloperTools(
        selected=selected,
        version=version,
        llvm=llvm,
        foreign_clang=not llvm and "clang version" in compiler,
        needs_license=bool(re.search("agree.*license", compiler + report, re.IGNORECASE)),
        apps=_apps(machine),
        by_variable=by_variable,
    )


def homebrew(machine):
    # type: (Machine) -> list[str]
    """Told by their files: brew itself runs git, which may open the same dialog."""
    return [formula.name for formula in FORMULAE if machine.exists(formula.path)]


def free_disk_gb(machine):
    # type: (Machine) -> int | None
    """On the disk where macgpu builds, whose folder may not exist yet."""
    folder = machine.environ.get("MACGPU_WORK") or "/var/tmp"
    while folder.strip("/") and not machine.exists(folder):
        folder = posixpath.dirname(folder)
    return machine.free_gib(folder)
