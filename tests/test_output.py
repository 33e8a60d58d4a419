"""Text that the terminal's encoding lacks is spelt out."""

import io
import sys

import pytest

from macgpu.commands import output
from macgpu.findings import Finding

TEXT = "café 壊れた"
PRINTERS = {
    "say": lambda: output.say(TEXT),
    "warning": lambda: output.print_warning(TEXT, TEXT),
    "finding": lambda: output.print_findings([Finding("a-code", "error", TEXT, TEXT, TEXT)]),
    "table": lambda: output.print_table(["Reason"], [[TEXT]]),
    "wrapped table": lambda: output.print_table(["Reason", "More"], [[TEXT, "word " * 100]]),
}


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize(("encoding", "shown"), [("latin-1", r"café \u58ca\u308c\u305f"), ("utf-8", TEXT)])
def test_on_any_terminal(monkeypatch, printer, encoding, shown):
    terminal = Terminal(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("COLUMNS", "100")
    PRINTERS[printer]()
    assert shown.encode(encoding) in terminal.buffer.getvalue()
