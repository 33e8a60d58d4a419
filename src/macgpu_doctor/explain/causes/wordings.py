"""One failure, as each tool words it. A cause supplies the library or the symbol, and gets every wording."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.cuda_toolkit import TOOLKIT_LIBRARIES
from macgpu_doctor.core.frameworks import BY_PACKAGE, CUDNN_PACKAGE, TOOLKIT_PACKAGE
from macgpu_doctor.tables.late_symbols import late_symbol
from macgpu_doctor.tables.python_symbols import python_release

if TYPE_CHECKING:
    from typing import Callable, Mapping  # noqa: F401

TOOLKIT_PARTS = TOOLKIT_LIBRARIES.lower()
_VERSION = r"(?:\.(?P<version>\d\d?(?:\.\d){0,2}))?"
TOOLKIT_LIBRARY = r"(?P<library>lib(?:" + TOOLKIT_PARTS + ")" + _VERSION + r"\.dylib)"
CUDNN_LIBRARY = r"(?P<library>libcudnn" + _VERSION + r"\.dylib)"

# What dyld puts between "symbol not found" and the symbol, in High Sierra and in later versions.
IN_WHICH = r"(?::| in flat namespace \(?) "
# What ends a symbol. A paste may have lost the line's end, and names themselves can hold "abort" and "dyld".
NEXT_LINE = r"(?:referenced from|expected in|abort trap|dyld[:\[]|[^\w$]|$)"

IN_A_FRAMEWORK = r"referenced from: [^:]{0,400}?(?:/(?:lib)?torch/|/tensorflow(?:_core)?/|/caffe2/)"
LATER_MACOS = r"(?:10\.1[4-6]|1[1-9]|2\d)(?:\.\d\d?){0,2}"
CRASH = (
    r"(?:segmentation fault|segfault|sigsegv|exit code 139|restarting kernel|exc_bad_access|signal 11|"
    r"kernel (?:has |appears to have )?died|bus error|quit unexpectedly)"
)

OUR_PACKAGES = "|".join(sorted(BY_PACKAGE) + [CUDNN_PACKAGE, TOOLKIT_PACKAGE])
# How libmamba and pixi end a branch of their tree of conflicts.
NO_CANDIDATE = r"(?:which does not exist \(perhaps|for which no candidates)"
# The versions of a spec, such as 3.6.*|3.7.* or >=3.6,<3.7.0a0.
ALLOWED = r"(?:\[version=)?=?(?P<allowed>\d\d?\.\d[\d.a,<=]{0,80})"

# An error's name also stands in source code, which tracebacks and compilers quote.
_IN_SOURCE = ("case", "==", "!=", "enums\\.", "return", "identifier", "define", "&&", "<", "raise")
_DRIVER_CALL = r"cu(?:ctx|device|event|func|launch|mem|module|stream)\w{0,30}?"

_FOLDER = r"(?P<folder>[@/.$~][^:]{0,300}?/|[\w-]{1,30}/[^:]{0,300}?/)?"


def not_loaded(library):
    # type: (str) -> list[str]
    """At run time: dyld, and TensorFlow's own loader over the years."""
    return [
        r"not loaded:? " + _FOLDER + library,
        r"unsafe use of relative rpath " + _FOLDER + library,
        r"couldn't open cuda library " + _FOLDER + library,
        r"could not load (?:dynamic )?library:? " + _FOLDER + library,
        r"could not dlopen library " + library,
        r"dlopen\(" + _FOLDER + library + r", \w{1,6}\): (?:image not found|no suitable image|tried)",
        r"@rpath/" + library + r"[:,]? (?:reason:)? image not found",
    ]


def not_found_by_build(library):
    # type: (str) -> list[str]
    """At build time: TensorFlow's configuration, Bazel, make, ninja, clang and ld."""
    path = r"(?:[^:]{0,300}?/)?" + library
    return [
        r"cannot find cuda library " + library,
        r"no library found under: " + path,
        r"could not find any " + library,
        r"missing input file [^:]{0,60}:" + path,
        r"no rule to make target " + path,
        r"ninja: error: " + path + ", needed by",
        r"error: no such file or directory: " + path,
        r"ld: file not found: " + path,
    ]


def missing_symbol(start):
    # type: (str) -> list[str]
    """A symbol that starts so: at import, first in the linker's list, or further down it."""
    return [
        r"symbol not found" + IN_WHICH + start,
        r"undefined symbols for architecture \w{4,6}: " + start,
        r"\.o\)? (?:\.\.\.)? " + start + r"\w{0,200}?, referenced from",
    ]


def http_status(status, address=""):
    # type: (str, str) -> list[str]
    """conda, micromamba and pixi, which may be held to an address; and those that give none after it."""
    with_address = [
        r"http " + status + r" [a-z]{0,30} for (?:channel|url)" + address,
        r"transfer finalized, status: " + status + r" \[" + address,
        r"http status (?:client|server) error \(" + status + r" [a-z]{0,30}\) for url" + address,
    ]
    without = [r"url returned error: " + status, r"accessible or is invalid\..{1,600}?error code: " + status]
    return with_address + ([] if address else without)


def clashing_versions(name):
    # type: (str) -> list[str]
    """conda before libmamba lists what is asked for and what ours allows, whether or not they clash."""
    asked = r"(?<![-i])" + name + r"=(?P<asked>\d\d?\.\d\d?)"
    allowed = r"-mac[\w.=]{0,30} - " + name + ALLOWED
    return [
        allowed + r".{0,3000}?" + asked,
        name + r" conflicts for: .{0,2000}?" + asked + r".{0,1500}?" + allowed,
    ]


def _reported(prefix):
    # type: (str) -> str
    return prefix + "".join("(?<!{}{})".format(before, prefix) for before in _IN_SOURCE)


def cuda_error(names, *texts):
    # type: (str, *str) -> list[str]
    """One of CUDA's errors, whichever library reports it. `names` are as the driver has them: launch_timeout.

    Most libraries print the driver's name, the runtime's name or the runtime's text. Julia shortens the
    driver's name, and PyCUDA spells it out in words.
    """
    either_name = "(?:" + names + ")"
    in_words = either_name.replace("_", "")
    signatures = [
        _reported("cuda_error_") + either_name + r"\b",
        _reported("cudaerror") + in_words + r"\b",
        r"\(code \d{1,3}, error_" + either_name + r"\)",
        _DRIVER_CALL + " failed: " + in_words + r"(?!function|symbol|pointer|context|on global)\b",
    ]
    return signatures + [lead + text for text in texts for lead in (r": ", r"vs\. 0\) ")]


def vague_cuda_error(text):
    # type: (str) -> list[str]
    """A text that any program could print, so only where the log says that it is CUDA's."""
    return [
        r"cuda (?:runtime |driver )?error(?: \(\d{1,3}\))? ?: " + text,
        r"on gpu:\d failed\. status: " + text,
        _DRIVER_CALL + r"(?: failed)?: " + text,
    ]


def pytorch_status(texts, numbers):
    # type: (str, str) -> list[str]
    """PyTorch has its own words for a status of cuBLAS or cuSPARSE, and gives cuSOLVER's as a number."""
    return [
        r"cu(?:blas|sparse) runtime error : (?:" + texts + ")",
        r"cusolver error: [" + numbers + "], when calling",
    ]


def library_status(names):
    # type: (str) -> list[str]
    """A status of cuDNN, cuBLAS, cuRAND, cuSOLVER or cuSPARSE, as the frameworks and Caffe print it."""
    status = r"cu(?:dnn|blas|rand|solver|sparse)_status_(?:" + names + ")"
    return [r": " + status, r"vs\. 0\) " + status]


def allowed_versions(spec):
    # type: (str) -> list[str]
    """3.6 and 3.7, from 3.6.*|3.7.* or from >=3.6,<3.7.0a0|>=3.7,<3.8.0a0."""
    return re.findall(r"(?<![<\d.])\d+\.\d+", spec)


# What a pattern cannot tell. A match with one of these groups counts only if its values pass the test.
GROUP_TESTS = {
    "late_symbol": lambda values: late_symbol(values["late_symbol"].split()[0]),
    "python_symbol": lambda values: python_release(values["python_symbol"].split()[0]),
    "camel_case": lambda values: not values["camel_case"].islower(),
    "asked": lambda values: values["asked"] not in allowed_versions(values["allowed"]),
}  # type: dict[str, Callable[[Mapping[str, str]], object]]
