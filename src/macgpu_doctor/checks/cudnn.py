"""cuDNN. Every 7.x has the same file name, so the loader takes a wrong one without a word.

Nothing here is an error: the channel's cudnn-mac may bring its own, and the doctor cannot see the channel.
"""

from __future__ import absolute_import, unicode_literals

import posixpath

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
    from macgpu_doctor.facts import CudnnFile, Facts  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

CUDNN_ARCHIVE = "https://developer.nvidia.com/rdp/cudnn-archive"

MISSING = "missing"
_WORST_FIRST = (MISSING, WRONG_CUDNN, LATER_CUDNN, SAME_CUDNN)

# The cuDNN that a stack's packages would load. `path` is empty if it is in a conda package.
Fit = NamedTuple("Fit", [("verdict", str), ("version", str), ("path", str)])

_UNLESS_PACKAGED = (
    "\nThis does not matter if your channel's cudnn-mac holds cuDNN (its build is not `external`)."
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
    library = _first_library(facts, stack)
    if not library:
        return Fit(MISSING, "", "")
    version, header = library.version, _header_beside(facts, library.path)
    if "." not in version and header and has_prefix(header.version, version):
        version = header.version
    return Fit(cudnn_fit(version, stack.cudnn), version, library.path)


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


def _check_stack(facts, stack, needs_header):
    # type: (Facts, Stack, bool) -> list[Finding]
    found, subject = fit(facts, stack), "cuDNN for CUDA " + stack.cuda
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
        if not needs_header and major_minor(found.version) == major_minor(stack.cudnn):
            return [
                CODES.finding(
                    code, subject, message + "Only the last number differs: it should work.", "", "info"
                )
            ]
        message += (
            "A build needs that very version." if needs_header else "It may work, but that is unconfirmed."
        )
    elif needs_header and found.path and not _header_beside(facts, found.path):
        code, message = "cudnn-header-missing", "A build needs cudnn.h as well as {}.".format(found.path)
    else:
        return []
    return [CODES.finding(code, subject, message + _UNLESS_PACKAGED, _install(stack))]


def _check_damage(facts):
    # type: (Facts) -> list[Finding]
    problems = {"broken-link": "is a link to a file that is gone"}
    return [
        CODES.finding(
            "cudnn-damaged",
            file.path,
            "It {}.".format(problems.get(file.problem, "cannot be read, or is not what its name says")),
            "Copy it again from NVIDIA's archive and make it readable (sudo chmod a+r), or remove it.",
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
            message = "It is from cuDNN {0}, but {1.path} is {1.version}.\n".format(
                header.version, beside[-1]
            )
            message += "What is compiled against the one fails when it loads the other."
            fix = "Copy cudnn.h and libcudnn* again, both from the same archive."
            finding = CODES.finding("cudnn-header-mismatch", header.path, message, fix)
            findings.setdefault((header.version, beside[-1].version), finding)
    return sorted(findings.values())


def _check_strays(facts, stack):
    # type: (Facts, Stack) -> list[Finding]
    """Copies of another version that come before the right one, or that a build could find."""
    own, findings = fit(facts, stack), []
    settings = [setting for setting in facts.shell or [] if setting.name == "DYLD_LIBRARY_PATH"]
    for file in _files(facts, _library_name(stack)):
        if file.path == own.path or has_prefix(own.version or stack.cudnn, file.version):
            continue
        if not own.version and has_prefix(file.version, stack.cudnn):
            continue
        folder = posixpath.dirname(file.path)
        setting = next((setting for setting in settings if folder in setting.value.split(":")), None)
        if setting:
            message = "It is cuDNN {}, and DYLD_LIBRARY_PATH puts it before the {} that CUDA {} needs."
            fix = "Remove DYLD_LIBRARY_PATH from {}. The packages do not need it.".format(setting.source)
            message = message.format(file.version, stack.cudnn, stack.cuda)
            findings.append(CODES.finding("cudnn-shadowed", file.path, message, fix))
        elif own.version and not folder.startswith((TOOLKITS_FOLDER, SHARED_ROOT + "/")):
            message = "It is a stray cuDNN {}, which a build or an import may find instead of {}."
            fix = "Move it away, with the other libcudnn* files and cudnn.h that came with it."
            findings.append(
                CODES.finding("cudnn-stray", file.path, message.format(file.version, own.version), fix)
            )
    return findings


def check(facts, wanted, fitting, needs_header=False):
    # type: (Facts, list[Stack], list[Stack], bool) -> list[Finding]
    """What a stack lacks that is `fitting` but not `wanted` is a note, since another stack is served."""
    if facts.cudnn is None:
        return []
    findings = _check_damage(facts) + _check_headers(facts)
    for stack in wanted:
        findings += _check_stack(facts, stack, needs_header)
        named = [(finding.code, finding.subject) for finding in findings]
        findings += [
            stray for stray in _check_strays(facts, stack) if (stray.code, stray.subject) not in named
        ]
    for stack in fitting:
        if stack not in wanted:
            # Its fix would replace the cuDNN that the wanted stacks are to have.
            others = _check_stack(facts, stack, needs_header)
            findings += [with_severity(finding, "info")._replace(fix="") for finding in others]
    return findings
