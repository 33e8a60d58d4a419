"""The report that an owner sends us: what ran, on what, and with what result. It names nobody."""

from __future__ import absolute_import, unicode_literals

import re
import time
from collections import OrderedDict

from macgpu_doctor import __version__
from macgpu_doctor.compat import TYPE_CHECKING, to_text
from macgpu_doctor.core.findings import Finding, has_errors, report_document
from macgpu_doctor.probes import nvidia, system
from macgpu_doctor.probes.machine import Machine  # noqa: F401
from macgpu_doctor.smoke.environment import Environment  # noqa: F401
from macgpu_doctor.smoke.trial import Trial  # noqa: F401

if TYPE_CHECKING:
    from typing import Any, Sequence  # noqa: F401

_PACKAGE_OF = {"pytorch": "pytorch-cuda-mac", "tensorflow": "tensorflow-gpu-mac"}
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


def _public(text, prefix, home):
    # type: (str, str, str) -> str
    for folder, name in ((prefix + "/lib/", "$PREFIX/lib/"), (home + "/", "~/")):
        if folder.count("/") > 2:  # Not /usr/lib/, nor a home folder that is /.
            text = text.replace(folder, name)
    return _HOST.sub(r"\1*", _PERSONAL_FOLDERS.sub(".../", text))


def _release(text):
    # type: (str) -> list[str]
    return re.findall("[0-9]+", text)[:3]


def _is_our_package(environment, trial):
    # type: (Environment, Trial) -> bool
    """A build of the owner's may hide ours from the user's site-packages, or have been installed over it."""
    imported = _release(trial.checks[0].detail)
    return trial.framework not in environment.from_outside and any(
        (package.name, _release(package.version)) == (_PACKAGE_OF[trial.framework], imported)
        for package in environment.packages
    )


def make_report(machine, environment, trials):
    # type: (Machine, Environment, Sequence[Trial]) -> dict[str, Any]
    def public(text):
        # type: (str) -> str
        return _public(text, environment.prefix, machine.home)

    mac = _mac(machine)
    frameworks = []
    for trial in trials:
        passed = not has_errors(trial.findings)
        checks = [check._replace(detail=public(check.detail))._asdict() for check in trial.checks]
        # Evidence for a package is a pass of that package, not of another build, on a Mac.
        is_evidence = bool(passed and mac and _is_our_package(environment, trial))
        fields = [
            ("name", trial.framework),
            ("passed", passed),
            ("evidence", is_evidence),
            ("checks", checks),
        ]
        frameworks.append(OrderedDict(fields))
    findings = [Finding(*map(public, finding)) for trial in trials for finding in trial.findings]
    return report_document(
        findings,
        date=to_text(time.strftime("%Y-%m-%d")),
        frameworks=frameworks,
        mac=mac,
        macgpu=__version__,
        packages=[package._asdict() for package in environment.packages],
        python=environment.version,
    )
