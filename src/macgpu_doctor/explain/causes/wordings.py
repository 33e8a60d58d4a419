"""One failure, as each tool words it. A cause supplies the library or the symbol, and gets every wording."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.cuda_toolkit import TOOLKIT_LIBRARIES

TOOLKIT_PARTS = TOOLKIT_LIBRARIES.lower()
_VERSION = r"(?:\.(?P<version>\d\d?(?:\.\d){0,2}))?"
TOOLKIT_LIBRARY = r"(?P<library>lib(?:" + TOOLKIT_PARTS + ")" + _VERSION + r"\.dylib)"
CUDNN_LIBRARY = r"(?P<library>libcudnn" + _VERSION + r"\.dylib)"

# What dyld puts between "symbol not found" and the symbol, in High Sierra and in later versions.
IN_WHICH = r"(?::| in flat namespace \(?) "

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
