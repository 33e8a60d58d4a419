"""Write the doctor's table of the functions that each release of Python added to its C API.

It compares what conda-forge's builds export. Run it on Linux, with micromamba and nm on PATH.
"""

import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

TABLE = Path(__file__).parents[1] / "src/macgpu_doctor/tables/python_symbols.py"
# The first is the baseline. The patch releases are those that extensions are known to need.
RELEASES = "3.5.1 3.5.2 3.6.0 3.6.1 3.7.0 3.8.0 3.9.0 3.10.0 3.11.0 3.12.0 3.13.0"

_MODULE = '''"""Which Python added each symbol of its C API. scripts/python_symbols.py writes this."""

from __future__ import absolute_import, unicode_literals

_ADDED = {{
{rows}}}


def python_release(symbol):
    # type: (str) -> str
    """Such as 3.6.1 for dyld's _PySlice_Unpack. Empty for a symbol that is older, or is not Python's."""
    return next((release for release, names in _ADDED.items() if symbol[1:] in names.split()), "")
'''


def _api(version: str, scratch: Path) -> set[str]:
    """The exported symbols that the public headers name."""
    prefix = scratch / version
    channel = ["--override-channels", "-c", "conda-forge"]
    create = ["micromamba", "create", "-qy", "-r", str(scratch), "-p", str(prefix), "--no-deps", *channel]
    subprocess.run([*create, f"python=={version}"], check=True)
    files = [prefix / "bin/python", *prefix.glob("lib/libpython3.*.so")]
    listed = subprocess.run(["nm", "-D", "--defined-only", *files], capture_output=True, text=True).stdout
    headers = (path for path in prefix.glob("include/python*/**/*.h") if "internal" not in path.parts)
    declared = set(re.findall(r"\w+", "\n".join(path.read_text("latin-1") for path in headers)))
    exported = set(re.findall(r" (_?Py\w+)$", listed, re.MULTILINE))
    if "PyLong_FromLong" not in exported:
        raise SystemExit(f"nm lists no API for Python {version}.")
    return exported & declared


def main() -> None:
    baseline, *later = RELEASES.split()
    rows = ""
    with tempfile.TemporaryDirectory() as scratch:
        known = _api(baseline, Path(scratch))
        for version in later:
            added = _api(version, Path(scratch)) - known
            known |= added
            names = textwrap.fill(
                " ".join(sorted(added)), 110, initial_indent=" " * 8, subsequent_indent=" " * 8
            )
            rows += f'    "{version.removesuffix(".0")}": """\n{names}\n    """,\n'
    TABLE.write_text(_MODULE.format(rows=rows))


if __name__ == "__main__":
    main()
