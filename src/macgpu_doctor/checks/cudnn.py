"""cuDNN. Every 7.x has the same file name, so the loader takes a wrong one without a word.

For a build nothing here is an error, because the build can be given another copy.
"""

from __future__ import absolute_import, unicode_literals

import posixpath

from macgpu_doctor.checks import shell
from macgpu_doctor.checks.codes import CODES, with_severity
from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, TOOLKITS_FOLDER, library_folders, toolkit_root
from macgpu_doctor.core.versions import (
    LATER_CUDNN,
    SAME_CUDNN,
    WRONG_CUDNN,
    cudnn_fit,
    has_prefix,
    major_minor,
    version_key,
)
from macgpu_doctor.stacks import describe_frameworks

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import CudnnFile, Facts, ShellSetting  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

CUDNN_ARCHIVE = "https://developer.nvidia.com/rdp/cudnn-archive"

MISSING = "missing"
_WORST_FIRST = (MISSING, WRONG_CUDNN, LATER_CUDNN, SAME_CUDNN)

# The cuDNN that a stack's packages would load. `path` is empty if it is in a conda package.
Fit = NamedTuple("Fit", [("verdict", str), ("version", str), ("path", str)])

_UNLESS_PACKAGED = (
    "\nThis does not matter if you build with --cudnn PATH, or if the channel has the full cudnn-mac."
)


def _files(facts, name):
    # type: (Facts, str) -> list[CudnnFile]
    """The sound files whose names start with `name`."""
    files = [file for file in facts.cudnn or [] if not file.problem and version_key(file.version)]
    return [file for file in files if posixpath.basename(file.path).startswith(name)]


def _library_name(stack):
    # type: (Stack) -> str
    return "libcudnn.{}.dylib".format(stack.cudnn.split(".")[0])


def _first_library(facts, stack):
    # type: (Facts, Stack) -> CudnnFile | None
    """In the order of the packages' rpaths."""
    paths = [folder + "/" + _library_name(stack) for folder in library_folders(stack.cuda)]
    return next((file for path in paths for file in _files(facts, "libcudnn") if file.path == path), None)


def _root(path):
    # type: (str) -> str
    return posixpath.dirname(posixpath.dirname(path))


def _header_beside(facts, library):
    # type: (Facts, str) -> CudnnFile | None
    return next((file for file in _files(facts, "cudnn.h") if _root(file.path) == _root(library)), None)


def fit(facts, stack):
    # type: (Facts, Stack) -> Fit
    for version in facts.conda.cudnn_packages if facts.conda else []:
        if has_prefix(version, stack.cudnn):
            return Fit(SAME_CUDNN, version, "")
    return installed_fit(facts, stack)


def installed_fit(facts, stack):
    # type: (Facts, Stack) -> Fit
    """What the empty cudnn-mac leaves the frameworks to load."""
    library = _first_library(facts, stack)
    if not library:
        return Fit(MISSING, "", "")
    version, header = library.version, _header_beside(facts, library.path)
    if "." not in version and header and has_prefix(header.version, version):
        version = header.version
    return Fit(cudnn_fit(version, stack.cudnn), version, library.path)


def is_installed(facts, stack):
    # type: (Facts, Stack) -> bool
    return installed_fit(facts, stack).verdict in (SAME_CUDNN, LATER_CUDNN)


def best_served(facts, stacks):
    # type: (Facts, list[Stack]) -> list[Stack]
    """Of stacks that share a toolkit, and so a folder for cuDNN, those that the Mac's cuDNN suits best.

    If it suits none, those with the newest cuDNN, which can serve the others too.
    """
    ranks = [(_WORST_FIRST.index(fit(facts, stack).verdict), version_key(stack.cudnn)) for stack in stacks]
    return [stack for stack, rank in zip(stacks, ranks) if rank == max(ranks)]


def _install(stack):
    # type: (Stack) -> str
    return (
        "Download cuDNN {0} for CUDA {1} and OSX from {2}\nUnpack it, and run:\n"
        "  sudo cp cuda/include/cudnn.h {3}/include/\n"
        "  sudo cp -R cuda/lib/libcudnn* {3}/lib/"
    ).format(stack.cudnn, stack.cuda, CUDNN_ARCHIVE, toolkit_root(stack.cuda))


def _check_stack(facts, stack, for_build):
    # type: (Facts, Stack, bool) -> list[Finding]
    found, subject = (fit if for_build else installed_fit)(facts, stack), "cuDNN for CUDA " + stack.cuda
    needed = "cuDNN {} is needed for {}".format(stack.cudnn, describe_frameworks([stack]))
    if found.verdict == MISSING:
        others = ["{0.path} is {0.version}".format(file) for file in _files(facts, "libcudnn")]
        message = "{},\nand there is no {} where the packages look.".format(needed, _library_name(stack))
        code, message = "cudnn-missing", "\n".join([message] + others[:3])
    elif found.verdict == WRONG_CUDNN:
        code, message = "cudnn-too-old", "{}, but {} is {}.".format(needed, found.path, found.version)
    elif found.verdict == LATER_CUDNN:
        code = "cudnn-unconfirmed"
        message = "{} is {}, and cuDNN {} is the one for {}.\n".format(
            found.path, found.version, stack.cudnn, describe_frameworks([stack])
        )
        if not for_build and major_minor(found.version) == major_minor(stack.cudnn):
            return [
                CODES.finding(
                    code, subject, message + "Only the last number differs, so it should work.", "", "info"
                )
            ]
        message += (
            "A build needs exactly that version."
            if for_build
            else "The later version may work, but that is unconfirmed."
        )
    elif for_build and found.path and not _header_beside(facts, found.path):
        code, message = "cudnn-header-missing", "A build needs cudnn.h as well as {}.".format(found.path)
    else:
        return []
    if for_build:
        return [CODES.finding(code, subject, message + _UNLESS_PACKAGED, _install(stack))]
    severity = "warning" if found.verdict == LATER_CUDNN else "error"
    return [CODES.finding(code, subject, message, _install(stack), severity)]


def _check_damage(facts):
    # type: (Facts) -> list[Finding]
    problems = {"broken-link": "is a link to a file that is gone"}
    return [
        CODES.finding(
            "cudnn-damaged",
            file.path,
            "This file {}.".format(
                problems.get(file.problem, "cannot be read, or is not what its name says")
            ),
            "Copy the file again from NVIDIA's archive and make it readable (sudo chmod a+r), or remove it.",
        )
        for file in facts.cudnn or []
        if file.problem
    ]


def _check_headers(facts):
    # type: (Facts) -> list[Finding]
    findings = {}  # type: dict[tuple[str, str], Finding]
    for header in _files(facts, "cudnn.h"):
        beside = [file for file in _files(facts, "libcudnn") if _root(file.path) == _root(header.path)]
        if beside and not any(has_prefix(header.version, file.version) for file in beside):
            message = "This header is from cuDNN {0}, but {1.path} is {1.version}.\n".format(
                header.version, beside[-1]
            )
            message += "Code that is compiled against this header will fail when it loads that library."
            fix = "Copy cudnn.h and libcudnn* again, both from the same archive."
            finding = CODES.finding("cudnn-header-mismatch", header.path, message, fix)
            findings.setdefault((header.version, beside[-1].version), finding)
    return sorted(findings.values())


def _shadowing(file, setting, stack):
    # type: (CudnnFile, ShellSetting, Stack) -> Finding
    message = "DYLD_LIBRARY_PATH puts this cuDNN {} before the cuDNN {} that is needed for {}.".format(
        file.version, stack.cudnn, describe_frameworks([stack])
    )
    return CODES.finding("cudnn-shadowed", file.path, message, shell.removal(setting))


def check_shadowing(facts, stack):
    # type: (Facts, Stack) -> list[Finding]
    """DYLD_LIBRARY_PATH comes even before the full cudnn-mac, which matters if it leads to an older cuDNN."""
    for file in _files(facts, _library_name(stack)):
        setting = shell.library_path_with(facts, posixpath.dirname(file.path))
        if setting and cudnn_fit(file.version, stack.cudnn) == WRONG_CUDNN:
            return [_shadowing(file, setting, stack)]
    return []


def _check_strays(facts, stack):
    # type: (Facts, Stack) -> list[Finding]
    """Copies of another version that come before the right one, or that a build could find."""
    own, findings = fit(facts, stack), []
    for file in _files(facts, _library_name(stack)):
        if file.path == own.path or has_prefix(own.version or stack.cudnn, file.version):
            continue
        if not own.version and has_prefix(file.version, stack.cudnn):
            continue
        folder = posixpath.dirname(file.path)
        setting = shell.library_path_with(facts, folder)
        if setting:
            findings.append(_shadowing(file, setting, stack))
        elif own.version and not folder.startswith((TOOLKITS_FOLDER, SHARED_ROOT + "/")):
            message = "This is a stray cuDNN {}, which a build or an import may find instead of {}."
            fix = "Move the file away, with the other libcudnn* files and cudnn.h that came with it."
            findings.append(
                CODES.finding("cudnn-stray", file.path, message.format(file.version, own.version), fix)
            )
    return findings


def check(facts, wanted, fitting, for_build=False):
    # type: (Facts, list[Stack], list[Stack], bool) -> list[Finding]
    """What a stack lacks that is `fitting` but not `wanted` is a note, since another stack is served."""
    if facts.cudnn is None:
        return []
    findings = _check_damage(facts) + _check_headers(facts)
    for stack in wanted:
        findings += _check_stack(facts, stack, for_build)
        named = [(finding.code, finding.subject) for finding in findings]
        findings += [
            stray for stray in _check_strays(facts, stack) if (stray.code, stray.subject) not in named
        ]
    for stack in fitting:
        if stack not in wanted:
            # Its fix would replace the cuDNN that the wanted stacks are to have.
            others = _check_stack(facts, stack, for_build)
            findings += [with_severity(finding, "info")._replace(fix="") for finding in others]
    return findings
