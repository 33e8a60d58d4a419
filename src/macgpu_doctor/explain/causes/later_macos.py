"""Software that is too new for High Sierra, whichever program it is."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, says  # noqa: F401
from macgpu_doctor.explain.causes.loader import REFUSED
from macgpu_doctor.explain.causes.wordings import IN_A_FRAMEWORK, IN_WHICH, LATER_MACOS, NEXT_LINE
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.late_symbols import late_symbol

_EXPECTED_IN_MACOS = r"expected in: /(?:system/library/|usr/lib/lib(?:system|c\+\+|objc))"
_MACOS = r"(?:macos|mac os x|os x)(?: version)? =?"
_NEEDED = "(?P<needed>" + LATER_MACOS + ")"
_LATE_SYMBOL = r"(?P<late_symbol>_[\w$]{1,400}?)" + NEXT_LINE
_LATE_FRAMEWORKS = (
    "network|usernotifications|naturallanguage|combine|swiftui|cryptokit|uniformtypeidentifiers|mlcompute|"
    "metalperformanceshadersgraph|screencapturekit"
)


def _what_is_late(seen):
    # type: (Seen) -> str
    name = "".join(seen["late_symbol"].split()[:1])
    row = late_symbol(name)
    if row:
        return "A library needs {}, which {} in {} with macOS {}.".format(
            name, "came" if is_sourced(row.confidence) else "probably came", row.library, row.release
        )
    macos = "macOS " + seen["needed"] if "needed" in seen else "a later macOS"
    return "A library or a program was built for {}, and needs what this Mac's system lacks.".format(macos)


def _newer_macos(seen):
    # type: (Seen) -> Advice
    if "late_symbol" in seen and "conda_libcxx" in seen:
        return Advice(
            "A library was built with a later C++ library than the environment's own libc++.",
            "Run `conda update libcxx`, or install an older release of the package that holds the library.",
        )
    return Advice(
        _what_is_late(seen) + " A wheel's or a package's name may promise an older macOS than its files do.",
        "Install an older release of the package that holds the file, from conda-forge where you can. "
        "`macgpu audit` finds such files in a wheel or an environment. The environments that `macgpu freeze` "
        "locks in your channel have none.",
    )


CAUSES = [
    Cause(
        "built-for-newer-macos",
        "A library needs a later macOS",
        [
            r"symbol not found" + IN_WHICH + _LATE_SYMBOL,
            r"undefined symbols for architecture x86_64: " + _LATE_SYMBOL,
            r"which was built for " + _MACOS + _NEEDED,
            r"built for " + _MACOS + _NEEDED + " which is newer than running os",
            r"which was built for mac os x (?P<needed>10\.1[0-3])\) " + _EXPECTED_IN_MACOS,
            r"symbol not found: (?!_{0,3}emutls)\w{1,400}? "
            + IN_A_FRAMEWORK
            + "[^:]{1,200}? "
            + _EXPECTED_IN_MACOS,
            r"symbol not found: _{0,4}(?:chkstk_darwin|darwin_check_fd_set_overflow)",
            r"because it was built for os version " + _NEEDED,
            r"load command 0x8[0-9a-f]{7} is unknown",
            r"unknown required load command 0x8",
            r"library not loaded: /system/library/frameworks/(?:" + _LATE_FRAMEWORKS + r")\.framework",
            r"library not loaded: /usr/lib/swift/",
        ],
        _newer_macos,
        "tensorflow/tensorflow#38601",
        hides=REFUSED + ["built-with-gcc"],
    ),
    Cause(
        "program-refuses-macos",
        "A program or an installer refuses this macOS",
        [
            r"requires " + _MACOS + _NEEDED + r"(?: or (?:later|newer|higher)|, but system has)",
            r"macos " + _NEEDED + r"(?: \(\d{4}\))? or (?:later|newer) (?:is )?required",
        ],
        says(
            "This release needs macOS {needed}, and CUDA runs on nothing after 10.13.",
            "Use an older release of the program. The last releases for High Sierra are Miniforge 26.1.1-3 "
            "and micromamba 2.5.0.",
        ),
        "the installers that conda's constructor makes, and Qt",
    ),
]
