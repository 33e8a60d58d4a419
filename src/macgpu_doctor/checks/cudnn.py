"""cuDNN. Every 7.x has the same file name, so the loader takes a wrong one without a word.

Nothing here is an error: the channel's cudnn-mac may bring its own, and the doctor cannot see the channel.
"""

from __future__ import absolute_import, unicode_literals

import posixpath

from macgpu_doctor.checks.wording import frameworks
from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, TOOLKITS_FOLDER, toolkit_root
from macgpu_doctor.core.findings import Finding
from macgpu_doctor.core.versions import has_prefix, major_minor, version_key

if TYPE_CHECKING:
    from macgpu_doctor.facts import CudnnFile, Facts  # noqa: F401
    from macgpu_doctor.stacks import Stack  # noqa: F401

CUDNN_ARCHIVE = "https://developer.nvidia.com/rdp/cudnn-archive"

# The frameworks accept a cuDNN with their own major number and at least their own minor one.
EXACT, ACCEPTED, REFUSED, MISSING = "exact", "accepted", "refused", "missing"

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
    paths = [root + "/lib/" + _library_name(stack) for root in (toolkit_root(stack.cuda), SHARED_ROOT)]
    return next((file for path in paths for file in _files(facts, "libcudnn") if file.path == path), None)


def _root(path):
    # type: (str) -> str
    return posixpath.dirname(posixpath.dirname(path))


def _header_beside(facts, library):
    # type: (Facts, str) -> CudnnFile | None
    return next((file for file in _files(facts, "cudnn.h") if _root(file.path) == _root(library)), None)


def _verdict(version, stack):
    # type: (str, Stack) -> str
    if has_prefix(version, stack.cudnn):
        return EXACT
    found, wanted = version_key(major_minor(version)), version_key(major_minor(stack.cudnn))
    return ACCEPTED if found[:1] == wanted[:1] and (found >= wanted or "." not in version) else REFUSED


def fit(facts, stack):
    # type: (Facts, Stack) -> Fit
    for version in facts.conda.cudnn_packages if facts.conda else []:
        if has_prefix(version, stack.cudnn):
            return Fit(EXACT, version, "")
    library = _first_library(facts, stack)
    if not library:
        return Fit(MISSING, "", "")
    version, header = library.version, _header_beside(facts, library.path)
    if "." not in version and header and has_prefix(header.version, version):
        version = header.version
    return Fit(_verdict(version, stack), version, library.path)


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
    needed = "cuDNN {} is needed for {}".format(stack.cudnn, frameworks(stack))
    if found.verdict == MISSING:
        others = ["{0.path} is {0.version}".format(file) for file in _files(facts, "libcudnn")]
        message = "{},\nand there is no {} where the packages look.".format(needed, _library_name(stack))
        code, message = "cudnn-missing", "\n".join([message] + others[:3])
    elif found.verdict == REFUSED:
        code, message = "cudnn-too-old", "{}, but {} is {}.".format(needed, found.path, found.version)
    elif found.verdict == ACCEPTED:
        code = "cudnn-unconfirmed"
        message = "{} is {}, and the packages are built with {}.\n".format(
            found.path, found.version, stack.cudnn
        )
        if not needs_header and major_minor(found.version) == major_minor(stack.cudnn):
            return [
                Finding(code, "info", subject, message + "Only the last number differs: it should work.", "")
            ]
        message += (
            "A build needs that very version." if needs_header else "It may work, but that is unconfirmed."
        )
    elif needs_header and found.path and not _header_beside(facts, found.path):
        code, message = "cudnn-header-missing", "A build needs cudnn.h as well as {}.".format(found.path)
    else:
        return []
    return [Finding(code, "warning", subject, message + _UNLESS_PACKAGED, _install(stack))]


def _check_damage(facts):
    # type: (Facts) -> list[Finding]
    problems = {"broken-link": "is a link to a file that is gone"}
    return [
        Finding(
            "cudnn-damaged",
            "warning",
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
            finding = Finding("cudnn-header-mismatch", "warning", header.path, message, fix)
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
            findings.append(Finding("cudnn-shadowed", "warning", file.path, message, fix))
        elif own.version and not folder.startswith((TOOLKITS_FOLDER, SHARED_ROOT + "/")):
            message = "It is a stray cuDNN {}, which a build or an import may find instead of {}."
            fix = "Move it away, with the other libcudnn* files and cudnn.h that came with it."
            findings.append(
                Finding("cudnn-stray", "warning", file.path, message.format(file.version, own.version), fix)
            )
    return findings


def check(facts, wanted, needs_header=False):
    # type: (Facts, list[Stack], bool) -> list[Finding]
    if facts.cudnn is None:
        return []
    findings = _check_damage(facts) + _check_headers(facts)
    for stack in wanted:
        findings += _check_stack(facts, stack, needs_header)
        named = [(finding.code, finding.subject) for finding in findings]
        findings += [
            stray for stray in _check_strays(facts, stack) if (stray.code, stray.subject) not in named
        ]
    return findings
