"""Stream a log of any size as overlapping windows of text, without terminal codes."""

from __future__ import absolute_import, unicode_literals

import itertools
import re

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.redaction import redact

if TYPE_CHECKING:
    from typing import IO, Iterator, Pattern  # noqa: F401

BLOCK_SIZE = 1 << 20
MARGIN = 1 << 14  # The most that a match, or the lines around it, may span.
LINE_WIDTH = 300

Line = NamedTuple("Line", [("number", int), ("text", str)])


def bytes_regex(pattern, flags=0):
    # type: (str, int) -> Pattern[bytes]
    """Python 2.7 has no rb"" literal."""
    return re.compile(pattern.encode("ascii"), flags)


# Each starts with a literal, which is what lets `re` pass over a megabyte in under a millisecond.
_MARKUP = [
    bytes_regex(r"\x1b(?:\[[0-?]{0,40}[@-~]|\][^\x07\x1b\n]{0,400}(?:\x07|\x1b\\)|\(B)"),
    bytes_regex(r"\^\[\[[0-9;?]{0,40}[A-Za-z]"),  # As `less` and `cat -v` show them.
    bytes_regex(r"ESC\[[0-9;?]{0,40}[A-Za-z]"),
    bytes_regex(r"\^M(?=\r?\n)"),
    bytes_regex(r"\\(?:033|x1[bB]|u001[bB]|e)\[[0-9;?]{0,40}[A-Za-z]"),  # As JSON and repr() spell them.
    bytes_regex(r"\\(?:[nrt](?=[ \\A-Z])|'[89a-f][0-9a-f])"),  # JSON's line ends; TextEdit's curly quotes.
    bytes_regex(r"\\u(?:00a0|20[12][0-9a-fA-F])"),  # JSON's curly quotes, dashes and bullets.
    bytes_regex(r"\[[0-9][0-9;]{0,20}m(?:\[K)?"),  # A paste has dropped the escape character.
    bytes_regex(r"&(?:quot|[lr][sd]quo|apos|nbsp|#0?3[49]|#x2[27]|#82(?:1[67]|2[01]));"),
    bytes_regex(r"<br ?/?>"),
]
# What CI puts before each line, pytest before those of an exception, and a reply before those it quotes.
_LINE_PREFIX = bytes_regex(
    r"\n(?:\[?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?\]?|E  |"
    r">(?: >)*) "
)
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xfe\xff"
_NOT_TEXT = {
    b"\x1f\x8b": "a gzip file",
    b"BZh9": "a bzip2 file",
    b"\xfd7zXZ": "an xz file",
    b"\x28\xb5\x2f\xfd": "a Zstandard file",
    b"PK\x03\x04": "a zip file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"%PDF-": "a PDF",
}


class Window(object):
    """A stretch of the log. It reports what starts in text[start:end]; the rest is context."""

    def __init__(self, text, start, end, first_line, offset):
        # type: (bytes, int, int, int, int) -> None
        self.text = text
        self.start = start
        self.end = end
        self.first_line = first_line
        self.offset = offset  # Of text[0], in the whole log.

    def line_bounds(self, offset):
        # type: (int) -> tuple[int, int]
        """A carriage return ends a line here too, since progress bars use it, but is not counted as one."""
        text, low, high = self.text, max(0, offset - MARGIN), min(len(self.text), offset + MARGIN)
        start = text.rfind(b"\n", low, offset) + 1 or low
        end = text.find(b"\n", offset, high) % (high + 1)
        return text.rfind(b"\r", start, offset) + 1 or start, text.find(b"\r", offset, end) % (end + 1)

    def line_at(self, offset):
        # type: (int) -> Line
        """The line around an offset, fit to show: without credentials, and cut to LINE_WIDTH."""
        start, end = self.line_bounds(offset)
        text = shown(self.text[start:end])
        if len(text) > LINE_WIDTH:
            column = len(shown(self.text[start:offset]))
            left = max(0, min(column - LINE_WIDTH // 5, len(text) - LINE_WIDTH))
            right = left + LINE_WIDTH
            text = ("..." if left else "") + text[left:right] + ("..." if right < len(text) else "")
        return Line(self.first_line + self.text.count(b"\n", 0, offset), text)


def shown(text):
    # type: (bytes) -> str
    return redact(" ".join(text.decode("utf-8", "ignore").replace("\ufeff", "").split()))


def _blocks(stream):
    # type: (IO[bytes]) -> Iterator[bytes]
    """Full blocks, even from a pipe that gives a line at a time."""
    block = bytearray()
    while True:
        piece = stream.read(BLOCK_SIZE - len(block))
        block += piece
        if not piece or len(block) >= BLOCK_SIZE:
            yield bytes(block)
            del block[:]
        if not piece:
            return


def _text_blocks(stream):
    # type: (IO[bytes]) -> Iterator[bytes]
    blocks = _blocks(stream)
    head = next(blocks)
    for magic, kind in _NOT_TEXT.items():
        if head.startswith(magic):
            raise MacgpuError(
                "This is {}, not a log.".format(kind), "Unpack it, or save the log as plain text."
            )
    head = head.lstrip(_BYTE_ORDER_MARKS)
    ends_lines_with_cr = b"\r" in head and b"\n" not in head
    for block in itertools.chain([head], blocks):
        text = block.replace(b"\0", b"")  # Which also leaves the ASCII of a log in UTF-16.
        yield text.replace(b"\r", b"\n") if ends_lines_with_cr else text


def read_windows(stream):
    # type: (IO[bytes]) -> Iterator[Window]
    """Windows whose own parts, end to end, are the whole log. Memory does not depend on line length."""
    text, start, first_line, offset = b"\n", 1, 0, 0  # So that the first line starts as the others do.
    for block in _text_blocks(stream):
        if len(text) > start + 2 * MARGIN:
            end = len(text) - MARGIN
            yield Window(text, start, end, first_line, offset)
            first_line += text.count(b"\n", 0, end - MARGIN)
            offset += end - MARGIN
            text, start = text[end - MARGIN :], MARGIN
        text += block  # Before the cleaning, so that a code cut by the block's end is whole again.
        for markup in _MARKUP:
            text = markup.sub(b"", text)
        text = _LINE_PREFIX.sub(b"\n", text).replace(b"&lt;", b"<").replace(b"&gt;", b">")
    yield Window(text, start, len(text), first_line, offset)
