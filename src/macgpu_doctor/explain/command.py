"""`explain LOG|-`, for the pyz, the conda package and `macgpu explain`."""

from __future__ import absolute_import, unicode_literals

import argparse
import sys

from macgpu_doctor.compat import TYPE_CHECKING, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.findings import has_errors, report_document
from macgpu_doctor.explain.diagnosis import Explanation, explain_stream, quote  # noqa: F401
from macgpu_doctor.report import print_findings, print_json, say
from macgpu_doctor.stacks import Stack  # noqa: F401

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401


def explain_file(path, stacks):
    # type: (str, Sequence[Stack]) -> Explanation
    """Explain a file, or standard input for "-"."""
    if to_text(path) == "-":
        return explain_stream(getattr(sys.stdin, "buffer", sys.stdin), stacks)  # type: ignore[arg-type]
    try:
        with open(path, "rb") as log:
            return explain_stream(log, stacks)
    except EnvironmentError as error:
        raise MacgpuError(
            "Cannot read {}: {}.".format(to_text(path), to_text(error.strerror)),
            "Give the path of one log file, or - to read standard input.",
        )


def print_explanation(explanation):
    # type: (Explanation) -> None
    print_findings(explanation.findings)
    if has_errors(explanation.findings):
        return
    if explanation.first_error:
        say("No known cause. The first real error is:\n  " + quote(explanation.first_error))
    elif not explanation.findings:
        say("No known cause, and no line of this log looks like an error.")


def run(path, as_json, stacks=()):
    # type: (str, bool, Sequence[Stack]) -> int
    explanation = explain_file(path, stacks)
    if as_json:
        line = explanation.first_error
        print_json(report_document(explanation.findings, first_error=line._asdict() if line else None))
    else:
        print_explanation(explanation)
    return 1 if has_errors(explanation.findings) else 0


def main(argv):
    # type: (list[str]) -> int
    parser = argparse.ArgumentParser(
        prog="macgpu-doctor explain",
        description="Name the cause of a failed build, install or import, and its fix.",
        epilog="Example: python -c 'import torch' 2>&1 | python macgpu-doctor.pyz explain -",
    )
    parser.add_argument("log", metavar="LOG", help="a log file, or - for standard input")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(argv)
    return run(options.log, options.json)
