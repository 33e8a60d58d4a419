"""The doctor's command. `macgpu doctor` parses its own options, then calls the same functions."""

from __future__ import absolute_import, unicode_literals

import argparse
import sys

from macgpu_doctor.checks import BUILD, INSTALL, judge
from macgpu_doctor.checks.packages import packages
from macgpu_doctor.compat import TYPE_CHECKING, native, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.findings import has_errors, report_document
from macgpu_doctor.display import print_report
from macgpu_doctor.facts import Facts  # noqa: F401
from macgpu_doctor.facts_file import MAX_BYTES, read_facts, write_facts
from macgpu_doctor.probes import gather
from macgpu_doctor.probes.machine import Machine
from macgpu_doctor.report import print_json, say
from macgpu_doctor.stacks import Stack, bundled_stacks  # noqa: F401

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

STREAM = "-"

_MORE_HELP = """\
other commands:
  explain LOG|-   name the cause of a failed build, install or import
  smoke           try the installed frameworks on the GPU

examples:
  python macgpu-doctor.pyz
  python macgpu-doctor.pyz --for build
  python macgpu-doctor.pyz --save-facts facts.json
"""


def load_facts(path):
    # type: (str | None) -> Facts
    """The facts in a file, on standard input, or (for None) of this machine."""
    if path is None:
        return gather(Machine())
    if to_text(path) == STREAM:
        content = getattr(sys.stdin, "buffer", sys.stdin).read(MAX_BYTES + 1)  # type: Any
        return read_facts(content, "Standard input")
    try:
        with open(path, "rb") as file:
            return read_facts(file.read(MAX_BYTES + 1), to_text(path))
    except EnvironmentError as error:
        message = "Cannot read {}: {}.".format(to_text(path), to_text(error.strerror))
        raise MacgpuError(message, "Give the path of a file that --save-facts wrote.")


def _save_facts(facts, path):
    # type: (Facts, str) -> None
    try:
        with open(path, "wb") as file:
            file.write(write_facts(facts))
    except EnvironmentError as error:
        message = "Cannot write {}: {}.".format(to_text(path), to_text(error.strerror))
        raise MacgpuError(message, "Give the path of a file in a folder that you can write to.")
    say("Saved the facts in {}. They hold no personal details.".format(to_text(path)), err=True)


def report(facts, purpose, stacks, save_to=None, as_json=False):
    # type: (Facts, str, list[Stack], str | None, bool) -> int
    """Save the facts if asked to, judge them and print the result. Returns the exit status."""
    if save_to is not None and to_text(save_to) == STREAM:
        say(to_text(write_facts(facts)).rstrip())
        return 0
    if save_to is not None:
        _save_facts(facts, save_to)
    findings, offered = judge(facts, purpose, stacks), packages(facts, stacks)
    if as_json:
        print_json(report_document(findings, purpose=purpose, packages=[item._asdict() for item in offered]))
    else:
        print_report(facts, purpose, findings, offered)
    return 1 if has_errors(findings) else 0


def main(argv):
    # type: (list[str]) -> int
    parser = argparse.ArgumentParser(
        prog="macgpu-doctor [doctor]",
        description="Check whether this Mac is ready for CUDA. Changes nothing, and needs no sudo.",
        epilog=_MORE_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--for",
        dest="purpose",
        type=str.lower,
        choices=[native(INSTALL), native(BUILD)],
        default=native(INSTALL),
        help="install the packages (the default), or build them",
    )
    parser.add_argument("--facts", metavar="FILE", help="judge saved facts; - reads standard input")
    parser.add_argument("--save-facts", metavar="FILE", help="also save the facts; - prints only them")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--on", help=argparse.SUPPRESS)
    options = parser.parse_args(argv)
    if options.on is not None:
        parser.error("--on needs the whole of macgpu: run `macgpu doctor --on USER@MAC`")
    return report(
        load_facts(options.facts),
        to_text(options.purpose),
        bundled_stacks(),
        options.save_facts,
        options.json,
    )
