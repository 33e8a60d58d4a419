"""Find known messages in a log, however it was pasted.

Both the log and the patterns are *squeezed*: put in lower case, without spaces, line ends, quotes, Markdown
marks or anything outside ASCII. A message then reads the same with curly quotes, collapsed spaces or stray
bytes, and wrapped at any column.

A signature is a regular expression in lower case, written with its spaces and apostrophes for the reader.
It starts with literal text, has no `|` outside a group, and bounds every repeat, so that time is linear.
One that ends in `\\b` must end where a word of the log ends, so that -lcudarray is not taken for -lcuda.
"""

from __future__ import absolute_import, unicode_literals

import itertools
import re

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.explain.windows import MARGIN, Line, Window, bytes_regex, shown  # noqa: F401

if TYPE_CHECKING:
    from typing import Callable, Iterator, Mapping, Match, Sequence  # noqa: F401

    GroupTests = Mapping[str, Callable[[Mapping[str, str]], object]]

# `values` has the named groups as the log spells them; `lines` has the lines where the match starts and ends.
# `place` has the offsets of the same two points, which keep their order however the log is wrapped.
Hit = NamedTuple("Hit", [("values", "dict[str, str]"), ("lines", "list[Line]"), ("place", "tuple[int, int]")])

_LOWER = bytes(bytearray(range(256))).lower()
_DROPPED = bytes(bytearray(range(33)) + bytearray(range(127, 256))) + b"\"'`*>\\|#"
_ONLY_LETTERS = bytes(bytearray(code if ord("a") <= code <= ord("z") else ord(" ") for code in range(256)))
_LINE_BREAK = bytes_regex(r"\r*\n[\s>|#]*")
_SHOWN_LINES = 3
_WORD_GOES_ON = bytes_regex(r"\w|-[A-Za-z]")
_MOST_TRIES = 20  # For one signature in one window: tracing a match back to the log is slow.

_ESCAPE_OR_CLASS = re.compile(r"\\[a-z]|\[(?:\\.|[^\]])*\]|\\(\W)")
_GROUP = re.compile(r"\([^()]*\)")
_NOT_LITERAL = re.compile(r".?(?:[?*+]|\{[\d,]*\})\??|[.\0]")


def squeeze(text):
    # type: (bytes) -> bytes
    return text.translate(_LOWER, _DROPPED)


def _letter_runs(squeezed):
    # type: (bytes) -> list[bytes]
    return squeezed.translate(_ONLY_LETTERS).split()


def _longest_literal(pattern):
    # type: (str) -> bytes
    """The longest text that every match must hold."""
    # An escaped mark is parked above ASCII, so that the next steps take it for a letter.
    text = _ESCAPE_OR_CLASS.sub(
        lambda match: "%c" % (ord(match.group(1)) + 128 if match.group(1) else 0), pattern
    )
    while _GROUP.search(text):
        text = _GROUP.sub("\0", text)
    return bytes(bytearray(ord(letter) % 128 for letter in max(_NOT_LITERAL.split(text), key=len)))


# A pattern as it is searched for, a text whose absence spares the search, that text's runs of letters, and
# whether the match must end a word.
Signature = NamedTuple(
    "Signature", [("pattern", str), ("literal", bytes), ("runs", "list[bytes]"), ("ends_word", bool)]
)

_PREPARED = {}  # type: dict[str, Signature]


def prepared(written):
    # type: (str) -> Signature
    if written not in _PREPARED:
        pattern = re.sub(r"[ ']|\\b$", "", written)
        literal = _longest_literal(pattern)
        runs = sorted(_letter_runs(literal), key=len, reverse=True)  # A log most often lacks a long one.
        _PREPARED[written] = Signature(pattern, literal, runs, written.endswith(r"\b"))
    return _PREPARED[written]


class _Squeezed(object):
    """A window's squeezed text, and the way back from it to the log."""

    def __init__(self, window):
        # type: (Window) -> None
        self.window = window
        self.text = squeeze(window.text)
        self.start = len(squeeze(window.text[: window.start]))
        self.end = len(self.text) - len(squeeze(window.text[window.end :]))
        # A build's log repeats itself, so this is far shorter to search than the text.
        self._vocabulary = b" ".join(set(_letter_runs(self.text)))
        self._held = {}  # type: dict[bytes, bool]

    def _holds(self, signature):
        # type: (Signature) -> bool
        for run in signature.runs:
            if run not in self._vocabulary:
                return False
        literal = signature.literal
        if literal not in self._held:
            self._held[literal] = literal in self.text
        return self._held[literal]

    def search(self, signature, tests):
        # type: (Signature, GroupTests) -> Hit | None
        if not self._holds(signature):
            return None
        for match in itertools.islice(self._matches(signature), _MOST_TRIES):
            if signature.ends_word and _WORD_GOES_ON.match(
                self.window.text, self._offset(match.end() - 1) + 1
            ):
                continue
            hit = self._hit(match)
            if all(passes(hit.values) for group, passes in tests.items() if group in hit.values):
                return hit
        return None

    def _matches(self, signature):
        # type: (Signature) -> Iterator[Match[bytes]]
        """Each match. One that must end a word may have run into the next, so shorter ones follow it."""
        regex = bytes_regex(signature.pattern)
        for found in regex.finditer(self.text, self.start):
            match = found if found.start() < self.end else None
            while match:
                yield match
                match = (
                    regex.match(self.text, match.start(), match.end() - 1) if signature.ends_word else None
                )

    def _offset(self, position):
        # type: (int) -> int
        """Where in the window the squeezed text's byte at `position` came from."""
        low, high = 0, len(self.window.text)
        while high - low > 1:
            middle = (low + high) // 2
            kept = len(squeeze(self.window.text[low:middle]))
            low, high, position = (
                (low, middle, position) if position < kept else (middle, high, position - kept)
            )
        return low

    def _hit(self, match):
        # type: (Match[bytes]) -> Hit
        window, values = self.window, {}
        for name, value in match.groupdict().items():
            if value:
                spelt = window.text[self._offset(match.start(name)) : self._offset(match.end(name) - 1) + 1]
                values[name] = re.sub("[^ -~]", "", shown(_LINE_BREAK.sub(b"", spelt)))
        first, last = self._offset(match.start()), self._offset(match.end() - 1)
        breaks = _LINE_BREAK.finditer(window.text, max(first, last - MARGIN), last + 1)
        later = [found.end() for found in breaks][1 - _SHOWN_LINES :]
        lines = [window.line_at(offset) for offset in [first] + later]
        return Hit(values, lines, (window.offset + first, window.offset + last))


class Search(object):
    """Looks for named lists of signatures, and keeps one hit for each.

    The earliest in its list wins. A hit gives way to one in a later window only if that one has values.
    A match that has a group named in `tests` counts only if its values pass that test.
    """

    def __init__(self, lists, tests):
        # type: (Mapping[str, Sequence[str]], GroupTests) -> None
        self._tests = tests
        self.hits = {}  # type: dict[str, Hit]
        self._wanted = {name: [prepared(pattern) for pattern in patterns] for name, patterns in lists.items()}

    def feed(self, window):
        # type: (Window) -> None
        squeezed = _Squeezed(window)
        for name, wanted in self._wanted.items():
            for rank, signature in enumerate(wanted):
                hit = squeezed.search(signature, self._tests)
                if hit:
                    self.hits[name] = hit
                    wanted[:] = [better for better in wanted[:rank] if "(?P<" in better.pattern]
                    break
