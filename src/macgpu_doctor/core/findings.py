"""What a check found, and the tables of codes from which docs/reference is generated."""

from __future__ import absolute_import, unicode_literals

from collections import OrderedDict

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from typing import Any, Iterable  # noqa: F401

REPORT_VERSION = 1

_Fields = NamedTuple(
    "_Fields", [("code", str), ("severity", str), ("subject", str), ("message", str), ("fix", str)]
)


class Finding(_Fields):
    """One cause. `code` is a stable hyphenated name; `subject` is the thing at fault.

    `severity` is error, warning or info.
    """

    __slots__ = ()

    def __new__(cls, code, severity, subject, message, fix=""):
        # type: (str, str, str, str, str) -> Finding
        return tuple.__new__(cls, (code, severity, subject, message, fix))


# `severity` may give a choice, as in "error or warning". The first is the usual one.
Code = NamedTuple("Code", [("name", str), ("severity", str), ("meaning", str)])


class CodeTable(object):
    """The codes of one command. A finding is made from its row, so none can be missing from the manual."""

    def __init__(self, *rows):
        # type: (tuple[str, str, str]) -> None
        self.rows = OrderedDict((row[0], Code(*row)) for row in rows)

    def finding(self, code, subject, message, fix="", severity=None):
        # type: (str, str, str, str, str | None) -> Finding
        listed = self.rows[code].severity.split(" or ")
        if severity is not None and severity not in listed:
            raise ValueError("The table does not list {} as a severity of {}.".format(severity, code))
        return Finding(code, severity or listed[0], subject, message, fix)


def has_errors(findings):
    # type: (Iterable[Finding]) -> bool
    return any(finding.severity == "error" for finding in findings)


def report_document(findings, **extra):
    # type: (Iterable[Finding], Any) -> dict[str, Any]
    """The JSON report: the findings, and whatever keys a command adds."""
    head = [("version", REPORT_VERSION), ("findings", [finding._asdict() for finding in findings])]
    return OrderedDict(head + sorted(extra.items()))
