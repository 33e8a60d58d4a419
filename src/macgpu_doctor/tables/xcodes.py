"""Xcode releases and their compilers. nvcc judges the Apple LLVM version, not Xcode's own."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import NamedTuple
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.tables import CONFIRMED, NO_SOURCE, RECALLED, REPORTED

XCODE_DOWNLOADS = "https://developer.apple.com/download/all/?q=Xcode"

Xcode = NamedTuple(
    "Xcode", [("version", str), ("llvm", str), ("clang", str), ("confidence", str), ("source", str)]
)

XCODES = (
    Xcode("8.2.1", "8.0.0", "800.0.42.1", CONFIRMED, "tensorflow/tensorflow#8693"),
    Xcode("8.3", "8.1.0", "802.0.38", REPORTED, "a public list of Command Line Tools"),
    Xcode("8.3.2", "8.1.0", "802.0.42", CONFIRMED, "pytorch/pytorch#3047"),
    Xcode("8.3.3", "8.1.0", "802.0.42", CONFIRMED, "berkeleylab/upcxx issue 29, on Bitbucket"),
    Xcode("9.0", "9.0.0", "900.0.37", RECALLED, NO_SOURCE),
    Xcode("9.1", "9.0.0", "900.0.38", RECALLED, NO_SOURCE),
    Xcode("9.2", "9.0.0", "900.0.39.2", CONFIRMED, "tensorflow/tensorflow#19720"),
    Xcode("9.3", "9.1.0", "902.0.39.1", RECALLED, NO_SOURCE),
    Xcode("9.4", "9.1.0", "902.0.39.2", CONFIRMED, "pytorch/pytorch#12874"),
    Xcode("9.4.1", "9.1.0", "902.0.39.2", CONFIRMED, 'NVIDIA forum, "CUDA in Macbook Pro (early 2013)"'),
    Xcode("10.0", "10.0.0", "1000.11.45.2", REPORTED, "public guides"),
    Xcode("10.1", "10.0.0", "1000.11.45.5", CONFIRMED, "TomHeaven/tensorflow-osx-build#23"),
    Xcode("10.2", "10.0.1", "1001.0.46.3", RECALLED, NO_SOURCE),
    Xcode("10.3", "10.0.1", "1001.0.46.4", REPORTED, "public guides"),
)


def xcodes_with_llvm(llvm):
    # type: (str) -> list[str]
    """The Xcode versions whose compiler is this Apple LLVM ("9.1" or "9.1.0"), oldest first."""
    return [xcode.version for xcode in XCODES if version_key(xcode.llvm) == version_key(llvm)]


def llvm_of_xcode(version):
    # type: (str) -> str | None
    return next((xcode.llvm for xcode in XCODES if version_key(xcode.version) == version_key(version)), None)
