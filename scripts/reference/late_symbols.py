"""The symbols that High Sierra lacks."""

from macgpu_doctor.tables.late_symbols import LATE_SYMBOLS
from scripts.reference import table

_INTRO = """# Symbols that came after macOS 10.13

This table lists functions and variables that the system libraries of macOS 10.13.6 do not export. A program
or library that needs one of them fails on High Sierra with "Symbol not found". `macgpu audit` looks for these
symbols in packages, and `macgpu explain` recognizes them in error messages. The table is not complete, so a
symbol that is not listed may still be missing.

The audit reports a `confirmed` symbol as an error. It reports an `inferred` symbol as a warning, because
macOS 10.13.5 or 10.13.6 may have added it. `__cxa_deleted_virtual` is missing only when a binary imports it
from libc++, since High Sierra's libc++abi does export it.

## How the symbols were checked

Apple often exports a symbol privately before a header declares it, so a header does not show that High Sierra
lacks the symbol. Each name was looked up in the `.tbd` files of the 10.13.4 SDK (build 17E189), which list
every export of a system library. A name that is absent there is confirmed in any of these cases:

- macOS 10.13.6 has the same version of the library as the SDK. The versions in 10.13.6 (build 17G65) come
  from the crash report in QEMU's Launchpad bug 1798451.
- The name is also absent from the 10.14 SDK.
- Apple's published source for 10.13.6 lacks the feature.

None of this was checked on a Mac. The security updates that followed build 17G65 were not checked.

## The symbols

In a C name, `*` stands for any ending. "First in macOS" is mostly the release that Apple's or libc++'s
headers give, and "Source" is the evidence that 10.13.6 lacks the symbol.
"""


def files() -> dict[str, str]:
    rows = ((row.library, f"`{row.family}`", row.release, row.confidence, row.source) for row in LATE_SYMBOLS)
    page = table(("Library", "Symbols", "First in macOS", "Confidence", "Source"), rows)
    return {"docs/reference/late-symbols.md": f"{_INTRO}\n{page}"}
