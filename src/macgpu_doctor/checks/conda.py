"""conda: its version, where it sends `-c macgpu`, and conda-build."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL, describe
from macgpu_doctor.core.versions import version_key

if TYPE_CHECKING:
    from macgpu_doctor.core.conda_settings import Obstacle  # noqa: F401
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Conda, Facts  # noqa: F401

# From conda's changelog: `__osx`, which the packages depend on, came in 4.8.0. 4.8.4 mended its solving.
FIRST_WITH_OSX = "4.8"
FIRST_SOUND = "4.8.4"
LAST_MINIFORGE = "26.1.1-3"

_INSTALL = (
    "Install Miniforge {0}, the last that runs on High Sierra:\n"
    "  curl -LO https://github.com/conda-forge/miniforge/releases/download/{0}/Miniforge3-{0}-MacOSX-x86_64.sh\n"
    "  bash Miniforge3-{0}-MacOSX-x86_64.sh\n"
    "Then, or if you have it already, make it your shell's conda, and open a new terminal:\n"
    "  ~/miniforge3/bin/conda init bash"
).format(LAST_MINIFORGE)
_CONFIGURE = (
    "Run the command on the channel's own page. For a channel at https://HOST/macgpu it is:\n"
    "  conda config --set custom_channels.macgpu https://HOST"
)


def _check_version(conda):
    # type: (Conda) -> list[Finding]
    version, subject = version_key(conda.version), "{} {}".format(conda.program, conda.version).strip()
    if not version:
        message = "`{} --version` gave no answer, so it may be broken.".format(conda.program)
        return [CODES.finding("conda-unresponsive", subject, message, "If it fails for you too: " + _INSTALL)]
    if conda.program != "conda" or version >= version_key(FIRST_SOUND):
        return []
    if version < version_key(FIRST_WITH_OSX):
        severity, message = (
            "error",
            "This conda cannot tell the macOS version (__osx), which the packages depend on.",
        )
    else:
        severity, message = "warning", "This conda has faults in solving for the macOS version (__osx)."
    message += " Use conda {} or later.".format(FIRST_SOUND)
    return [CODES.finding("conda-too-old", subject, message, _INSTALL, severity)]


def _check_channel(conda):
    # type: (Conda) -> list[Finding]
    route, subject = conda.channel, "-c macgpu"
    if not route:
        message = "{}'s settings could not be read, so where this leads is unknown.".format(conda.program)
        fix = "Run `conda config --show custom_channels`, and mend what it complains of."
        return [CODES.finding("channel-unknown", subject, message, fix)] if conda.version else []
    if not route.setting:
        message = (
            "It leads to conda's public host, where anyone could own that name. Do not install from it yet."
        )
        return [CODES.finding("channel-not-configured", subject, message, _CONFIGURE)]
    if route.setting == "custom_channels" and route.url.endswith("/macgpu/macgpu"):
        message = "It leads to {}, which is probably one folder too deep:\nconda adds /macgpu itself."
        return [CODES.finding("channel-name-doubled", subject, message.format(route.url), _CONFIGURE)]
    return []


def _check_obstacle(obstacle):
    # type: (Obstacle) -> Finding
    subject, (message, fix) = "-c " + obstacle.channel, describe(obstacle)
    if obstacle.channel == FROZEN_CHANNEL:
        message += "\nOnly the channel's lock files use that name."
    if not obstacle.setting:
        return CODES.finding("channel-not-configured", subject, message, fix)
    severity = "error" if obstacle.channel == CHANNEL else "warning"
    return CODES.finding("channel-blocked", subject, message, fix, severity)


def _check_settings(conda):
    # type: (Conda) -> list[Finding]
    findings = [_check_obstacle(obstacle) for obstacle in conda.obstacles or []]
    if conda.overriding:
        message = "conda's settings give `{}` more than one address. `{}` in {} decides.".format(
            CHANNEL, conda.overriding.setting, " and ".join(conda.overriding.sources) or "them"
        )
        fix = "Keep only your channel's. `conda config --show-sources` shows each file's settings."
        findings.append(CODES.finding("channel-ambiguous", "-c " + CHANNEL, message, fix))
    return findings


def check_client(facts):
    # type: (Facts) -> list[Finding]
    if not facts.conda:
        return []
    if not facts.conda.program:
        fix = _INSTALL + "\nBefore you install anything, point -c macgpu at your channel, as its page says."
        return [CODES.finding("conda-missing", "conda", "conda is not on PATH or in a usual place.", fix)]
    return _check_version(facts.conda) + _check_channel(facts.conda) + _check_settings(facts.conda)


def check_builder(facts, severity):
    # type: (Facts, str) -> list[Finding]
    if not facts.conda or facts.conda.has_conda_build:
        return []
    message = "There is no conda-build 24 or later on PATH, or beside any conda that the doctor found."
    fix = "Run macgpu's scripts/prepare-mac on the Mac. It installs Miniforge with conda-build:\n"
    fix += "  ssh USER@MAC bash -s < scripts/prepare-mac"
    return [CODES.finding("conda-build-missing", "conda-build", message, fix, severity)]
