"""conda: its version, where it sends `-c macgpu`, and conda-build."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL, describe
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.tables.conda import FIRST_SOUND, LAST_MINIFORGE, MINIFORGE_INSTALLER, MINIFORGE_URL

if TYPE_CHECKING:
    from macgpu_doctor.core.conda_settings import Obstacle  # noqa: F401
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Conda, Facts  # noqa: F401

_FIRST_WITH_OSX = "4.8"  # The packages depend on `__osx`.
_USE_INSTALL = (
    "Run `python macgpu-doctor.pyz install ADDRESS`, with your channel's address. It sets up the channel's\n"
    "micromamba, which installs the same packages as conda."
)
_MINIFORGE = (
    "install Miniforge {0}, the last release that runs on High Sierra, and open a new terminal:\n"
    "  curl -LO {1}\n"
    "  bash {2}\n"
    "  ~/miniforge3/bin/conda init bash"
).format(LAST_MINIFORGE, MINIFORGE_URL, MINIFORGE_INSTALLER)
_GET_A_CLIENT = _USE_INSTALL + "\nOr " + _MINIFORGE
_CONFIGURE = (
    "Run `python macgpu-doctor.pyz install ADDRESS`, which also connects conda to your channel.\n"
    "To connect without installing, run `macgpu connect ADDRESS`, or for a channel at https://HOST/macgpu:\n"
    "  conda config --set custom_channels.macgpu https://HOST"
)


def _check_version(conda, has_micromamba):
    # type: (Conda, bool) -> list[Finding]
    version, subject = version_key(conda.version), "{} {}".format(conda.program, conda.version).strip()
    if not version:
        message = "`{} --version` gave no answer, so the program may be broken.".format(conda.program)
        fix = "If that command fails for you too, " + _MINIFORGE
        return [CODES.finding("conda-unresponsive", subject, message, fix)]
    if conda.program != "conda" or version >= version_key(FIRST_SOUND):
        return []
    is_useless = version < version_key(_FIRST_WITH_OSX)
    message = (
        "This conda cannot detect the macOS version (__osx), which the packages depend on."
        if is_useless
        else "This conda cannot install a locked environment, or any package that depends on __unix."
    )
    message += "\nThe channel needs conda {} or later, or micromamba.".format(FIRST_SOUND)
    severity = "error" if is_useless and not has_micromamba else "warning"
    return [CODES.finding("conda-too-old", subject, message, _GET_A_CLIENT, severity)]


def _check_channel(conda):
    # type: (Conda) -> list[Finding]
    route, subject = conda.channel, "-c macgpu"
    if not route:
        message = "{}'s settings could not be read, so the channel's address is unknown.".format(
            conda.program
        )
        fix = "Run `conda config --show custom_channels`, and fix the error that it prints."
        return [CODES.finding("channel-unknown", subject, message, fix)] if conda.version else []
    if not route.setting:
        message = (
            "conda looks for `macgpu` on its public server, where anyone could own that name.\n"
            "Connect conda to your channel before you install anything."
        )
        return [CODES.finding("channel-not-configured", subject, message, _CONFIGURE)]
    if route.setting == "custom_channels" and route.url.endswith("/macgpu/macgpu"):
        message = "This name leads to {}, which is probably one folder too deep:\nconda adds /macgpu itself."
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
        message = (
            "conda's settings give `{}` more than one address. The one that counts is `{}` in {}.".format(
                CHANNEL, conda.overriding.setting, " and ".join(conda.overriding.sources) or "its settings"
            )
        )
        fix = "Keep only your channel's address. `conda config --show-sources` shows each file's settings."
        findings.append(CODES.finding("channel-ambiguous", "-c " + CHANNEL, message, fix))
    return findings


def check_client(facts, has_micromamba):
    # type: (Facts, bool) -> list[Finding]
    """With a channel that `has_micromamba`, a Mac needs no conda of its own."""
    if not facts.conda:
        return []
    if not facts.conda.program:
        message = "Neither conda nor micromamba is on PATH or in a usual place."
        severity = "info" if has_micromamba else "error"
        return [CODES.finding("conda-missing", "conda", message, _GET_A_CLIENT, severity)]
    conda = facts.conda
    return _check_version(conda, has_micromamba) + _check_channel(conda) + _check_settings(conda)


def check_builder(facts, severity):
    # type: (Facts, str) -> list[Finding]
    if not facts.conda or facts.conda.has_conda_build:
        return []
    message = "There is no conda-build 24 or later on PATH, or beside any conda that the doctor found."
    fix = "Run macgpu's scripts/prepare-mac on the Mac. It installs Miniforge with conda-build:\n"
    fix += "  ssh USER@MAC bash -s < scripts/prepare-mac"
    return [CODES.finding("conda-build-missing", "conda-build", message, fix, severity)]
