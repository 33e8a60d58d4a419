"""NVIDIA's two drivers: the web driver, made for exactly one macOS build, and the CUDA driver."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import NamedTuple
from macgpu_doctor.core.versions import major_minor, version_key
from macgpu_doctor.tables import CONFIRMED, INFERRED, NO_SOURCE, RECALLED, REPORTED

# `web_driver` is the last one for the build, or empty if NVIDIA made none.
MacosBuild = NamedTuple(
    "MacosBuild",
    [
        ("macos", str),
        ("build", str),
        ("security_update", str),
        ("web_driver", str),
        ("confidence", str),
        ("source", str),
    ],
)
# `runtime` is the newest CUDA that the driver can run. `reported_to_break` is an older one that it may not.
DriverRelease = NamedTuple(
    "DriverRelease",
    [("version", str), ("runtime", str), ("reported_to_break", str), ("confidence", str), ("source", str)],
)

_CASK = "dates in Homebrew's cask"
_EGPU = "learex/macOS-eGPU"
_FORUM = "NVIDIA's forum"
_GUIDE = "install guides"
_ORDER = "order of release"
_QUANT = "quant4ds/tensorflow_gpu_macOS"

MACOS_BUILDS = (
    MacosBuild("10.13", "17A365", "", "378.10.10.10.15.114", INFERRED, _CASK),
    MacosBuild("10.13", "17A405", "", "378.10.10.10.15.121", CONFIRMED, _EGPU),
    MacosBuild("10.13.1", "17B48", "", "378.10.10.10.20.107", CONFIRMED, _EGPU),
    MacosBuild("10.13.1", "17B1002", "2017-001", "378.10.10.10.20.108", RECALLED, NO_SOURCE),
    MacosBuild("10.13.1", "17B1003", "2017-001", "378.10.10.10.20.109", CONFIRMED, _EGPU),
    MacosBuild("10.13.2", "17C88", "", "378.10.10.10.25.102", CONFIRMED, _EGPU),
    MacosBuild("10.13.2", "17C89", "", "378.10.10.10.25.103", CONFIRMED, _EGPU),
    MacosBuild("10.13.2", "17C205", "", "378.10.10.10.25.104", CONFIRMED, _EGPU),
    MacosBuild("10.13.2", "17C2120", "", "378.10.10.10.25.105", CONFIRMED, _EGPU),
    MacosBuild("10.13.2", "17C2205", "", "378.10.10.10.25.106", CONFIRMED, _EGPU),
    MacosBuild("10.13.3", "17D47", "", "387.10.10.10.25.156", INFERRED, _CASK),
    MacosBuild("10.13.3", "17D102", "", "387.10.10.10.25.161", INFERRED, _CASK),
    MacosBuild("10.13.3", "17D2047", "", "387.10.10.10.25.157", RECALLED, NO_SOURCE),
    MacosBuild("10.13.3", "17D2102", "", "387.10.10.10.25.159", RECALLED, NO_SOURCE),
    MacosBuild("10.13.3", "17D2104", "", "387.10.10.10.25.160", RECALLED, NO_SOURCE),
    MacosBuild("10.13.4", "17E199", "", "387.10.10.10.30.106", CONFIRMED, _EGPU),
    MacosBuild("10.13.4", "17E202", "2018-001", "387.10.10.10.30.107", CONFIRMED, _EGPU),
    MacosBuild("10.13.5", "17F77", "", "387.10.10.10.35.106", REPORTED, _GUIDE),
    MacosBuild("10.13.6", "17G65", "", "387.10.10.10.40.105", CONFIRMED, _EGPU),
    MacosBuild("10.13.6", "17G66", "", "", REPORTED, "dortania/bugtracker#199"),
    MacosBuild("10.13.6", "17G2112", "", "", RECALLED, NO_SOURCE),
    MacosBuild("10.13.6", "17G2208", "", "", CONFIRMED, _QUANT),
    MacosBuild("10.13.6", "17G2307", "", "", RECALLED, NO_SOURCE),
    MacosBuild("10.13.6", "17G3025", "2018-002", "387.10.10.10.40.108", REPORTED, _GUIDE),
    MacosBuild("10.13.6", "17G4015", "2018-003", "387.10.10.10.40.113", REPORTED, _GUIDE),
    MacosBuild("10.13.6", "17G5019", "2019-001", "387.10.10.10.40.122", INFERRED, _CASK),
    MacosBuild("10.13.6", "17G6029", "2019-002", "387.10.10.10.40.123", RECALLED, NO_SOURCE),
    MacosBuild("10.13.6", "17G6030", "2019-002", "387.10.10.10.40.127", CONFIRMED, _FORUM),
    MacosBuild("10.13.6", "17G7024", "2019-003", "387.10.10.10.40.128", INFERRED, _CASK),
    MacosBuild("10.13.6", "17G8029", "2019-004", "387.10.10.10.40.129", INFERRED, _ORDER),
    MacosBuild("10.13.6", "17G8030", "2019-004", "387.10.10.10.40.130", CONFIRMED, "pytorch/pytorch#25820"),
    MacosBuild("10.13.6", "17G8037", "2019-005", "387.10.10.10.40.131", INFERRED, _CASK),
    MacosBuild("10.13.6", "17G9016", "2019-006", "387.10.10.10.40.132", INFERRED, _CASK),
    MacosBuild("10.13.6", "17G10021", "2019-007", "387.10.10.10.40.133", REPORTED, _GUIDE),
    MacosBuild("10.13.6", "17G11023", "2020-001", "387.10.10.10.40.134", REPORTED, _GUIDE),
    MacosBuild("10.13.6", "17G12034", "2020-002", "387.10.10.10.40.135", INFERRED, _ORDER),
    MacosBuild("10.13.6", "17G13033", "2020-003", "387.10.10.10.40.136", INFERRED, _ORDER),
    MacosBuild("10.13.6", "17G13035", "2020-003", "387.10.10.10.40.137", RECALLED, NO_SOURCE),
    MacosBuild("10.13.6", "17G14019", "2020-004", "387.10.10.10.40.138", INFERRED, _CASK),
    MacosBuild("10.13.6", "17G14033", "2020-005", "387.10.10.10.40.139", REPORTED, _GUIDE),
    MacosBuild(
        "10.13.6", "17G14042", "2020-006", "387.10.10.10.40.140", CONFIRMED, "the driver's Info.plist"
    ),
)
LAST_BUILD = MACOS_BUILDS[-1]

CUDA_DRIVERS = (
    DriverRelease("387.99", "9.0", "", RECALLED, NO_SOURCE),
    DriverRelease("387.128", "9.1", "", CONFIRMED, _EGPU),
    DriverRelease("387.178", "9.1", "", CONFIRMED, "a gist by Willian-Zhang"),
    DriverRelease("396.64", "9.2", "", RECALLED, NO_SOURCE),
    DriverRelease("396.148", "9.2", "", CONFIRMED, "phvu/cuda-smi#10"),
    DriverRelease("410.130", "10.0", "", CONFIRMED, _QUANT),
    DriverRelease("418.105", "10.1", "", RECALLED, NO_SOURCE),
    DriverRelease("418.163", "10.1", "", CONFIRMED, "pytorch/pytorch#83714"),
    DriverRelease("418.243", "10.1", "10.0", INFERRED, "TomHeaven/pytorch-osx-build#13"),
)
BEST_CUDA_DRIVER = "418.163"
BEST_CUDA_DRIVER_URL = "https://us.download.nvidia.com/Mac/cuda_418/cudadriver_418.163_macos.dmg"


def find_build(build):
    # type: (str) -> MacosBuild | None
    return next((row for row in MACOS_BUILDS if row.build == build), None)


def find_web_driver(version):
    # type: (str) -> MacosBuild | None
    """The build for which NVIDIA made this driver."""
    return next((row for row in MACOS_BUILDS if version and row.web_driver == version), None)


def web_driver_url(version):
    # type: (str) -> str
    return "https://images.nvidia.com/mac/pkg/{}/WebDriver-{}.pkg".format(version.split(".")[0], version)


def find_cuda_driver(version):
    # type: (str) -> DriverRelease | None
    return next((row for row in CUDA_DRIVERS if row.version == version), None)


def oldest_cuda_driver(cuda):
    # type: (str) -> DriverRelease | None
    """The oldest listed driver that runs a CUDA version."""
    wanted = version_key(major_minor(cuda))
    return next((row for row in CUDA_DRIVERS if version_key(row.runtime) >= wanted), None)
