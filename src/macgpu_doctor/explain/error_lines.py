"""Find what needs no known cause: the first real error, and the messages of macgpu and of its recipes."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.explain.windows import LINE_WIDTH, MARGIN, Line, Window, bytes_regex, shown  # noqa: F401

if TYPE_CHECKING:
    from typing import Iterator, Pattern  # noqa: F401

# macgpu and the recipes' helpers end with "error: CAUSE" and, on a line of its own, "  fix: REMEDY".
# `place` has the offsets at which that starts and ends.
OwnMessage = NamedTuple(
    "OwnMessage", [("number", int), ("place", "tuple[int, int]"), ("message", str), ("fix", str)]
)

MOST_OWN_MESSAGES = 10
_SIGN = 24  # Room for the longest sign of an error.
_NEAR = 40  # How far an error's sign may lie from the words that go with it.

# A quick way to the few lines that are worth judging. Each starts with a literal; the text is in lower case.
_CANDIDATES = [
    bytes_regex(pattern)
    for pattern in (
        r"error(?<!-werror)(?:\s{0,4}:|\]| at | ?[\r\n]| [#a-z]{0,2}\d| executing| while|s? detected)",
        r"exception(?::|\s+in\s)",
        r"fatal\s{0,4}:",
        r"fail(?:ed[: ]|\b)",
        r"not ?(?:found|loaded)",
        r"undefined (?:symbols|reference)",
        r"duplicate symbol",
        r"\.cc:\d+\]",
        r"segmentation fault",
        r"abort(?: trap|ed)",
        r"killed",
        r"illegal instruction",
        r"\*\*\* ",
        r"no (?:such file or directory|space left on device)",
        r"permission denied",
        r"invalidchannel:",
        r"critical[ :]",
        r"ld: (?!warning)",
    )
]


def _any_of(*patterns):
    # type: (*str) -> Pattern[str]
    return re.compile("|".join(patterns))


# What a build that goes well also prints.
_HARMLESS = _any_of(
    r"\bwarning\b\]?\s*[:(,]|\b(?:note|remark):|^(?:WARN|INFO|DEBUG)|Warning:|(?:^|\s)[IW] \S+\.cc:\d",
    r"^(?:-- |\++ |\$ |>>>|#|//|checking |skipped )",  # Probes and echoed commands.
    r'^(?:except|raise|class|def|if|elif|return|print|case|File ")\b|^-+> ?\d+ |\) ?[;{]$',  # Quoted source.
    r"[Ee]rrors?: (?:0$|[Nn]one$|\d+\.\d+%?(?:$|[ ,]))|\b0 errors|\(ignored\)",
    r"cuInit|[Nn]ot a git repository|No names found|would duplicate path|no LC_RPATH load",
)
# What only says that something else has failed. It is shown if nothing better follows.
_FOLLOW_ON = _any_of(
    r"^g?make(?:\[\d+\])?: \*\*\* (?:\[|Waiting)|^FAILED:|^ninja: build stopped",
    r"error executing command|(?:compilation|Linking) of rule|Executing genrule|failed to build",
    r"was not created|not all outputs|errors? detected in|linker command failed|^error: command ",
    r"CalledProcessError|BuildScriptException|TESTS FAILED|Command errored out|subprocess-exited-with",
    r"^ERROR: Failed to get package records|^installer: The install failed",
)
_REAL = _any_of(
    r"(?:^|[\s:\]])(?:[Ee]rror|ERROR|[Ff]atal|FATAL)(?: [#A-Z]{0,2}\d+)? ?:|^\[(?:ERROR|error)\]",
    r"^CMake Error|\bError while |Symbol not found|Library not loaded",
    r"(?:^|[\s.])(?:[A-Z]\w{0,60})?(?:Error|Exception)(?::|$)",
    r"^(?:ResolvePackageNotFound|UnavailableInvalidChannel|critical libmamba)",
    r"(?:^|\s)[EF] \S+\.cc:\d+\]|Check failed|THCudaCheck FAIL",
    r"^failed [a-z]+ ",  # One of our own checks.
    r"^(?:ld|dyld)(?:\[\d+\])?: |\bld: (?:library|file|framework) not found|Undefined symbols for|"
    r"undefined reference|\*\*\* No rule|^duplicate symbol|\bError #\d+: ",
    r"[Ss]egmentation fault|Abort trap|Aborted \(core|Killed(?:: 9|$)|[Ii]llegal instruction",
    r": (?:command not found|No such file or directory|No space left on device|Permission denied)",
)
# A heading whose substance is on the next line.
_HEADING = re.compile(r"(?::|Error)$")

_OWN_FIX = bytes_regex(r"\n[ \t]*fix: ")
_OWN_MESSAGE = bytes_regex(
    r"^error: (.+\n(?:(?!error: ).*\n){0,12}?)[ \t]*fix: (.+(?:\n {3,}\S.*){0,12})", re.MULTILINE
)


def _lines_of(text):
    # type: (bytes) -> str
    return "\n".join(shown(line) for line in text.splitlines())


def _candidates(window):
    # type: (Window) -> Iterator[tuple[int, str]]
    """For each line that may hold an error: the offset of the sign, and the line."""
    lower = window.text.lower()
    found = {match.start() for regex in _CANDIDATES for match in regex.finditer(lower, window.start)}
    # In a log that has lost its line ends, a warning anywhere would otherwise excuse every error.
    collapsed = len(lower) > LINE_WIDTH and b"\n" not in lower.strip()
    judged = 0
    for offset in sorted(found):
        if judged <= offset < window.end:
            start, end = window.line_bounds(offset)
            if collapsed:
                text = window.text[max(start, offset - _NEAR) : offset + _SIGN]
            else:
                text, judged = window.text[start:end], end
            yield offset, " ".join(text.decode("ascii", "ignore").split())


def reported_errors(window):
    # type: (Window) -> Iterator[tuple[int, str, bool]]
    """The offset and the line of each error, and whether it is real or only follows from another."""
    for offset, text in _candidates(window):
        if _HARMLESS.search(text):
            continue
        if _FOLLOW_ON.search(text):
            yield offset, text, False
        elif _REAL.search(text):
            yield offset, text, True


class ErrorLines(object):
    def __init__(self):
        # type: () -> None
        self.own_messages = []  # type: list[OwnMessage]
        self._real = None  # type: Line | None
        self._follow_on = None  # type: Line | None
        self._offset = 0  # Of the first error's sign.

    @property
    def first_error(self):
        # type: () -> Line | None
        return self._real or self._follow_on

    def fails_elsewhere(self, start, end):
        # type: (int, int) -> bool
        """Whether there is a first error, and it is not the message between these offsets."""
        return bool(self.first_error) and not start - _NEAR <= self._offset <= end

    def feed(self, window):
        # type: (Window) -> None
        if not self._real:
            self._find_real(window)
        if len(self.own_messages) < MOST_OWN_MESSAGES and _OWN_FIX.search(window.text):
            self._find_own(window)

    def _find_own(self, window):
        # type: (Window) -> None
        for match in _OWN_MESSAGE.finditer(window.text, window.start):
            if match.start() >= window.end or len(self.own_messages) == MOST_OWN_MESSAGES:
                break
            message, fix = (_lines_of(part[:MARGIN]) for part in match.groups())
            if all(message != known.message for known in self.own_messages):
                number = window.line_at(match.start()).number
                place = (window.offset + match.start(), window.offset + match.end())
                self.own_messages.append(OwnMessage(number, place, message, fix))

    def _find_real(self, window):
        # type: (Window) -> None
        for offset, _, is_real in reported_errors(window):
            if is_real:
                self._offset = window.offset + offset
                self._real = line = window.line_at(offset)
                end = window.line_bounds(offset)[1]
                rest = window.text[end : end + MARGIN]
                if _HEADING.search(line.text) and rest.strip():
                    following = window.line_at(end + len(rest) - len(rest.lstrip()))
                    self._real = Line(line.number, line.text + " " + following.text)
                return
            if not self._follow_on:
                self._follow_on, self._offset = window.line_at(offset), window.offset + offset
