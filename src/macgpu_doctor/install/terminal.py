"""What `connect` and `install` say and ask. Questions and progress go to standard error."""

from __future__ import absolute_import, unicode_literals

import getpass
import sys

from macgpu_doctor.compat import native, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.report import print_problem, printable, say

_LONGEST_LINE = 4096
_STEPS_IN_A_LOG = 4


def size_in_words(size):
    # type: (int) -> str
    return "{:.0f} MB".format(size / 1e6) if size >= 1e6 else "{:.0f} kB".format(size / 1e3)


class Terminal(object):
    """Unless it `asks`, each question gets its default answer. The token is read all the same."""

    def __init__(self, asks=True):
        # type: (bool) -> None
        self.asks = asks
        self.is_interactive = bool(sys.stdin) and sys.stdin.isatty()
        self._shown = -1

    def say(self, text=""):
        # type: (str) -> None
        say(text)

    def note(self, text):
        # type: (str) -> None
        say(text, err=True)

    def warn(self, message, fix=""):
        # type: (str, str) -> None
        print_problem(sys.stderr, "warning", message, fix)

    def _line(self):
        # type: () -> str | None
        """None at the end of the input."""
        line = getattr(sys.stdin, "buffer", sys.stdin).readline(_LONGEST_LINE) if sys.stdin else b""
        return to_text(line).strip("\ufeff \t\r\n") if line else None

    def _prompt(self, text):
        # type: (str) -> None
        sys.stderr.write(native(printable(text).encode("ascii", "backslashreplace").decode("ascii")))
        sys.stderr.flush()

    def ask_token(self):
        # type: () -> str
        if not self.is_interactive:
            return self._line() or ""
        try:
            return to_text(getpass.getpass(native("Token: "), sys.stderr)).strip()
        except EOFError:
            return ""

    def ask(self, question):
        # type: (str) -> str
        """Empty for the default."""
        if not self.asks:
            return ""
        self._prompt(question)
        answer = self._line()
        if answer is None or not self.is_interactive:
            self.note("")
        if answer is None:
            raise MacgpuError("The question got no answer.", "Add --yes to take the default answers.")
        return answer

    def confirm(self, question, default):
        # type: (str, bool) -> bool
        while True:
            answer = self.ask("{} [{}] ".format(question, "Y/n" if default else "y/N")).lower()
            if answer in ("", "y", "yes", "n", "no"):
                return answer.startswith("y") if answer else default

    def progress(self, done, total):
        # type: (int, int) -> None
        """One line that is redrawn on a terminal, and a few lines in a log."""
        is_drawn = sys.stderr.isatty()
        step = done * (100 if is_drawn else _STEPS_IN_A_LOG) // max(total, 1)
        if step == self._shown or not total:
            return
        self._shown = step
        text = "  {:3}% of {}".format(done * 100 // total, size_in_words(total))
        if is_drawn:
            sys.stderr.write(native("\r" + text + ("\n" if done == total else "")))
            sys.stderr.flush()
        else:
            self.note(text)
