"""The audit's finding codes."""

from collections.abc import Iterable
from typing import NamedTuple

from macgpu.findings import CodeTable, Finding, Severity

CODES = CodeTable(
    (
        "unresolved-dylib",
        "error or warning",
        "dyld will not find a library. It is a warning if the library is only weakly linked.",
    ),
    (
        "missing-symbol",
        "error or warning",
        "A library lacks symbols that are imported from it. For a library of macOS they are among the "
        "[late symbols](late-symbols.md), and it is a warning if their rows are inferred or recalled.",
    ),
    ("incompatible-dylib", "error or warning", "dyld finds it, but its compatibility version is too low."),
    (
        "unknown-system-library",
        "warning",
        "It is expected in macOS itself, and is not in macgpu's partial list for 10.13.",
    ),
    ("unchecked-dylib", "info", "A dependency that could not be read may supply it."),
    (
        "builder-path",
        "error or warning",
        "A library name or a symlink leads to Homebrew, MacPorts, Fink, Xcode, a home or a build folder.",
    ),
    (
        "builder-rpath",
        "warning or info",
        "An rpath leads to such a place. Outside a conda package it is info.",
    ),
    ("useless-rpath", "info", "A relative rpath, or Linux's `$ORIGIN`."),
    (
        "macos-too-new",
        "error",
        "The minimum macOS is above 10.13. The finding says if nothing else stops the file.",
    ),
    (
        "wrong-architecture",
        "error or warning",
        "A binary has no x86_64 slice. One beside its twin, as `tool_arm64` by `tool_x86_64`, is allowed. "
        "A 32-bit program is a warning, since High Sierra runs it.",
    ),
    (
        "wrong-platform",
        "error",
        "It was made for Linux, Windows or iOS, or is labelled so. A helper for Linux beside the Mac's, "
        "as `liba.so` beside `liba.dylib`, is allowed.",
    ),
    ("unsupported-load-command", "error", "10.13's dyld cannot read it. Chained fixups are the usual cause."),
    ("header-too-large", "error", "The load commands take more than dyld's 32 KiB."),
    (
        "cuda-version-mismatch",
        "error or warning",
        "The pinned `cudatoolkit-mac` has no library of the linked name.",
    ),
    ("loose-cuda-pin", "warning", "The pin also admits a toolkit with which the binaries cannot load."),
    (
        "cudnn-version-mismatch",
        "error or warning",
        "The pinned `cudnn-mac` has another major version than the linked cuDNN, or a lower minor one; "
        "or `cudnn-mac` holds another release than its own.",
    ),
    ("no-device-code", "error", "A GPU framework was built for the CPU alone."),
    ("missing-architecture", "error", "An architecture that the recipe promises was not compiled."),
    (
        "no-usable-gpu",
        "error or warning",
        "No GPU that High Sierra can drive can run the code. It is a warning if some of the code can run.",
    ),
    (
        "secret-in-package",
        "error",
        "`info/` holds a password, a token or a private key. The finding gives the line, never the secret.",
    ),
    (
        "damaged-archive",
        "error",
        "A stream is cut or corrupt, or the files are not those that the package lists.",
    ),
    ("unsafe-archive", "error", "A member would land outside its folder, or is a device."),
    ("archive-too-large", "error", "It is past one of the limits."),
    (
        "damaged-binary",
        "error",
        "A Mach-O file or its device code is cut or corrupt, or a `*-darwin.so` is not Mach-O.",
    ),
    ("not-a-library", "warning", "A `.dylib` or `.so` is in no binary format."),
    ("no-file-list", "warning", "A package has no list of its files to be checked against."),
    ("nothing-to-audit", "warning", "A folder holds no Mach-O file."),
)


class Fault(NamedTuple):
    """A finding, and the paths of the binaries that it stops from loading."""

    finding: Finding
    binaries: list[str]


def fault(
    code: str,
    subject: str,
    message: str,
    fix: str,
    *,
    severity: Severity | None = None,
    binaries: Iterable[str] = (),
) -> Fault:
    return Fault(CODES.finding(code, subject, message, fix, severity), list(binaries))
