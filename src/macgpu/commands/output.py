"""How commands print. Text from files and users is never read as markup or as terminal codes."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from macgpu.findings import Finding, has_errors, report_document
from macgpu_doctor.report import print_error, print_json, print_problem, printable, say

__all__ = [
    "print_error",
    "print_findings",
    "print_json",
    "print_notice",
    "print_table",
    "print_warning",
    "report",
    "say",
]


def print_notice(text: str) -> None:
    """Say what is going on, such as a wait for another process, apart from the result."""
    say(text, err=True)


def print_warning(message: str, fix: str = "") -> None:
    print_problem(sys.stderr, "warning", message, fix)


def print_findings(findings: Iterable[Finding], *, err: bool = False) -> None:
    for finding in findings:
        text = f"{finding.subject} [{finding.code}]\n{finding.message}"
        print_problem(sys.stderr if err else sys.stdout, finding.severity, text, finding.fix)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A table that wraps on a terminal, and keeps each row on one line in a pipe."""
    lines = [list(headings), *(list(map(_cell, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty() and sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns:
        _print_wrapped(lines)
        return
    padded = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    click.echo("\n".join([click.style(next(padded), bold=True), *padded]))


def _cell(text: str) -> str:
    """On one line, with what the terminal's encoding lacks spelt out, as `say` spells it."""
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).replace("\n", " ").encode(encoding, "backslashreplace").decode(encoding)


def _print_wrapped(lines: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(heading, overflow="fold") for heading in lines[0]), box=None, pad_edge=False)
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    Console().print(table)


def report(findings: Sequence[Finding], *, as_json: bool, all_clear: str, **extra: Any) -> None:
    """Print a checking command's findings, and exit with status 1 if one is an error."""
    if as_json:
        print_json(report_document(findings, **extra))
    else:
        print_findings(findings)
        if not has_errors(findings):
            say(all_clear)
    if has_errors(findings):
        raise click.exceptions.Exit(1)
