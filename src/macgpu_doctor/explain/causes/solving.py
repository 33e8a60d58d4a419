"""Failures of conda, micromamba and pixi to find packages that fit together, and fit this Mac."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.frameworks import FRAMEWORKS, TOOLKIT_PACKAGE
from macgpu_doctor.explain.causes.cause import (  # noqa: F401
    INSTALL,
    Advice,
    Cause,
    Seen,
    create_ours,
    either,
    install_ours,
    says,
)
from macgpu_doctor.explain.causes.wordings import (
    LATER_MACOS,
    NO_CANDIDATE,
    OUR_PACKAGES,
    clashing_versions,
    http_status,
)
from macgpu_doctor.tables.conda import FIRST_SOUND

_CLIENTS = "the clients' own messages"
_OURS = "(?P<package>" + OUR_PACKAGES + ")"
_NOT_FOR_MAC = (
    r"(?P<package>cudatoolkit(?:-dev)?|cuda-(?:toolkit|nvcc|runtime)|cudnn|"
    r"pytorch-(?:cuda|gpu)|keras-gpu|tensorflow-gpu|magma-cuda\d{0,3})(?!-mac)\b"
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
_VERSIONS = r"[\d.a,<=!]{0,40}"
_NEEDS_LATER = "(?P<needed>" + LATER_MACOS + ")"
_FRAMEWORK = "(?P<name>" + "|".join(framework.name for framework in FRAMEWORKS) + ")"
_RIVAL = "(?P<rival>" + "|".join(name for framework in FRAMEWORKS for name in framework.conflicts) + ")"
_DEPENDENCY = "(?!" + OUR_PACKAGES + r")(?P<dependency>[a-z][a-z_-]{1,40})"
_LOCK = "one of the channel's locked environments, with " + INSTALL
_UPDATE_CONDA = (
    "Update to conda {} or later (`conda update -n base conda`), or run {}, which can use the channel's "
    "micromamba."
).format(FIRST_SOUND, INSTALL)
_CONNECT = "Connect conda to the channel with {} or `macgpu connect ADDRESS`".format(INSTALL)
_OF_A_RECIPE = ["recipe-unsolvable"]
_UNNAMED = ["conflict-not-named"] + _OF_A_RECIPE


def _conda_lacks(package):
    # type: (str) -> list[str]
    """Signatures for a name that is asked for. In conda's list, not in the addresses that follow it."""
    return [heading + r": [^/]{0,3000}?" + package for heading in _LIST_HEADINGS] + [
        r"nothing provides (?:requested )?" + package,
        r"no candidates were found for " + package,
    ]


def _no_official_package(seen):
    # type: (Seen) -> Advice
    return Advice(
        "These channels have no {} of that version for macOS. They have CUDA builds for Linux and Windows "
        "only. For a Mac, macgpu's packages have names that end in -mac.".format(
            seen["package"] or "cudatoolkit"
        ),
        "Ask for the builds that are made for the Mac: {}.".format(install_ours(seen)),
    )


def _channel_missing(seen):
    # type: (Seen) -> Advice
    address = Advice(
        "The address is wrong, or the channel has moved.",
        "Check the channel's name and address. A channel of `macgpu serve` is at /macgpu.",
    )
    symptom = "The server answers 404 for the channel's index."
    if "our_channel" not in seen:
        return Advice(symptom + " " + address.message, address.fix)
    unconfigured = Advice(
        "`-c macgpu` is not configured, so conda looked on its public default host.",
        _CONNECT + ".",
    )
    return either(symptom, unconfigured, address)


def _our_package_missing(seen):
    # type: (Seen) -> Advice
    if "status" in seen:
        return _channel_missing(seen)
    unconfigured = Advice(
        "The command does not name the channel, or `-c macgpu` is not configured.",
        _CONNECT + ", and pass `-c macgpu`.",
    )
    unbuilt = Advice(
        "The channel does not hold the package yet, or not for this Python, CUDA version or platform.",
        "See `macgpu list`, or the channel's page. Under plain conda-build, build recipes/cudatoolkit and "
        "recipes/cudnn first.",
    )
    causes = (
        [unbuilt, unconfigured] if "conda_build" in seen or "our_channel" in seen else [unconfigured, unbuilt]
    )
    if "conda_before_4_6" in seen:
        causes.insert(0, Advice("conda is older than 4.7, and does not see .conda packages.", _UPDATE_CONDA))
    return either("conda cannot find {}.".format(seen["package"] or "one of macgpu's packages"), *causes)


def _not_high_sierra(seen):
    # type: (Seen) -> Advice
    symptom = "The packages need __osx 10.13, and the solver does not find it."
    other = Advice(
        "This is {} macOS 10.13 High Sierra, the last that can run CUDA.".format(
            "macOS {}, not".format(seen["macos"]) if "macos" in seen else "not"
        ),
        "Install on High Sierra. To solve for a Mac on another machine, set CONDA_OVERRIDE_OSX=10.13.6.",
    )
    if "conda_lock" in seen:
        return Advice(
            symptom + " conda-lock assumes macOS 11.0, and ignores CONDA_OVERRIDE_OSX.",
            "Use `macgpu freeze`, or create virtual-packages.yml where you run conda-lock, with this line:\n"
            '  subdirs: {osx-64: {packages: {__osx: "10.13.6", __unix: "0"}}}\n'
            "Let conda do the solving (`--conda PATH`), because on Linux micromamba 2.9 fails even then.",
        )
    old = Advice("conda is too old to tell which macOS it is on.", _UPDATE_CONDA)
    if "pixi" in seen:
        unset = Advice(
            "pixi solves for the macOS in pixi.toml, whatever this Mac has.",
            'Put `macos = "10.13"` under [system-requirements].',
        )
        return either(symptom, unset, other)
    if "macos" in seen or "libmamba" in seen:
        return Advice(symptom + " " + other.message, other.fix)
    return either(symptom, *((old, other) if "unknown" in seen else (other, old)))


def _needs_later_macos(seen):
    # type: (Seen) -> Advice
    return Advice(
        "A package that is asked for, or one that it needs, is built only for macOS {} or later. conda-forge "
        "stopped building for High Sierra in February 2026.".format(seen["needed"]),
        "Ask for an older release, or let the solver choose. For PyTorch and TensorFlow, install "
        "{}. Do not raise CONDA_OVERRIDE_OSX: such a build may not load.".format(_LOCK),
    )


def _missing_dependency(seen):
    # type: (Seen) -> Advice
    channel = Advice(
        "macgpu's packages take their dependencies from conda-forge, which is not among the channels, or has "
        "no such build.",
        "Name both channels: {}. Or install {}.".format(create_ours(seen), _LOCK),
    )
    symptom = "The solver finds no {} that fits.".format(seen["dependency"])
    if "pixi" not in seen:
        return Advice(symptom + " " + channel.message, channel.fix)
    pinned = Advice(
        seen.format("pixi.toml asks for another version of {dependency} than the GPU build needs."),
        seen.format("Take {dependency} out of pixi.toml."),
    )
    return either(symptom, pinned, channel)


def _toolkit_conflict(seen):
    # type: (Seen) -> Advice
    return Advice(
        "That release is built for another CUDA toolkit than the {} that is asked for or installed. An "
        "environment holds one toolkit.".format(TOOLKIT_PACKAGE),
        "Create a new environment with a toolkit and a release that belong together: {}.".format(
            create_ours(seen)
        ),
    )


def _add_on_conflict(seen):
    # type: (Seen) -> Advice
    if "rival" in seen:
        return Advice(
            seen.format("{rival} would overwrite the files of the GPU build, so both cannot be installed."),
            seen.format("Leave {rival} out, or remove it first. The GPU build also runs on the CPU."),
        )
    name = seen["name"] or "the framework"
    return Advice(
        "An add-on, or the command itself, wants another version of {0} than the GPU build's. The GPU "
        "build allows only its own empty alias of {0}, and pins that alias in the environment's condarc.d, "
        "so that no CPU build can replace it.".format(name),
        "Ask for an older release of the add-on that accepts the installed {}, or let the solver choose. If "
        "none fits, install the add-on in a separate environment.".format(name),
    )


def _conflict_not_named(seen):
    # type: (Seen) -> Advice
    return Advice(
        "conda 4.8 and 4.9 list __osx in every conflict. This Mac's macOS is not the cause, and the real "
        "conflict may not be listed at all. The usual ones are an add-on that wants a later framework, a "
        "CPU build in the same environment, and conda-forge missing from the channels.",
        "Start a new environment, and add the other packages one at a time: {}. micromamba, or a later "
        "conda, names the conflict.".format(create_ours(seen)),
    )


CAUSES = [
    Cause(
        "no-official-mac-package",
        "The official channels have no CUDA build for macOS",
        _conda_lacks(_NOT_FOR_MAC)
        + [heading + r": [^/]{0,3000}?- (?P<package>cuda\d{2,3})(?![\d_])" for heading in _LIST_HEADINGS]
        + [
            r"cudatoolkit[^a-z]{0,30} does not exist \(perhaps",
            r"no matching distribution found for " + _CUDA_WHEEL,
            r"satisfies the requirement " + _CUDA_WHEEL,
            r"error 404 [^/]{0,60}//[^/]{1,60}/tensorflow/mac/gpu/(?P<package>tensorflow(?:_gpu)?)",
        ],
        _no_official_package,
        'NVIDIA forum, "CUDA in Macbook Pro (early 2013)"',
        unless=["other_system"],
        hides=_OF_A_RECIPE,
    ),
    Cause(
        "package-not-in-channel",
        "conda cannot find the channel, or one of its packages",
        _conda_lacks(_OURS)
        + [
            r"-mac[^a-z]{0,30}(?:cuda\d{2,3}_\w{0,12})?(?:, which)? does not exist \(perhaps a",
            r"http (?P<status>404) [a-z]{0,20} for channel",
            r"the channel is not accessible or is invalid\..{1,600}?error code: (?P<status>404)",
            r"the channel is not accessible or is (?P<status>invalid)\. channel name: macgpu",
        ]
        + http_status("(?P<status>404)", r"[^\])]{1,300}?/noarch/(?:current_)?repodata\.json(?!\.zst)"),
        _our_package_missing,
        _CLIENTS,
        hides=_OF_A_RECIPE,
    ),
    Cause(
        "dependency-missing",
        "conda cannot find what macgpu's packages need",
        [
            r"nothing provides " + _DEPENDENCY + _VERSIONS + " needed by (?:" + OUR_PACKAGES + ")",
            r"-mac[^/]{0,300}?(?:would require|it requires) " + _DEPENDENCY + _VERSIONS + NO_CANDIDATE,
        ],
        _missing_dependency,
        _CLIENTS,
        needs=["our_package"],
        hides=_OF_A_RECIPE,
    ),
    Cause(
        "not-high-sierra",
        "conda does not see High Sierra",
        [
            r"not available from current channels: [^/]{0,3000}?(?P<unknown>__osx)\[version==10\.13,<10\.14",
            r"__osx(?:\[version=)?=10\.13[\d.a]{0,6},<10\.14",
        ],
        _not_high_sierra,
        _CLIENTS,
        needs=["unsolvable"],
        unless=["high_sierra"],
        hides=["package-not-in-channel", "built-for-other-python"] + _OF_A_RECIPE,
    ),
    Cause(
        "conda-too-old-for-lock",
        "conda is too old for this environment",
        [_LIST_HEADINGS[0] + r": [^/]{0,3000}?- __(?:unix|archspec)"],
        says(
            "Packages in the environment need __unix or __archspec, which conda has only from 4.9 on.",
            _UPDATE_CONDA,
        ),
        _CLIENTS,
        hides=_UNNAMED + ["package-not-in-channel"],
    ),
    Cause(
        "needs-later-macos",
        "A package is built only for a later macOS",
        [
            r"nothing provides __osx =" + _NEEDS_LATER,
            r"__osx =" + _NEEDS_LATER + _VERSIONS + "(?:which is missing on the system|for which no cand)",
            r"__osx\[version==" + _NEEDS_LATER + "(?:=" + LATER_MACOS + r"){0,6}\]",
            r"requires __osx to be at least version " + _NEEDS_LATER,
        ],
        _needs_later_macos,
        _CLIENTS,
        unless=["later_macos"],
        hides=_UNNAMED,
    ),
    Cause(
        "toolkit-conflict",
        "The packages are for different CUDA toolkits",
        [
            r"requires " + TOOLKIT_PACKAGE + _VERSIONS + " but none of the providers",
            TOOLKIT_PACKAGE + _VERSIONS + " (?:which conflicts with|for which no candidates)",
        ]
        + clashing_versions(TOOLKIT_PACKAGE),
        _toolkit_conflict,
        _CLIENTS,
        hides=_UNNAMED,
    ),
    Cause(
        "add-on-conflict",
        "An add-on or a CPU build conflicts with the GPU build",
        [
            r"has constraint " + _RIVAL + " <0a0",
            r"pinned specs: [^:]{0,300}?- " + _FRAMEWORK + r"=?\[build=macgpu_",
            r"pin on " + _RIVAL + " <0a0",
            r"pin on " + _FRAMEWORK + " = macgpu_",
            r"-mac[^/]{0,300}?" + _RIVAL + " <0a0, which conflicts",
            r"package " + _RIVAL + " conflicts for",
            r"requires " + _FRAMEWORK + _VERSIONS + " but none of the providers",
            r"requires? " + _FRAMEWORK + _VERSIONS + "(?:macgpu_)?,? which (?:conflicts|cannot)",
            r"package " + _FRAMEWORK + " conflicts for",
            r"-mac-[\w.-]{1,40} has constraint (?:keras|" + _FRAMEWORK + ")",
        ],
        _add_on_conflict,
        _CLIENTS,
        needs=["our_package_or_alias", "unsolvable"],
        hides=_UNNAMED,
    ),
    Cause(
        "conflict-not-named",
        "conda blames macOS for another conflict",
        [r"incompatible with your system: [^/]{0,20}/osx-64::__osx", r"package __osx conflicts for"],
        _conflict_not_named,
        _CLIENTS,
        needs=["high_sierra"],
    ),
]
