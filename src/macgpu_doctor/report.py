"""How doctor, explain and smoke print.

The text and the JSON have the same shape as those of macgpu's other commands.
"""

from __future__ import absolute_import, unicode_literals

import json
import os
import re
import sys

from macgpu_doctor.compat import TYPE_CHECKING, to_text

if TYPE_CHECKING:
    from typing import Any, Iterable, TextIO  # noqa: F401

    from macgpu_doctor.core.findings import Finding  # noqa: F401

_COLOURS = {"error": 31, "warning": 33, "info": 36}
# On a Mac's Python 2.7 a sound character may be two surrogates. On Python 3 one is a stray byte.
_SURROGATES = "\ud800-\udfff" if sys.version_info[0] > 2 else ""
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069" + _SURROGATES + "]")


def json_text(document):
    # type: (Any) -> str
    """Indented ASCII JSON, the same from every Python."""
    return to_text(json.dumps(document, indent=2, separators=(",", ": ")))


def printable(text):
    # type: (str) -> str
    """Spell out control characters, so that text from a file cannot drive the terminal."""
    return _UNPRINTABLE.sub(lambda match: to_text(match.group().encode("unicode_escape")), to_text(text))


def _write_line(stream, text):
    # type: (TextIO, str) -> None
    """Write whatever the locale: over ssh, both 2.7 and 3.6 take the terminal for ASCII."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    data = (text + "\n").encode(encoding, "backslashreplace")
    native = data if sys.version_info[0] == 2 else data.decode(encoding)  # type: Any
    stream.write(native)
    stream.flush()


def say(text="", err=False):
    # type: (str, bool) -> None
    _write_line(sys.stderr if err else sys.stdout, printable(text))


def print_json(document):
    # type: (Any) -> None
    _write_line(sys.stdout, json_text(document))


def print_problem(stream, severity, text, fix, lead=""):
    # type: (TextIO, str, str, str, str) -> None
    label = severity + ":"
    if stream.isatty() and not os.environ.get("NO_COLOR"):
        label = "\x1b[1;{}m{}\x1b[0m".format(_COLOURS[severity], label)
    margin = "\n" + " " * (len(lead) or 2)
    lines = lead + label + " " + printable(text).replace("\n", margin)
    if fix:
        lines += margin + "fix: " + printable(fix).replace("\n", margin + "     ")
    _write_line(stream, lines)


def print_error(message, fix=""):
    # type: (str, str) -> None
    print_problem(sys.stderr, "error", message, fix)


def print_finding(finding, lead=""):
    # type: (Finding, str) -> None
    """Print one finding. `lead`, such as "1. ", makes it an item of a list."""
    text = "{} [{}]\n{}".format(finding.subject, finding.code, finding.message)
    print_problem(sys.stdout, finding.severity, text, finding.fix, lead)


def print_findings(findings):
    # type: (Iterable[Finding]) -> None
    for finding in findings:
        print_finding(finding)
