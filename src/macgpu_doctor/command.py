"""The doctor's command. `macgpu doctor` parses its own options, then calls the same functions."""

from __future__ import absolute_import, unicode_literals

import argparse
import os
import sys
from collections import OrderedDict

from macgpu_doctor.checks import BUILD, INSTALL, judge
from macgpu_doctor.checks.packages import stack_fits
from macgpu_doctor.compat import TYPE_CHECKING, native, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.findings import has_errors, report_document
from macgpu_doctor.display import print_report
from macgpu_doctor.facts import Facts  # noqa: F401
from macgpu_doctor.facts_file import MAX_BYTES, read_facts, write_facts
from macgpu_doctor.offer import NO_OFFER, Offer, find_offer  # noqa: F401
from macgpu_doctor.probes import gather
from macgpu_doctor.probes.machine import Machine
from macgpu_doctor.report import print_json, say
from macgpu_doctor.stacks import Stack, bundled_stacks, chosen_names  # noqa: F401

if TYPE_CHECKING:
    from typing import Any, Sequence  # noqa: F401

STREAM = "-"

_MORE_HELP = """\
other commands:
  install ADDRESS  install an environment from your channel, and try it on the GPU
  explain LOG|-    name the cause of a failed build, install or import
  smoke            try the installed frameworks on the GPU

examples:
  python macgpu-doctor.pyz
  python macgpu-doctor.pyz --for build --stack pytorch-1.7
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


def choose(stacks, cuda, names):
    # type: (list[Stack], Sequence[str], Sequence[str]) -> list[Stack]
    """The stacks that the user asked about, if any."""
    chosen = chosen_names(OrderedDict((stack.name, stack.cuda) for stack in stacks), cuda, names)
    return [stack for stack in stacks if stack.name in chosen] if cuda or names else []


def origin(path):
    # type: (str | None) -> str
    """What to call the machine whose facts `load_facts` gave. Empty for this one."""
    if path is None:
        return ""
    return "the machine in " + ("these facts" if to_text(path) == STREAM else to_text(path))


def report(facts, purpose, stacks, save_to=None, as_json=False, chosen=(), host="", offer=NO_OFFER):
    # type: (Facts, str, list[Stack], str | None, bool, Sequence[Stack], str, Offer) -> int
    """Save the facts if asked to, judge them and print the result. Returns the exit status."""
    if save_to is not None and to_text(save_to) == STREAM:
        say(to_text(write_facts(facts)).rstrip())
        return 0
    if save_to is not None:
        _save_facts(facts, save_to)
    shown = list(chosen) or stacks
    findings = judge(facts, purpose, shown, chosen=bool(chosen), host=host, offer=offer)
    fits = [fit for stack, fit in zip(stacks, stack_fits(facts, stacks, offer)) if stack in shown]
    if as_json:
        packages = [package._asdict() for fit in fits for package in fit.packages]
        by_stack = [
            OrderedDict(
                [("name", fit.name), ("cuda", fit.cuda), ("usable", not fit.needs), ("needs", fit.needs)]
            )
            for fit in fits
        ]
        print_json(report_document(findings, purpose=purpose, packages=packages, stacks=by_stack))
    else:
        print_report(facts, purpose, findings, fits, offer)
    return 1 if has_errors(findings) else 0


def _own_folder():
    # type: () -> str
    """The folder that holds the pyz, which is a channel's top if the pyz is run from a copy of a channel."""
    return to_text(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))


def main(argv):
    # type: (list[str]) -> int
    parser = argparse.ArgumentParser(
        prog="macgpu-doctor [doctor]",
        description="Check whether this Mac is ready for CUDA. This changes nothing, and needs no sudo.",
        epilog=_MORE_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--for",
        dest="purpose",
        type=str.lower,
        choices=[native(INSTALL), native(BUILD)],
        default=native(INSTALL),
        help="check that the Mac can install the packages (the default), or that it can build them",
    )
    for flag, value, meaning in (
        ("--stack", "NAME", "this stack"),
        ("--cuda", "VERSION", "every stack for this CUDA version"),
    ):
        text = "require {}, where any one stack would otherwise do; may be repeated".format(meaning)
        parser.add_argument(flag, action="append", default=[], type=to_text, metavar=value, help=text)
    parser.add_argument(
        "--channel",
        type=to_text,
        metavar="PATH",
        help="a channel's folder or its macgpu-channel.json, to see whether its packages include the toolkit "
        "and cuDNN; by default, the channel that holds this program",
    )
    parser.add_argument("--facts", metavar="FILE", help="check saved facts; - reads standard input")
    parser.add_argument("--save-facts", metavar="FILE", help="also save the facts; - prints only the facts")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--on", help=argparse.SUPPRESS)
    # For `macgpu build --on`, which judges the facts and does not keep them.
    parser.add_argument("--without-starting-conda", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args(argv)
    if options.on is not None:
        parser.error("--on is an option of the full macgpu program: run `macgpu doctor --on USER@MAC`")
    stacks = bundled_stacks()
    chosen = choose(stacks, options.cuda, options.stack)
    offer = find_offer(options.channel, _own_folder())
    facts = gather(Machine(), False) if options.without_starting_conda else load_facts(options.facts)
    purpose, host = to_text(options.purpose), origin(options.facts)
    return report(facts, purpose, stacks, options.save_facts, options.json, chosen, host, offer)
