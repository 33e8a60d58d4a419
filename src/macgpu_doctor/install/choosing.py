"""Show what fits the Mac, and settle which environment goes into which folder."""

from __future__ import absolute_import, unicode_literals

import os

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk, environment
from macgpu_doctor.install.offers import LOCK, named

if TYPE_CHECKING:
    from typing import Mapping, Sequence  # noqa: F401

    from macgpu_doctor.install.offers import Offer  # noqa: F401
    from macgpu_doctor.install.terminal import Terminal  # noqa: F401

_OTHER_FOLDER = "Give --prefix the path of a new folder."


def reasons(offer):
    # type: (Offer) -> list[str]
    """Why it does not fit."""
    errors = [finding for finding in offer.findings if finding.severity == "error"]
    return [offer.fault] if offer.fault else ["{0.subject}: {0.message}".format(each) for each in errors]


def show(offers, installed, terminal):
    # type: (Sequence[Offer], Mapping[str, str], Terminal) -> None
    fitting, others = [each for each in offers if each.fits], [each for each in offers if not each.fits]
    if fitting:
        terminal.say("These environments fit this Mac, with the best first:")
    for number, offer in enumerate(fitting, 1):
        terminal.say("  {}. {}: {}".format(number, offer.name, offer.title))
        notes = ["It is installed in {}.".format(installed[offer.name])] if offer.name in installed else []
        notes += ["It has no lock, so it needs the internet."] if offer.kind != LOCK else []
        notes += ["It does not run on {}.".format(offer.left_out)] if offer.left_out else []
        notes += [finding.message for finding in offer.findings if finding.severity == "warning"]
        for note in notes:
            terminal.say("     " + note.replace("\n", " "))
    if others:
        terminal.say("These environments do not fit:")
    for offer in others:
        terminal.say("  {}: {}".format(offer.name, offer.title))
        for reason in reasons(offer):
            terminal.say("     " + reason.replace("\n", " "))


def choose(offers, installed, terminal):
    # type: (Sequence[Offer], Mapping[str, str], Terminal) -> Offer
    """The default is the environment of an earlier run, even if that no longer fits, and else the best."""
    default = next((offer for offer in offers if offer.name in installed), offers[0])
    fitting = [offer for offer in offers if offer.fits]
    numbers = {"{}".format(number): offer for number, offer in enumerate(fitting, 1)}
    while fitting:
        answer = terminal.ask("Which one do you want? [{}] ".format(default.name))
        try:
            return (numbers.get(answer) or named(offers, answer)) if answer else default
        except MacgpuError:
            terminal.note("Type a number or a name from the list, or press Return.")
    return default


def _is_writable(folder):
    # type: (str) -> bool
    try:
        disk.check_writable(folder + "/environment")
    except MacgpuError:
        return False
    return True


def default_prefix(offer, parents):
    # type: (Offer, Sequence[str]) -> str
    """The folder in which `conda activate NAME` looks. Two locks may ask for the same name."""
    parent = next((each for each in parents if _is_writable(each)), parents[0])
    for name in (offer.folder_name, offer.name):
        taken = [each + "/" + name for each in parents if disk.exists(each + "/" + name)]
        if not taken or not environment.read_marker(taken[0]):
            return disk.real(taken[0] if taken else parent + "/" + name)
    return disk.real(taken[0])


def check_prefix(prefix, offer):
    # type: (str, Offer) -> None
    marker = environment.read_marker(prefix)
    if marker and marker.name != offer.name:
        raise MacgpuError(
            "{} holds the environment {}, not {}.".format(prefix, marker.name, offer.name), _OTHER_FOLDER
        )
    if not marker and disk.exists(prefix) and (not disk.is_folder(prefix) or disk.names(prefix)):
        raise MacgpuError(
            "{} already exists, and `install` did not make it, so it was left alone.".format(prefix),
            _OTHER_FOLDER,
        )
    disk.check_writable(prefix, _OTHER_FOLDER)
    disk.check_writable(os.path.dirname(prefix) + "/.undo", _OTHER_FOLDER)
