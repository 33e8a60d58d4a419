"""Run framework_checks.py for one framework in the user's Python, and say why it failed if it did."""

from __future__ import absolute_import, unicode_literals

import json
import os
import pkgutil
import shutil
import signal
import subprocess
import tempfile
import time

from macgpu_doctor.compat import NamedTuple, native, to_text
from macgpu_doctor.core.findings import Finding, has_errors  # noqa: F401
from macgpu_doctor.explain import Explanation, explain_stream  # noqa: F401
from macgpu_doctor.explain.causes.cause import RUN_DOCTOR
from macgpu_doctor.smoke.codes import CODES

# `status` is passed, skipped or failed.
Check = NamedTuple("Check", [("name", str), ("status", str), ("detail", str)])
# `log` is what the process printed, up to _LOG_LIMIT; the findings quote its lines.
Trial = NamedTuple(
    "Trial", [("framework", str), ("checks", "list[Check]"), ("findings", "list[Finding]"), ("log", bytes)]
)

_SCRIPT = "framework_checks.py"
_LOG_LIMIT = 16 * 1024 * 1024
# The packages must load by rpath alone, and TensorFlow's log is what explains its failures.
_WITHHELD = ("DYLD_", "PYTHONHOME", "PYTHONPATH", "TF_CPP_MIN_LOG_LEVEL")
# As the Mac's shell words them, which is what explain knows.
_SIGNALS = {
    signal.SIGILL: "Illegal instruction: 4",
    signal.SIGABRT: "Abort trap: 6",
    signal.SIGKILL: "Killed: 9",
    signal.SIGBUS: "Bus error: 10",
    signal.SIGSEGV: "Segmentation fault: 11",
}  # type: dict[int, str]
_SEND = "If the doctor finds nothing wrong, attach this report and its --save-facts file to a bug report."


def _wait(child, seconds):
    # type: (subprocess.Popen[bytes], float) -> int | None
    """The exit status, or None if the child had to be stopped. Python 2.7's wait() has no time limit."""
    deadline = time.time() + seconds
    try:
        while child.poll() is None and time.time() < deadline:
            time.sleep(0.02)
        return child.poll()
    finally:
        if child.poll() is None:
            child.kill()
            deadline = time.time() + 2  # One that is stuck in the GPU's driver never ends.
            while child.poll() is None and time.time() < deadline:
                time.sleep(0.02)


def _ending(status, seconds):
    # type: (int | None, float) -> tuple[str, str]
    """The finding's code and the words for a process that did not finish its checks."""
    if status is None:
        return "timed-out", "No answer after {:g} seconds".format(seconds)
    if status < 0:
        return "framework-crashed", _SIGNALS.get(-status, "Ended by signal {}".format(-status))
    return "framework-crashed", "Ended with status {}".format(status)


def _read_checks(path):
    # type: (str) -> list[Check]
    """Each check is recorded as it starts and again as it ends, so only the last can still be `started`."""
    with open(path, "rb") as results:
        checks = [Check(**json.loads(to_text(line))) for line in results if line.endswith(b"\n")]
    return [check for check in checks[:-1] if check.status != "started"] + checks[-1:]


def _unexplained(framework, code, check, explanation):
    # type: (str, str, Check, Explanation) -> Finding
    message = "The {} check failed: {}".format(check.name, check.detail)
    first = explanation.first_error
    if first and check.detail not in first.text:
        message += "\nThe first error was: " + first.text
    if code == "timed-out":
        fix = "A first start can take minutes while the driver compiles for this GPU. Try a longer --timeout."
        return CODES.finding(code, framework, message, fix)
    return CODES.finding(code, framework, message, RUN_DOCTOR + " " + _SEND)


def run_trial(python, framework, seconds):
    # type: (str, str, float) -> Trial
    """Never raises for the framework's sake: a crash or a hang is a failed check."""
    folder = tempfile.mkdtemp(prefix=native("macgpu-smoke-"))
    try:
        return _run_in(folder, python, framework, seconds)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _run_in(folder, python, framework, seconds):
    # type: (str, str, str, float) -> Trial
    script, results, log = (os.path.join(folder, native(name)) for name in (_SCRIPT, "results", "log"))
    with open(script, "wb") as copy:  # This package may be inside a zip file.
        copy.write(pkgutil.get_data(native("macgpu_doctor.smoke"), native(_SCRIPT)) or b"")
    environ = {name: value for name, value in os.environ.items() if not to_text(name).startswith(_WITHHELD)}
    environ[native("TMPDIR")] = folder  # What a crash leaves behind goes with the folder.
    command = [native(python), script, native(framework), native("--need-gpu"), native("--results"), results]
    with open(log, "a+b") as output, open(results, "wb"), open(os.devnull, "rb") as nothing:
        child = subprocess.Popen(
            command, cwd=folder, env=environ, stdin=nothing, stdout=output, stderr=output
        )
        status = _wait(child, seconds)

        checks, code = _read_checks(results), "check-failed"
        cut_short = not checks or checks[-1].status == "started"
        if cut_short or status != int(any(check.status == "failed" for check in checks)):
            code, words = _ending(status, seconds)
            name = "start" if not checks else checks.pop().name if cut_short else "exit"
            checks.append(Check(name, "failed", words))
            output.write(("\n" + words + "\n").encode("ascii"))
        output.seek(0)
        explanation = explain_stream(output)
        output.seek(0)
        printed = output.read(_LOG_LIMIT)

    failed = [check for check in checks if check.status == "failed"]
    # A framework that passed may still have logged errors that it recovered from.
    findings = [finding for finding in explanation.findings if failed or finding.severity != "error"]
    if failed and not has_errors(findings):
        findings.insert(
            0, _unexplained(framework, code, failed[0 if code == "check-failed" else -1], explanation)
        )
    return Trial(framework, checks, findings, printed)
