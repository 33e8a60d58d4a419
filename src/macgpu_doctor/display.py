"""The doctor's report for people: what it found, the to-do list, and the packages that the Mac can use."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks import BUILD, hardware, web_driver, xcode
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.findings import has_errors
from macgpu_doctor.core.wording import listing
from macgpu_doctor.report import print_finding, print_findings, say

if TYPE_CHECKING:
    from macgpu_doctor.checks.packages import StackFit  # noqa: F401
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts, Graphics  # noqa: F401
    from macgpu_doctor.offer import Offer  # noqa: F401


def _card(card):
    # type: (Graphics) -> str
    gpu = hardware.identify(card)
    capability = ", compute capability " + gpu.capability if gpu else ""
    return hardware.card_name(card) + capability + (", external" if card.external else "")


def _inventory(facts, purpose):
    # type: (Facts, str) -> list[tuple[str, str]]
    """A label and a value for each thing that is there."""
    macos, web, cuda, conda = facts.macos, facts.web_driver, facts.cuda_driver, facts.conda
    rows = [("macOS", "{0.version} ({0.build})".format(macos))] if macos else []
    rows += [("GPU", _card(card)) for card in hardware.nvidia_cards(facts)]
    if web and web.installed:
        rows.append(("Web driver", web.version + (", loaded" if web_driver.is_loaded(facts) else "")))
    if cuda and cuda.installed:
        rows.append(("CUDA driver", cuda.version))
    rows += [
        ("Toolkit", "{0.version} in {0.path}".format(kit)) for kit in facts.toolkits or [] if kit.has_runtime
    ]
    versions = sorted({file.version for file in facts.cudnn or [] if file.version})
    rows.append(("cuDNN", ", ".join(versions)))
    if conda and conda.program:
        rows.append((conda.program, conda.version))
    if conda and conda.channel and conda.channel.setting:
        rows.append(("-c macgpu", "{0.url}, by {0.setting}".format(conda.channel)))
    tools = facts.developer_tools
    if purpose == BUILD and tools:
        rows.append(("Compiler", xcode.describe(tools) if xcode.is_selected(tools) else ""))
        others = [app for app in tools.apps if (tools.selected, tools.version) != ("xcode", app.version)]
        rows += [("Xcode", "{0.version} in {0.path}".format(app)) for app in others]
    return [(label, value) for label, value in rows if value]


def print_to_do(findings):
    # type: (list[Finding]) -> None
    steps = [finding for finding in findings if finding.severity != "info"]
    notes = [finding for finding in findings if finding.severity == "info"]
    if steps:
        say("\nTo do, in this order:")
    for number, finding in enumerate(steps, 1):
        say()
        print_finding(finding, "{}. ".format(number))
    if notes:
        say()
        print_findings(notes)


def _print_packages(fits, offer):
    # type: (list[StackFit], Offer) -> None
    usable = [fit for fit in fits if not fit.needs]
    say("\nPackages that this Mac can use:" + ("" if usable else " none yet."))
    for fit in usable:
        notes = " ({})".format("; ".join(fit.notes)) if fit.notes else ""
        say("  The stack {0.name}, for CUDA {0.cuda}{1}".format(fit, notes))
        for package in fit.packages:
            say("    " + package.install)
    if len(usable) < len(fits):
        say("Packages that need more:")
    for fit in fits:
        if fit.needs:
            names = listing("{0.name} {0.version}".format(package) for package in fit.packages)
            say("  The stack {} ({}) needs {}".format(fit.name, names, listing(fit.needs)))
    if usable:
        say("\nTo install one with a single command, run: python macgpu-doctor.pyz install ADDRESS")
    if usable and not offer.source:
        say("That command checks which builds your channel really has. So does --channel FOLDER.")


def _verdict(findings, purpose):
    # type: (list[Finding], str) -> str
    if has_errors(findings):
        return "This Mac is not ready to {}.".format(purpose)
    if any(finding.severity == "warning" for finding in findings):
        return "There are no errors, but read the warnings before you {}.".format(purpose)
    return "This Mac is ready to {}.".format(purpose)


def print_report(facts, purpose, findings, fits, offer):
    # type: (Facts, str, list[Finding], list[StackFit], Offer) -> None
    if findings and findings[0].severity == "error" and findings[0].code in hardware.DEAD_ENDS:
        print_findings(findings)
        return
    for label, value in _inventory(facts, purpose) + ([("Channel", offer.source)] if offer.source else []):
        say("{:<13}{}".format(label, value))
    print_to_do(findings)
    _print_packages(fits, offer)
    say("\n" + _verdict(findings, purpose))
