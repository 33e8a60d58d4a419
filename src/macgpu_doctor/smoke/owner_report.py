"""The report that an owner shares: what ran, on what, and with what result. It names nobody."""

from __future__ import absolute_import, unicode_literals

import re
import time
from collections import OrderedDict

from macgpu_doctor import __version__
from macgpu_doctor.compat import TYPE_CHECKING, quote, to_text
from macgpu_doctor.core.findings import Finding, has_errors, report_document
from macgpu_doctor.core.frameworks import BY_NAME
from macgpu_doctor.probes import nvidia, system
from macgpu_doctor.probes.machine import Machine  # noqa: F401
from macgpu_doctor.smoke.environment import Environment  # noqa: F401
from macgpu_doctor.smoke.installed import Build  # noqa: F401
from macgpu_doctor.smoke.trial import Trial  # noqa: F401

if TYPE_CHECKING:
    from typing import Any, Sequence  # noqa: F401

# A folder's name may hold almost anything, so a path runs to the last slash before a colon.
_FOLDERS = r"(?:[^/:\n]*/)+"
_PERSONAL_FOLDERS = re.compile(
    r"(?:~|/Users|/home|/Volumes)/(?:{0}|[^\s:'\",)]*)".format(_FOLDERS)
    + r"|(?<![^\s:'\"(=\[])/(?!/|usr/|Developer/|Library/|System/|Applications/)"
    + _FOLDERS
)
# TensorFlow names the host when it finds no GPU, and a Mac is named after its owner.
_HOST = re.compile(r"(\bhost \(|\bhost(?:name)?: )[^\s,)]+")


def _mac(machine):
    # type: (Machine) -> dict[str, Any] | None
    macos = system.macos(machine)
    if not macos:
        return None
    sip = re.search(r"status: (\w+)", machine.output("csrutil", "status") or "")
    return OrderedDict(
        [
            ("model", (machine.output("sysctl", "-n", "hw.model") or "").strip()),
            ("macos", macos.version),
            ("build", macos.build),
            ("web_driver", nvidia.web_driver(machine).version),
            ("cuda_driver", nvidia.cuda_driver(machine).version),
            ("sip", sip.group(1) if sip else ""),
        ]
    )


def public_text(text, prefix, home):
    # type: (str, str, str) -> str
    """`text` without the names of the user, the Mac and the user's folders."""
    # As the commands that restore a package spell it.
    text = re.sub(
        r"(?:(?<=  )|(?<=-p )){}(?=/bin/python | --)".format(re.escape(quote(prefix))), "$PREFIX", text
    )
    for folder, name in ((prefix + "/lib/", "$PREFIX/lib/"), (home + "/", "~/")):
        if folder.count("/") > 2:  # Not /usr/lib/, nor a home folder that is /.
            text = text.replace(folder, name)
    return _HOST.sub(r"\1*", _PERSONAL_FOLDERS.sub(".../", text))


def _release(text):
    # type: (str) -> list[str]
    return re.findall("[0-9]+", text)[:3]


def _our_package(environment, trial, builds):
    # type: (Environment, Trial, Sequence[Build]) -> dict[str, str] | None
    """The exact build that was tried. One of the owner's may hide ours, or have been installed over it."""
    package = next(
        (each for each in environment.packages if each.name == BY_NAME[trial.framework].package), None
    )
    build = next((each for each in builds if each.package == package), None)
    if not package or trial.framework in environment.from_outside or (build and build.fault):
        return None
    imported = trial.checks[0]
    if imported.status == "passed" and _release(imported.detail) != _release(package.version):
        return None
    return OrderedDict(list(package._asdict().items()) + [("sha256", build.sha256 if build else "")])


def make_report(machine, environment, trials, builds=()):
    # type: (Machine, Environment, Sequence[Trial], Sequence[Build]) -> dict[str, Any]
    def public(text):
        # type: (str) -> str
        return public_text(text, environment.prefix, machine.home)

    mac = _mac(machine)
    frameworks = []
    for trial in trials:
        passed = not has_errors(trial.findings)
        checks = [check._replace(detail=public(check.detail))._asdict() for check in trial.checks]
        # Evidence for a package is a pass of that package, not of another build, on a Mac.
        package = _our_package(environment, trial, builds)
        fields = [
            ("name", trial.framework),
            ("passed", passed),
            ("evidence", bool(passed and mac and package)),
            ("package", package),
            ("checks", checks),
        ]
        frameworks.append(OrderedDict(fields))
    findings = [Finding(*map(public, finding)) for trial in trials for finding in trial.findings]
    overwritten = [build.package for build in builds if build.fault]
    return report_document(
        findings,
        date=to_text(time.strftime("%Y-%m-%d")),
        frameworks=frameworks,
        mac=mac,
        macgpu=__version__,
        packages=[package._asdict() for package in environment.packages if package not in overwritten],
        python=environment.version,
    )
