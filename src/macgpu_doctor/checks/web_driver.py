"""NVIDIA's graphics driver, which loads only on the one macOS build that it was made for."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.checks.hardware import BOOT_ARGUMENTS, card_name, identify, nvidia_cards
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.drivers import LAST_BUILD, find_build, find_web_driver, web_driver_url

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts, WebDriver  # noqa: F401

_SUBJECT = "NVIDIA web driver"
_HARDWARE_LAYERS = {"Maxwell": "com.nvidia.web.NVDAGM100HalWeb", "Pascal": "com.nvidia.web.NVDAGP100HalWeb"}
_EGPU_PATCH = "An NVIDIA eGPU also needs an unofficial patch, such as mayankk2308/purge-wrangler."
_TO_LAST_BUILD = (
    "update macOS to build {0.build} (Security Update {0.security_update}, in App Store > Updates),\n"
    "install web driver {0.web_driver}, and restart:\n  {1}"
).format(LAST_BUILD, web_driver_url(LAST_BUILD.web_driver))


def is_loaded(facts):
    # type: (Facts) -> bool
    """NVDAStartupWeb tells nothing, and NVDAResmanTeslaWeb drives only cards that are too old."""
    return "com.nvidia.web.NVDAResmanWeb" in (facts.kexts or [])


def _describe(build):
    # type: (str) -> str
    row = find_build(build)
    update = " (Security Update {})".format(row.security_update) if row and row.security_update else ""
    return "build {}{}".format(build or "unknown", update)


def _what_it_takes(build):
    # type: (str) -> tuple[str, str]
    """A sentence on the build's own driver, and the fix."""
    row, subject = find_build(build), "macOS " + _describe(build)
    if not build:
        return (
            "Each macOS build needs its own web driver, and this Mac's build is unknown.",
            "On 10.13, " + _TO_LAST_BUILD,
        )
    if not row or not row.web_driver:
        known = (
            "NVIDIA made no web driver" if row and is_sourced(row.confidence) else "No web driver is known"
        )
        return "{} for {}.".format(known, subject), "First " + _TO_LAST_BUILD
    if is_sourced(row.confidence):
        sentence = "{} takes web driver {}.".format(subject, row.web_driver)
    else:
        sentence = "{} should take web driver {} (unconfirmed).".format(subject, row.web_driver)
    if row.web_driver.split(".")[0] != LAST_BUILD.web_driver.split(".")[0]:
        return (
            sentence + "\nNo report shows CUDA 10 working with a driver of that series.",
            "First " + _TO_LAST_BUILD,
        )
    fix = "Install web driver {}, and restart:\n  {}".format(row.web_driver, web_driver_url(row.web_driver))
    if row != LAST_BUILD:
        fix += (
            "\nmacOS is reported to refuse the signature of older installers. If it does,\n" + _TO_LAST_BUILD
        )
    return sentence, fix


def _obstacles(facts):
    # type: (Facts) -> list[str]
    """What would keep even the right driver from the card."""
    steps = []
    if "nv_disable=1" in (facts.boot_arguments or []):
        steps.append("Take nv_disable=1, which turns NVIDIA's drivers off, out of " + BOOT_ARGUMENTS)
    if any(card.external for card in nvidia_cards(facts)):
        steps.append(_EGPU_PATCH)
    return steps


def _not_loaded(facts):
    # type: (Facts) -> Finding
    steps = _obstacles(facts) + [
        "Choose the web driver, and restart: sudo nvram nvda_drv=1\n"
        "(On a Hackintosh, add the boot argument nvda_drv_vrl=1 in the boot loader.)"
        if not facts.nvda_drv
        else "The web driver is already chosen (nvda_drv is set). Restart the Mac, if you have not yet.",
        "If System Preferences > Security & Privacy says that NVIDIA's software was blocked, allow it.",
    ]
    if facts.macos and facts.macos.build == LAST_BUILD.build:
        steps.append(
            "If the driver still does not load, install it again:\n  " + web_driver_url(LAST_BUILD.web_driver)
        )
    else:
        steps.append("If the driver still does not load, " + _TO_LAST_BUILD)
    apple = any(kext.startswith("com.apple.") for kext in facts.kexts or [])
    message = "The web driver is installed but not loaded" + (
        ": macOS is using Apple's own driver." if apple else "."
    )
    build = facts.macos.build if facts.macos else ""
    row = find_build(build)
    if build and facts.web_driver and not (row and row.web_driver == facts.web_driver.version):
        message += "\n" + _what_it_takes(build)[0]
    return CODES.finding("web-driver-not-loaded", _SUBJECT, message, "\n".join(steps))


def _check_external(facts):
    # type: (Facts) -> list[Finding]
    """Beside a built-in NVIDIA GPU, the driver is loaded whether or not it has taken the eGPU."""
    cards, findings = nvidia_cards(facts), []
    for card in cards if len(cards) > 1 else []:
        gpu = identify(card)
        layer = _HARDWARE_LAYERS.get(gpu.family) if gpu and card.external else None
        if layer and layer not in (facts.kexts or []):
            message = "The web driver seems not to drive this eGPU: {} is not loaded.".format(layer)
            findings.append(CODES.finding("egpu-not-driven", card_name(card), message, _EGPU_PATCH))
    return findings


def _made_for_another(driver, build):
    # type: (WebDriver, str) -> str
    """What to say if the table gives the driver to another build, whichever build it asks for itself."""
    row = find_web_driver(driver.version)
    if not build or not row or row.build == build:
        return ""
    verb = "was" if is_sourced(row.confidence) else "was probably"
    sentence = "Web driver {} {} made for {}.".format(driver.version, verb, _describe(row.build))
    if driver.required_build == build:
        sentence += "\nIt seems to have been patched to accept this build, by a tool such as nvidia-update."
    return sentence + "\n"


def _note_pairing(driver, build):
    # type: (WebDriver, str) -> list[Finding]
    row = find_build(build)
    if not build or (row and row.web_driver == driver.version):
        return []
    sentence, fix = _what_it_takes(build)
    if not driver.version:
        message = "A web driver is loaded, but its version could not be read.\n"
    else:
        unpaired = "The doctor's table does not pair web driver {} with this build.\n".format(driver.version)
        message = (
            _made_for_another(driver, build) or unpaired
        ) + "The driver is loaded, so it probably works. "
    fix = "Only if CUDA finds no GPU:\n" + fix
    return [CODES.finding("web-driver-unconfirmed", _SUBJECT, message + sentence, fix)]


def check(facts):
    # type: (Facts) -> list[Finding]
    driver, build = facts.web_driver, facts.macos.build if facts.macos else ""
    if not driver:
        return []
    if is_loaded(facts):
        return _check_external(facts) + _note_pairing(driver, build)
    sentence, fix = _what_it_takes(build)
    fix = "\n".join([fix] + _obstacles(facts))
    if not driver.installed:
        return [
            CODES.finding("web-driver-missing", _SUBJECT, "The web driver is not installed. " + sentence, fix)
        ]
    if build and driver.required_build and driver.required_build != build:
        message = "The installed driver, {}, loads only on {}.\n{}".format(
            driver.version or "of unknown version", _describe(driver.required_build), sentence
        )
        return [CODES.finding("web-driver-mismatch", _SUBJECT, message, fix)]
    made_for = _made_for_another(driver, build)
    if made_for:
        # A patched driver may load, so this is an error only where it is seen not to.
        state, severity = ("", "warning") if facts.kexts is None else ("The driver is not loaded. ", "error")
        if facts.nvda_drv is False:
            fix += "\nIf the driver is still not loaded, choose it, and restart: sudo nvram nvda_drv=1"
        return [CODES.finding("web-driver-mismatch", _SUBJECT, made_for + state + sentence, fix, severity)]
    return [] if facts.kexts is None else [_not_loaded(facts)]
