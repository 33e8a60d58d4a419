"""Read a log once, then decide which of the causes that it shows are worth telling, and in what order."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.findings import CodeTable, Finding  # noqa: F401
from macgpu_doctor.explain.causes import CAUSES
from macgpu_doctor.explain.causes.cause import Cause, Seen  # noqa: F401
from macgpu_doctor.explain.clues import CLUES, read_clues
from macgpu_doctor.explain.error_lines import ErrorLines, OwnMessage  # noqa: F401
from macgpu_doctor.explain.signatures import Hit, Search  # noqa: F401
from macgpu_doctor.explain.windows import Line, read_windows
from macgpu_doctor.stacks import Stack, bundled_stacks  # noqa: F401

if TYPE_CHECKING:
    from typing import IO, Mapping, Sequence  # noqa: F401

# `first_error` is the first line that reports a failure of its own, whether or not its cause is known.
Explanation = NamedTuple("Explanation", [("findings", "list[Finding]"), ("first_error", "Line | None")])

CODES = CodeTable(
    ("recipe-check", "error", "One of our recipes stopped the build. Its own cause and fix are passed on"),
    *[(cause.code, cause.severity, cause.subject) for cause in CAUSES],
)

_HINTS = "hints of "
# Everything that a log is searched for.
SIGNATURE_LISTS = dict(CLUES)  # type: dict[str, Sequence[str]]
SIGNATURE_LISTS.update((cause.code, cause.signatures) for cause in CAUSES)
SIGNATURE_LISTS.update((_HINTS + cause.code, cause.hints) for cause in CAUSES if cause.hints)


def explain_stream(stream):
    # type: (IO[bytes]) -> Explanation
    """Explain a log: errors before warnings, each in the order of the log. A healthy log gives nothing.

    Raises MacgpuError if the stream is an archive or a picture.
    """
    search = Search(SIGNATURE_LISTS)
    errors = ErrorLines()
    for window in read_windows(stream):
        search.feed(window)
        errors.feed(window)

    clues, stack = read_clues(search.hits), bundled_stacks()[0]
    placed = [_own_finding(message) for message in errors.own_messages]
    placed += [
        _finding(cause, hit, clues, stack) for cause, hit in _worth_telling(search.hits, clues, errors)
    ]
    placed.sort(key=lambda item: (item[1].severity != "error", item[0]))
    return Explanation([finding for _, finding in placed], errors.first_error)


def _worth_telling(hits, clues, errors):
    # type: (Mapping[str, Hit], Mapping[str, str], ErrorLines) -> list[tuple[Cause, Hit]]
    possible = [
        cause
        for cause in CAUSES
        if all(clue in clues for clue in cause.needs) and not any(clue in clues for clue in cause.unless)
    ]
    shown = [(cause, hits[cause.code]) for cause in possible if cause.code in hits]
    explained = errors.own_messages or any(c.severity == "error" and not c.last_resort for c, _ in shown)
    if not explained and "ours" in clues and "other_system" not in clues:
        hinted = [(cause, hits[_HINTS + cause.code]) for cause in possible if _HINTS + cause.code in hits]
        if hinted:
            shown.append(min(hinted, key=lambda item: item[1].place))
            explained = True

    def stands_alone(hit):
        # type: (Hit) -> bool
        return not explained and not errors.fails_elsewhere(*hit.place)

    hidden = {code for cause, _ in shown for code in cause.hides}
    return [
        (cause, hit)
        for cause, hit in shown
        if cause.code not in hidden and (not cause.last_resort or stands_alone(hit))
    ]


def _finding(cause, hit, clues, stack):
    # type: (Cause, Hit, Mapping[str, str], Stack) -> tuple[int, Finding]
    advice = cause.advise(Seen(dict(clues, **hit.values), stack))
    message = "\n".join([advice.message] + [quote(line) for line in hit.lines])
    return hit.place[0], CODES.finding(cause.code, cause.subject, message, advice.fix)


def _own_finding(own):
    # type: (OwnMessage) -> tuple[int, Finding]
    message = quote(Line(own.number, own.message))
    return own.offset, CODES.finding("recipe-check", "The recipe stopped the build", message, own.fix)


def quote(line):
    # type: (Line) -> str
    return "line {}: {}".format(line.number, line.text)
