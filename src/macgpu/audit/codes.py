"""The audit's finding codes."""

from collections.abc import Iterable
from typing import NamedTuple

from macgpu.findings import CodeTable, Finding, Severity

CODES = CodeTable(
    (
        "unresolved-dylib",
        "error or warning",
        "macOS will not find a library. This is a warning if the library is only weakly linked.",
    ),
    (
        "missing-symbol",
        "error or warning",
        "A library lacks symbols that a binary imports from it. For a library of macOS itself, they are "
        "[symbols that came after 10.13](late-symbols.md), and this is a warning if no source confirms that.",
    ),
    (
        "incompatible-dylib",
        "error or warning",
        "macOS finds the library, but refuses it because its compatibility version is too low.",
    ),
    (
        "unknown-system-library",
        "warning",
        "A binary expects a library in macOS itself that is not in macgpu's partial list for 10.13.",
    ),
    ("unchecked-dylib", "info", "A library may come from a dependency that the audit could not read."),
    (
        "builder-path",
        "error or warning",
        "A library name or a symbolic link leads to Homebrew, MacPorts, Fink, Xcode, a home folder or a "
        "build folder, which exist only on the machine that made the build.",
    ),
    (
        "builder-rpath",
        "warning or info",
        "An rpath leads to a folder that exists only on the machine that made the build. This is a warning "
        "in a conda package.",
    ),
    ("useless-rpath", "info", "An rpath is relative, or uses Linux's `$ORIGIN`, so it finds nothing."),
    (
        "macos-too-new",
        "error",
        "A binary declares a minimum macOS above 10.13. The finding says so if the file has no other fault.",
    ),
    (
        "wrong-architecture",
        "error or warning",
        "A binary has no x86_64 code. That is allowed if an x86_64 version lies beside it, as `tool_x86_64` "
        "beside `tool_arm64`. A 32-bit program gets only a warning, since High Sierra runs it.",
    ),
    (
        "wrong-platform",
        "error",
        "A binary or a package was made for Linux, Windows or iOS. A Linux file is allowed if the Mac's "
        "version lies beside it, as `liba.dylib` beside `liba.so`.",
    ),
    (
        "unsupported-load-command",
        "error",
        "A binary has a load command that High Sierra cannot read. Chained fixups are the usual cause.",
    ),
    (
        "unsupported-fat-header",
        "error",
        "A universal file has a 64-bit header, which High Sierra cannot read.",
    ),
    (
        "header-too-large",
        "error",
        "A binary's load commands take more than the 32 KiB that High Sierra reads.",
    ),
    (
        "cuda-version-mismatch",
        "error or warning",
        "A binary links a library of another toolkit than the pinned `cudatoolkit-mac`, or `cudatoolkit-mac` "
        "itself holds a library of another toolkit.",
    ),
    (
        "loose-cuda-pin",
        "warning",
        "The pin on `cudatoolkit-mac` also allows a toolkit with which the binaries cannot load.",
    ),
    (
        "cudnn-version-mismatch",
        "error or warning",
        "The pinned `cudnn-mac` has another major version than the linked cuDNN, or a lower minor version; "
        "or `cudnn-mac` holds another release of cuDNN than its version says.",
    ),
    ("no-device-code", "error", "A GPU framework was built for the CPU alone."),
    ("missing-architecture", "error", "A GPU architecture that the recipe promises was not compiled."),
    (
        "no-usable-gpu",
        "error or warning",
        "None of the GPUs that High Sierra supports can run the code. This is a warning if one can run a "
        "part.",
    ),
    (
        "secret-in-package",
        "error",
        "`info/` holds a password, a token or a private key. The finding gives the line, never the secret.",
    ),
    (
        "damaged-archive",
        "error",
        "An archive is cut short or corrupt, or its files are not the ones that the package lists.",
    ),
    ("unsafe-archive", "error", "A file of an archive would be unpacked outside its folder, or is a device."),
    ("archive-too-large", "error", "An archive is past one of the limits below."),
    (
        "damaged-binary",
        "error",
        "A binary or its GPU code is cut short or corrupt, a binary is under 4,096 bytes, or a Python "
        "extension named `*-darwin.so` is not a macOS binary.",
    ),
    ("not-a-library", "warning", "A file named `.dylib` or `.so` is not a binary."),
    ("no-file-list", "warning", "A package has no list of its files for the audit to check them against."),
    ("nothing-to-audit", "warning", "A folder holds no macOS binary."),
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
