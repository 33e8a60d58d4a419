"""The CUDA driver, which is installed apart from the web driver and from the toolkit."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.cuda_toolkit import DRIVER_LIBRARY
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.core.wording import listing
from macgpu_doctor.tables import drivers, is_sourced

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

_SUBJECT = "CUDA driver"
_INSTALL = "Install CUDA driver {}, after the web driver:\n  {}".format(
    drivers.BEST_CUDA_DRIVER, drivers.BEST_CUDA_DRIVER_URL
)


def check_installed(facts):
    # type: (Facts) -> list[Finding]
    driver = facts.cuda_driver
    if not driver or (driver.installed and driver.has_libcuda):
        return []
    message = "The CUDA driver " + (
        "lacks {}.".format(DRIVER_LIBRARY) if driver.installed else "is not installed."
    )
    return [CODES.finding("cuda-driver-missing", _SUBJECT, message, _INSTALL)]


def _version(facts):
    # type: (Facts) -> str
    driver = facts.cuda_driver
    usable = driver and driver.installed and driver.has_libcuda and version_key(driver.version)
    return driver.version if driver and usable else ""


def is_too_old(facts, stack):
    # type: (Facts, Stack) -> bool
    """Whether it is no newer than a driver that a source shows to stop short of the stack's CUDA."""
    version = _version(facts)
    return bool(version) and any(
        version_key(version) <= version_key(row.version)
        and version_key(row.runtime) < version_key(stack.cuda)
        for row in drivers.CUDA_DRIVERS
        if is_sourced(row.confidence)
    )


def _doubt(facts, wanted):
    # type: (Facts, list[Stack]) -> str
    """Why a driver that is not known to be too old may still fail."""
    version, row = _version(facts), drivers.find_cuda_driver(_version(facts))
    web = facts.web_driver.version if facts.web_driver else ""
    branch = ".".join(web.split(".")[:4])
    libraries = facts.cuda_driver.libraries if facts.cuda_driver else []
    if branch and libraries and not any(name.startswith("libcuda_" + branch) for name in libraries):
        return "The CUDA driver has no library for web driver {}, so CUDA will probably find no GPU.".format(
            web
        )
    for stack in wanted:
        oldest = drivers.oldest_cuda_driver(stack.cuda)
        if oldest and version_key(version) < version_key(oldest.version):
            return "This driver is older than any that is known to run CUDA {} on High Sierra.".format(
                stack.cuda
            )
        if row and stack.cuda == row.reported_to_break:
            return "One report says that programs for CUDA {} find no GPU with this driver.".format(
                stack.cuda
            )
    return ""


def check_version(facts, wanted):
    # type: (Facts, list[Stack]) -> list[Finding]
    """It is an error if the driver cannot run the first stack, which has the most packages."""
    version = _version(facts)
    subject = "{} {}".format(_SUBJECT, version).strip()
    if not facts.cuda_driver or check_installed(facts):
        return []
    beyond = [stack.cuda for stack in wanted if is_too_old(facts, stack)]
    if beyond:
        severity = "error" if wanted[0].cuda in beyond else "warning"
        message = "CUDA driver {} is too old to run CUDA {}.".format(version, listing(beyond, "or"))
        return [CODES.finding("cuda-driver-too-old", subject, message, _INSTALL, severity)]
    doubt = _doubt(facts, wanted) if version else ""
    if doubt:
        return [CODES.finding("cuda-driver-doubtful", subject, doubt, _INSTALL)]
    if not drivers.find_cuda_driver(version):
        message = "This version is not in the doctor's table. Version {} is reported to work.".format(
            drivers.BEST_CUDA_DRIVER
        )
        return [CODES.finding("cuda-driver-unconfirmed", subject, message)]
    return []
