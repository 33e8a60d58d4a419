"""The symbols that High Sierra lacks."""

from macgpu_doctor.tables.late_symbols import LATE_SYMBOLS
from scripts.reference import table

_INTRO = """# Symbols that came after macOS 10.13

`macgpu audit` and `macgpu explain` know these. The table is not complete. In a C name, `*` is any ending.
"""


def files() -> dict[str, str]:
    rows = ((row.library, f"`{row.family}`", row.release, row.confidence, row.source) for row in LATE_SYMBOLS)
    page = table(("Library", "Symbols", "First in macOS", "Confidence", "Source"), rows)
    return {"docs/reference/late-symbols.md": f"{_INTRO}\n{page}"}
