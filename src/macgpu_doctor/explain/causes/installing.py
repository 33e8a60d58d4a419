"""Failures of pip, of conda with a lock, of NVIDIA's installers, and of commands copied from a guide."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.versions import has_prefix, version_key
from macgpu_doctor.explain.causes.cause import (  # noqa: F401
    INSTALL,
    RUN_DOCTOR,
    Advice,
    Cause,
    Seen,
    either,
    install_ours,
    says,
)
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.drivers import LAST_BUILD, find_build

_LAST_PAIR = "macOS build {0.build} with web driver {0.web_driver}".format(LAST_BUILD)

_DISTRIBUTION = "(?P<name>torchvision|torch|tensorflow(?:[-_]gpu)?)"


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
        "pip-would-replace-build",
        "pip tried to replace the GPU build",
        [
            r"cannot uninstall " + _DISTRIBUTION + r" \d[^,]{1,30}, record file not found",
            r"no record file was found for " + _DISTRIBUTION + r"\b",
            r"no such file or directory: [^:]{1,400}?/" + _DISTRIBUTION + r"-\d[^/]{1,30}?\.dist-info/record",
        ],
        says(
            "pip wanted to uninstall {name}, most likely because an add-on asks for another version. "
            "macgpu's packages leave out the RECORD file on purpose, so that pip stops instead of replacing "
            "the GPU build with a CPU build. The installed {name} is unchanged.",
            "Install an older release of the add-on that accepts the installed {name}, or try the add-on "
            "with `pip install --no-deps`. Do not use --ignore-installed or --force-reinstall. To remove "
            "the GPU build, use `conda remove`.",
        ),
        "pip's own messages",
        unless=["other_system"],
    ),
    Cause(
        "default-packages-in-the-way",
        "conda adds its default packages to a locked environment",
        [
            r"cannot mix specifications with conda package filenames",
            r"not available from current channels: - (?![^/]{0,3000}?(?:=|-mac|__))[^/]{1,300}? current "
            r"channels: .{1,900}?/macgpu/frozen",
        ],
        says(
            "conda was asked for a package that is not part of the locked environment. Unless you named one "
            "yourself, it comes from create_default_packages in conda's settings.",
            "Add `--no-default-packages` to the command, or run " + INSTALL + ".",
        ),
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
            "Update to " + _LAST_PAIR + ", and download the driver again. " + RUN_DOCTOR,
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
            "Use conda's curl and git, which have newer ones: `conda install curl git`.",
        ),
        "Orange-OpenSource/hurl#307",
        needs=["ours"],
        unless=["other_system", "conda_fetch_failed", "our_channel"],
        hides=["submodule-unreachable", "submodule-missing", "certificate-out-of-date"],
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
