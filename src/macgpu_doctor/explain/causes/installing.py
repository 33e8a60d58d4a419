"""Failures of pip, conda and NVIDIA's installers."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.versions import has_prefix, version_key
from macgpu_doctor.explain.causes.cause import RUN_DOCTOR, Advice, Cause, Seen, either, install_ours, says  # noqa: F401
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.drivers import LAST_BUILD, find_build

_OURS = r"(?P<package>(?:pytorch-cuda|torchvision-cuda|tensorflow-gpu|cudnn|cudatoolkit)-mac)"
_NOT_FOR_MAC = (
    r"(?P<package>cudatoolkit|cuda-(?:toolkit|nvcc|runtime)|cudnn|"
    r"pytorch-(?:cuda|gpu)|keras-gpu|tensorflow-gpu|magma-cuda)(?!-mac)"
)
_CUDA_WHEEL = (
    r"(?P<package>tensorflow[-_]gpu|tf-nightly-gpu|nvidia-(?:cudnn|cublas|cuda-runtime)|"
    r"torch(?:vision|audio)?={2,3}[\d.]{1,8}\+cu(?:1[0-2]\d|[7-9]\d))"
)
_LIST_HEADINGS = (
    "packages are not available from current channels",
    "missing in current osx-64 channels",
    "missing in current channels",
    "resolvepackagenotfound",
)
_LAST_PAIR = "macOS build {0.build} with web driver {0.web_driver}".format(LAST_BUILD)


def _conda_lacks(package):
    # type: (str) -> list[str]
    """Signatures for a name in conda's list of what it lacks, but not in the addresses that follow it."""
    return [heading + r": [^/]{0,3000}?" + package for heading in _LIST_HEADINGS]


def _wheel(seen):
    # type: (Seen) -> Advice
    tag, platform, ours = seen["python_tag"], seen["platform"], seen["python_version"]
    tags = "`python -m pip debug --verbose` lists the tags that your Python takes."
    if not tag:
        return Advice("The Python version or the system in the wheel's name is not pip's own.", tags)
    if not platform.startswith(("macosx", "any")):
        message = "The wheel is for {}, not for macOS.".format(platform)
        return Advice(message, "Use a macOS build: {}.".format(install_ours(seen)))
    version = ".".join(filter(None, [tag[2], tag[3:]]))
    other_python = Advice(
        "The wheel is for Python {}, and pip runs under {}.".format(version, ours or "another version"),
        "Use a package for your Python, or make an environment for this one: `conda create -n NAME "
        "python={}`.".format(version),
    )
    other_system = Advice(
        "The wheel is tagged {}: this Python reports an older macOS or another processor, or pip is too old "
        "for the tag.".format(platform),
        "Upgrade pip. " + tags,
    )
    if ours:
        return other_system if has_prefix(ours, version) else other_python
    if version_key(platform.split("_x86")[0])[:2] > (10, 13):
        return either("pip refuses the wheel.", other_system, other_python)
    return either("pip refuses the wheel.", other_python, other_system)


def _no_official_package(seen):
    # type: (Seen) -> Advice
    return Advice(
        "These channels have no {} of that version for macOS. They have CUDA builds for Linux and Windows "
        "only; on a Mac the toolkit comes from NVIDIA's installer.".format(seen["package"] or "cudatoolkit"),
        "Use builds made for the Mac: {}. `macgpu doctor` says which fit your toolkit.".format(
            install_ours(seen)
        ),
    )


def _our_package_missing(seen):
    # type: (Seen) -> Advice
    unconfigured = Advice(
        "`-c macgpu` is not configured, so conda looked on its public default host.",
        "Run `macgpu connect URL` first.",
    )
    unbuilt = Advice(
        "The channel does not hold it yet, or not for this Python, CUDA version or platform.",
        "See `macgpu list`. Under plain conda-build, build recipes/cudatoolkit and recipes/cudnn first.",
    )
    symptom = "conda cannot find {}.".format(seen["package"] or "the macgpu channel")
    return (
        either(symptom, unbuilt, unconfigured)
        if "conda_build" in seen
        else either(symptom, unconfigured, unbuilt)
    )


def _not_high_sierra(seen):
    # type: (Seen) -> Advice
    other = Advice(
        "This is not macOS 10.13 High Sierra, the last that can run CUDA.",
        "Install on High Sierra. To prepare an environment elsewhere, set CONDA_OVERRIDE_OSX=10.13.6.",
    )
    old = Advice(
        "conda is older than 4.8.4, and cannot tell which macOS it is on.",
        "Run `conda update -n base conda`.",
    )
    return either("The packages need __osx 10.13, and conda does not find it.", other, old)


def _web_driver_build(seen):
    # type: (Seen) -> Advice
    row = find_build(seen["build"])
    fix = "Update to {}.".format(_LAST_PAIR)
    if row and row.web_driver:
        doubt = "" if is_sourced(row.confidence) else " (that pairing is unconfirmed)"
        fix = "Install web driver {}{}.".format(row.web_driver, doubt) + (
            "" if row == LAST_BUILD else " Or: " + fix
        )
    return Advice(
        "Each web driver installs on one macOS build only, and this one is not for {}.".format(seen["build"]),
        fix,
    )


CAUSES = [
    Cause(
        "wheel-does-not-fit",
        "The wheel is for another Python or system",
        [
            r"-(?P<python_tag>(?:cp|py)\d{1,3})(?:\.py3)?-(?:none|abi3|"
            r"cp\d{2,3}[dmu]{0,3})-(?P<platform>[\w.]{3,120}?)\.whl is not a supported wheel on this "
            r"platform",
            r"is not a supported wheel on this platform",
        ],
        _wheel,
        "TomHeaven/pytorch-osx-build#4",
        unless=["other_system"],
    ),
    Cause(
        "no-official-mac-package",
        "The official channels have no CUDA build for macOS",
        _conda_lacks(_NOT_FOR_MAC)
        + _conda_lacks(r"- (?P<package>cuda\d{2,3})(?![\d_])")
        + [
            r"nothing provides (?:requested )?" + _NOT_FOR_MAC,
            r"cudatoolkit[^a-z]{0,30} does not exist \(perhaps",
            r"no matching distribution found for " + _CUDA_WHEEL,
            r"satisfies the requirement " + _CUDA_WHEEL,
            r"error 404 [^/]{0,60}//[^/]{1,60}/tensorflow/mac/gpu/(?P<package>tensorflow(?:_gpu)?)",
        ],
        _no_official_package,
        'NVIDIA forum, "CUDA in Macbook Pro (early 2013)"',
        unless=["other_system"],
    ),
    Cause(
        "not-high-sierra",
        "conda does not see High Sierra",
        [r"__osx(?:\[version=)?=10\.13[\d.a]{0,6},<10\.14"],
        _not_high_sierra,
        "conda's own message",
        needs=["unsolvable"],
        hides=["package-not-in-channel", "built-for-other-python"],
    ),
    Cause(
        "channel-refuses-login",
        "The channel wants a token",
        [
            r"http 40[13] (?:unauthorized|forbidden) for (?:channel|url) "
            r"[^:]{0,20}(?::[^:]{0,200}){0,3}?macgpu",
            r"transfer finalized, status: 40[13] \[[^\]]{1,200}?/macgpu/",
        ],
        says(
            "The channel's server refuses conda: the token is missing, mistyped or revoked.",
            "Ask the channel's owner for a new address, and run `macgpu connect URL` with it.",
        ),
        "conda's own message",
        hides=["package-not-in-channel"],
    ),
    Cause(
        "package-not-in-channel",
        "conda cannot find one of our packages",
        _conda_lacks(_OURS)
        + [
            r"nothing provides (?:requested )?" + _OURS,
            r"-mac[^a-z]{0,30}(?:cuda\d{2,3}_\w{0,12})? does not exist \(perhaps a",
            r"http 404 [a-z]{0,20} for channel macgpu",
            r"transfer finalized, status: 404 \[[^\]]{1,200}?/macgpu/noarch/",
            r"the channel is not accessible or is invalid\. channel name: macgpu",
        ],
        _our_package_missing,
        "conda's own message",
    ),
    Cause(
        "web-driver-for-other-build",
        "The web driver is for another macOS build",
        [r"mac os x version 10\.1\d(?:\.\d)? \((?P<build>\d\d[a-z]\d{1,5})\) is not supported"],
        _web_driver_build,
        "NVIDIA's installer, in wording that is recalled and unconfirmed",
    ),
    Cause(
        "installer-certificate",
        "macOS does not trust NVIDIA's installer",
        [r"certificate used to sign package is not trusted"],
        says(
            "The certificate that signed the installer has expired or was revoked. Only the last web driver "
            "is reported to have been signed again.",
            "Update to " + _LAST_PAIR + ", downloaded afresh. " + RUN_DOCTOR,
        ),
        "Benjamin-Dobell/nvidia-update#12",
        needs=["nvidia"],
    ),
    Cause(
        "old-root-certificates",
        "The system's root certificates are out of date",
        [r"ssl certificate problem: certificate has expired"],
        says(
            "Most likely the server is fine: High Sierra's curl and git trust a root certificate that "
            "expired in 2021.",
            "Use conda's, which bring their own: `conda install curl git`.",
        ),
        "Orange-OpenSource/hurl#307",
        needs=["ours"],
        unless=["other_system"],
        hides=["submodule-unreachable", "submodule-missing"],
    ),
    Cause(
        "dash-for-hyphens",
        "A pasted command has a dash for two hyphens",
        [  # The dash itself is squeezed out.
            r"xcode-select: error: invalid argument (?!-)",
            r"error: pathspec (?:init|recursive)? did not match any file",
            r"error: skipping -?(?:config=|action_env|verbose_failures|define=)",
        ],
        says(
            "Web pages often turn two hyphens into one long dash.",
            "Type the options again, each with two hyphens, as in `xcode-select --install`.",
        ),
        "git's own message; for xcode-select and Bazel, wording that is recalled and unconfirmed",
    ),
]
