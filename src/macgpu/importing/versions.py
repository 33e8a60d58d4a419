"""Work out which Python, CUDA and cuDNN a wheel was built for. Its binaries outrank its labels."""

import re
from collections.abc import Iterable, Sequence
from posixpath import basename

from macgpu.audit.nvidia import TOOLKIT_VERSIONS, parse_library
from macgpu.errors import MacgpuError
from macgpu.importing.wheel import Wheel
from macgpu_doctor.core.frameworks import TOOLKIT_PACKAGE
from macgpu_doctor.core.versions import has_prefix
from macgpu_doctor.core.wording import listing

_EXTENSION = re.compile(r"\.cpython-([23])(\d+)m?-darwin\.so$")
_PYTHON_TAG = re.compile(r"(?:^|-)cp([23])(\d+)(?=-)")
# torch/version.py: cuda = '10.1.243'. TensorFlow: TF_CUDA_VERSION "10.1", or ('cuda_version', '10.1').
_RECORDED_CUDA = re.compile(
    r"""(?im)(?:^cuda\b[^=\n]*=|cuda_version(?:_number)?["']?\s*[=:,]?)\s*["'](\d+\.\d+)"""
)
_RECORDED_CUDNN = re.compile(r"""(?i)cudnn_version(?:_number)?["']?\s*[=:,]?\s*["'](\d+(?:\.\d+)?)""")
_TOOLKIT_FOLDER = re.compile(r"(?i)/cuda-(\d+\.\d+)/")
_LOCAL_LABEL = re.compile(r"cu(?:da)?(\d+)\.?(\d)\b")
_LAST_CUDNN = "7"  # The only major version that NVIDIA made for macOS with CUDA 9 and 10.


def _dotted(pattern: re.Pattern[str], texts: Iterable[str]) -> set[str]:
    return {".".join(match.groups()) for text in texts for match in pattern.finditer(text)}


def _narrow(candidates: set[str], clues: Iterable[set[str]]) -> set[str]:
    """Apply each clue that agrees with the stronger ones before it."""
    for clue in clues:
        candidates = candidates & clue or candidates
    return candidates


def built_for_pythons(wheel: Wheel) -> set[str]:
    """Those that its extensions or its tags name. Empty for a wheel of pure Python."""
    return _dotted(_EXTENSION, wheel.binaries) or _dotted(_PYTHON_TAG, wheel.info.tags)


def python_version(wheel: Wheel, given: str | None) -> str:
    labels = [_dotted(_PYTHON_TAG, wheel.info.tags), _dotted(_PYTHON_TAG, [wheel.path.name])]
    compiled = _dotted(_EXTENSION, wheel.binaries)
    if given and compiled and given not in compiled:
        raise MacgpuError(
            f"{wheel.path.name} was compiled for Python {listing(sorted(compiled))}, not {given}.",
            "Leave --python out.",
        )
    found = {given} if given else _narrow(compiled or labels[0] or labels[1], labels)
    if len(found) != 1:
        raise MacgpuError(
            f"{wheel.path.name} does not say which version of Python it was built for.",
            "Give the version with --python, such as --python 3.7.",
        )
    return found.pop()


def cuda_version(wheel: Wheel, given: str | None) -> str:
    linked = {
        basename(dylib.name): library.toolkits()
        for dylib in wheel.links
        if (library := parse_library(dylib.name)) and library.package == TOOLKIT_PACKAGE
    }
    possible = set(TOOLKIT_VERSIONS).intersection(*linked.values())
    if not possible:
        raise MacgpuError(
            f"{wheel.path.name} links {listing(sorted(linked))}. No single toolkit for High Sierra has "
            "these libraries.",
            f"Import a wheel that was built with one of CUDA {listing(TOOLKIT_VERSIONS)}.",
        )
    paths = [dylib.name for dylib in wheel.links]
    paths += [f"{rpath}/" for binary in wheel.binaries.values() for rpath in binary.rpaths]
    clues = [
        {given} if given else set(),
        _dotted(_RECORDED_CUDA, [wheel.build_records]),
        _dotted(_TOOLKIT_FOLDER, paths),
        _dotted(_LOCAL_LABEL, [wheel.version.local or ""]),
    ]
    choices = listing(version for version in TOOLKIT_VERSIONS if version in possible)
    if given and given not in possible:
        raise MacgpuError(
            f"{wheel.path.name} cannot be for CUDA {given}. Its links allow: {choices}.",
            "Leave --cuda out, or give one of those versions.",
        )
    found = _narrow(possible, clues)
    if len(found) != 1:
        raise MacgpuError(
            f"{wheel.path.name} does not say which CUDA it was built with. Its links allow: {choices}.",
            f"Give the version with --cuda, such as --cuda {max(found, key=TOOLKIT_VERSIONS.index)}.",
        )
    return found.pop()


def _cudnn_built_with(wheel: Wheel) -> str:
    """As much as is known of it: "7.6", "7" or ""."""
    found = _dotted(_RECORDED_CUDNN, [wheel.build_records])
    linked = set()
    for dylib in wheel.links:
        if (library := parse_library(dylib.name)) and library.name == "cudnn":
            # The file name has the major version. The linker also copies the release from the library.
            named, release = library.version.partition(".")[0], dylib.current_version
            is_release = named == str(release.major) or (not named and release.major > 1)
            linked.add(f"{release.major}.{release.minor}" if is_release else named)
    return max(linked - {""} or found, key=lambda text: [*map(int, text.split("."))], default="")


def cudnn_version(wheel: Wheel, of_stacks: Sequence[str]) -> tuple[str, str]:
    """The version of cudnn-mac to depend on, and a note for the user if it had to be assumed.

    `of_stacks` has the cuDNN of each stack for the wheel's CUDA.
    """
    known = _cudnn_built_with(wheel)
    fitting = next((cudnn for cudnn in of_stacks if not known or has_prefix(cudnn, known)), None)
    version = fitting or known or _LAST_CUDNN
    if "." in known:
        return version, ""
    is_linked = any("libcudnn" in dylib.name for dylib in wheel.links)
    cause = "The wheel links cuDNN" if is_linked else "The wheel opens cuDNN at run time, if at all,"
    taken = f"the stack's, {version}" if fitting else f"any cuDNN {version}"
    return version, f"{cause} and its release cannot be read. Taking {taken}."
