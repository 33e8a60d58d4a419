"""`smoke`, for the pyz, the conda package and `macgpu smoke`."""

from __future__ import absolute_import, unicode_literals

import argparse
import os
import sys

from macgpu_doctor.compat import TYPE_CHECKING, native, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.findings import has_errors
from macgpu_doctor.core.frameworks import BY_NAME, PYTORCH, TORCHVISION
from macgpu_doctor.probes.machine import Machine
from macgpu_doctor.report import json_text, print_findings, print_json, say
from macgpu_doctor.smoke.environment import find_environment, usual_pythons
from macgpu_doctor.smoke.installed import framework_builds, overwritten
from macgpu_doctor.smoke.owner_report import make_report, public_text
from macgpu_doctor.smoke.trial import Trial, run_trial  # noqa: F401

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401

    from macgpu_doctor.smoke.environment import Environment  # noqa: F401
    from macgpu_doctor.smoke.installed import Build  # noqa: F401

REPORT = "macgpu-smoke.json"
TIMEOUT = 900


def _save(content, path):
    # type: (bytes, str) -> None
    try:
        with open(native(path), "wb") as file:
            file.write(content)
    except EnvironmentError as error:
        message = "Cannot write {}: {}.".format(path, to_text(error.strerror))
        raise MacgpuError(message, "Give --report the path of a file in a folder that you can write to.")


def _print_trial(trial):
    # type: (Trial) -> None
    for check in trial.checks:
        say("  {0.status:8} {0.name:12} {0.detail}".format(check))
    print_findings(trial.findings)


def _try(environment, builds, framework, seconds):
    # type: (Environment, list[Build], str, float) -> Trial
    """An overwritten package comes first: it is the cause of whatever else went wrong."""
    trial = run_trial(environment.python, framework, seconds)
    tried = [BY_NAME[framework].package] + ([TORCHVISION.package] if framework == PYTORCH.name else [])
    ours = [build for build in builds if build.package.name in tried]
    return trial._replace(
        findings=overwritten(environment, ours, has_errors(trial.findings)) + trial.findings
    )


def run(python, report_path, seconds, as_json, preferred=()):
    # type: (str | None, str, float, bool, Sequence[str]) -> int
    """Try each framework of `python`, or else of the first usual Python that has one. Returns the status."""
    machine = Machine()
    if python is None:
        candidates = list(preferred) + usual_pythons(machine) + [to_text(sys.executable)]
    else:
        is_path = "/" in python or os.path.isdir(native(python))
        candidates = [to_text(os.path.abspath(native(python))) if is_path else python]
    environment = find_environment(machine, candidates)

    def note(text):
        # type: (str) -> None
        say(text, err=as_json)

    builds, trials = framework_builds(machine, environment), []
    for framework in environment.frameworks:
        note("Trying {} with {} (Python {}).".format(framework, environment.python, environment.version))
        if framework in environment.from_outside and environment.packages:
            note("This copy comes from outside the environment, such as ~/.local, and hides conda's.")
        trials.append(_try(environment, builds, framework, seconds))
        if not as_json:
            _print_trial(trials[-1])

    report = make_report(machine, environment, trials, builds)
    if as_json:
        print_json(report)
    if not report["mac"]:
        note("This is not a Mac. The advice assumes one, and the report is no evidence for a package.")
    _save((json_text(report) + "\n").encode("ascii"), report_path)
    failed = [trial for trial in trials if has_errors(trial.findings)]
    for trial in failed:
        log_path = "{}-{}.log".format(os.path.splitext(report_path)[0], trial.framework)
        _save(public_text(to_text(trial.log), environment.prefix, machine.home).encode("utf-8"), log_path)
        note("The whole output is in {}.".format(log_path))
    note(
        "Wrote {}, which holds no personal details. Please share it, whether or not the test passed.".format(
            report_path
        )
    )
    return 1 if failed else 0


def main(argv):
    # type: (list[str]) -> int
    parser = argparse.ArgumentParser(
        prog="macgpu-doctor smoke",
        description="Try each installed framework on the GPU, and write a report.",
        epilog="Example: conda activate NAME && python macgpu-doctor.pyz smoke",
    )
    parser.add_argument(
        "--python",
        type=to_text,
        help="a Python, or an environment's folder, to use in place of the active one",
    )
    parser.add_argument(
        "--report",
        type=to_text,
        default=REPORT,
        metavar="FILE",
        help="where to write the report; default: %(default)s",
    )
    parser.add_argument(
        "--timeout",
        type=int,
        default=TIMEOUT,
        metavar="SECONDS",
        help="how long each framework may take; default: %(default)s",
    )
    parser.add_argument("--json", action="store_true", help="print the report")
    options = parser.parse_args(argv)
    if options.timeout < 1:
        parser.error("--timeout must be at least 1")
    # Whoever starts this with an environment's own Python means that environment.
    return run(options.python, options.report, options.timeout, options.json, [to_text(sys.executable)])
