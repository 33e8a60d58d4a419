"""Read a log once, then decide which of the causes that it shows are worth telling, and in what order."""

from __future__ import absolute_import, unicode_literals

import re
from collections import OrderedDict

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.findings import CodeTable, Finding  # noqa: F401
from macgpu_doctor.explain.causes import CAUSES
from macgpu_doctor.explain.causes.cause import BUILD_AGAIN, Cause, Seen  # noqa: F401
from macgpu_doctor.explain.causes.wordings import GROUP_TESTS
from macgpu_doctor.explain.clues import CLUES, read_clues
from macgpu_doctor.explain.error_lines import ErrorLines, OwnMessage  # noqa: F401
from macgpu_doctor.explain.failed_files import FailedFiles, FileError, without_place
from macgpu_doctor.explain.signatures import Hit, Search  # noqa: F401
from macgpu_doctor.explain.windows import Line, read_windows
from macgpu_doctor.stacks import Stack  # noqa: F401

if TYPE_CHECKING:
    from typing import IO, Mapping, Sequence  # noqa: F401

    ByCause = dict[str, list[str]]  # The files of each code.
    ByError = dict[str, tuple[FileError, list[str]]]  # For each text, its first line and its files.

# `first_error` is the first line that reports a failure of its own, whether or not its cause is known.
Explanation = NamedTuple("Explanation", [("findings", "list[Finding]"), ("first_error", "Line | None")])

CODES = CodeTable(
    ("recipe-check", "error", "A recipe stopped the build, and gave its own cause and fix"),
    ("macgpu-message", "error", "A macgpu command failed, and gave its own cause and fix"),
    ("build-error", "warning", "Files of a build fail with the same error, whose cause is not known"),
    *[(cause.code, cause.severity, cause.subject) for cause in CAUSES]
)  # fmt: skip

_FROM_CLEAN = re.compile(r"(?:from|setup\.py|bazel) clean")
_FRESH = "\nThe recipes continue from a kept compile. To build from clean, run `macgpu build --fresh`."

_ADD_AN_EDIT = "If the source is at fault, fix it in the recipe's source_edits.ini, and " + BUILD_AGAIN
# A recipe that only says that make or Bazel failed sends its reader here.
_SENDS_HERE = re.compile(r"(?:Otherwise g|G)ive this log to `macgpu explain`\.\s*")

# A command's finding starts with its subject and its code. No recipe prints that.
_HAS_CODE = re.compile(r".* \[[a-z]+(?:-[a-z0-9]+)*\]$", re.MULTILINE)

_LISTED_FILES = 20
_LISTED_ERRORS = 20

_HINTS = "hints of "
# Everything that a log is searched for.
SIGNATURE_LISTS = dict(CLUES)  # type: dict[str, Sequence[str]]
SIGNATURE_LISTS.update((cause.code, cause.signatures) for cause in CAUSES)
SIGNATURE_LISTS.update((_HINTS + cause.code, cause.hints) for cause in CAUSES if cause.hints)


def explain_stream(stream, stacks=()):
    # type: (IO[bytes], Sequence[Stack]) -> Explanation
    """Explain a log: errors before warnings, each in the order of the log. A healthy log gives nothing.

    The advice recommends one of `stacks`, which are by default those that came with the doctor.
    Raises MacgpuError if the stream is an archive or a picture.
    """
    search = Search(SIGNATURE_LISTS, GROUP_TESTS)
    errors, failed = ErrorLines(), FailedFiles()
    for window in read_windows(stream):
        search.feed(window)
        errors.feed(window)
        if errors.first_error:
            failed.feed(window)

    clues = read_clues(search.hits)
    told = _worth_telling(search.hits, clues, errors)
    placed = _own_findings(errors.own_messages, "recipe_ran" in clues, told)
    # One file needs no list, unless a recipe's message would leave its error unshown.
    files = failed.files if len(failed.files) > 1 or errors.own_messages else []
    by_cause, by_error = _group(files, [cause for cause, _ in told])
    for cause, hit in told:
        listed = [_file_list(by_cause[cause.code], failed)] if cause.code in by_cause else []
        placed.append(_finding(cause, hit, Seen(dict(clues, **hit.values), stacks), listed))
    placed += _unknown_errors(by_error, failed, _ADD_AN_EDIT if "our_recipe" in clues else "")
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
    explained = any(not _SENDS_HERE.search(own.fix) for own in errors.own_messages) or any(
        cause.severity == "error" and not (cause.last_resort or cause.fallback) for cause, _ in shown
    )
    if not explained and "ours" in clues and "other_system" not in clues:
        hinted = [(cause, hits[_HINTS + cause.code]) for cause in possible if _HINTS + cause.code in hits]
        if hinted:
            shown.append(min(hinted, key=lambda item: item[1].place))
            explained = True

    def stands_alone(hit):
        # type: (Hit) -> bool
        return not explained and not errors.fails_elsewhere(*hit.place)

    shown = [(cause, hit) for cause, hit in shown if not (cause.fallback and explained)]
    hidden = {code for cause, _ in shown for code in cause.hides}
    return [
        (cause, hit)
        for cause, hit in shown
        if cause.code not in hidden and (not cause.last_resort or stands_alone(hit))
    ]


def _group(files, causes):
    # type: (Sequence[tuple[str, list[FileError]]], Sequence[Cause]) -> tuple[ByCause, ByError]
    """A file goes under each cause that it shows, and under its first error if that has no known cause.

    Its later errors may only follow from the first.
    """
    lists = {}
    for cause in causes:
        names = [cause.code, _HINTS + cause.code] + list(cause.hides)
        lists[cause.code] = [pattern for name in names for pattern in SIGNATURE_LISTS.get(name, ())]
    by_cause = {}  # type: ByCause
    by_error = OrderedDict()  # type: ByError
    for name, errors in files:
        search = Search(lists, GROUP_TESTS)
        search.feed(errors[0].excerpt)
        if not search.hits:
            by_error.setdefault(without_place(errors[0]), (errors[0], []))[1].append(name)
        for error in errors[1:]:
            search.feed(error.excerpt)
        for code in search.hits:
            by_cause.setdefault(code, []).append(name)
    return by_cause, by_error


def _file_list(names, failed):
    # type: (Sequence[str], FailedFiles) -> str
    more = ["and {} more".format(len(names) - _LISTED_FILES)] if len(names) > _LISTED_FILES else []
    count = "{}{} file{}".format("at least " * failed.is_cut_short, len(names), "s" * (len(names) > 1))
    return "\n  ".join(["in {}:".format(count)] + list(names[:_LISTED_FILES]) + more)


def _unknown_errors(by_error, failed, fix):
    # type: (ByError, FailedFiles, str) -> list[tuple[int, Finding]]
    groups = [(error, quote(error.line), names) for error, names in by_error.values()]
    if len(groups) > _LISTED_ERRORS:
        rest = groups[_LISTED_ERRORS - 1 :]
        heading = "{} other errors, from line {} on".format(len(rest), rest[0][0].line.number)
        groups[_LISTED_ERRORS - 1 :] = [(rest[0][0], heading, [name for group in rest for name in group[2]])]
    subject = "A build error with no known cause"
    messages = [
        (error.offset, heading + "\n" + _file_list(names, failed)) for error, heading, names in groups
    ]
    return [(offset, CODES.finding("build-error", subject, text, fix)) for offset, text in messages]


def _finding(cause, hit, seen, files):
    # type: (Cause, Hit, Seen, list[str]) -> tuple[int, Finding]
    advice = cause.advise(seen)
    message = "\n".join([advice.message] + [quote(line) for line in hit.lines] + files)
    fix = advice.fix + (_FRESH if "our_recipe" in seen and _FROM_CLEAN.search(advice.fix) else "")
    return hit.place[0], CODES.finding(cause.code, cause.subject, message, fix)


def _own_findings(messages, recipe_ran, told):
    # type: (Sequence[OwnMessage], bool, Sequence[tuple[Cause, Hit]]) -> list[tuple[int, Finding]]
    """A command's message is left out if it quotes another program's error, whose cause is known."""
    known = [hit.place[0] for cause, hit in told if cause.severity == "error"]
    placed = []
    for own in messages:
        start, end = own.place
        if recipe_ran and not _HAS_CODE.match(own.message):
            code, subject = "recipe-check", "The recipe stopped the build"
        elif any(start <= offset < end for offset in known):
            continue
        else:
            code, subject = "macgpu-message", "macgpu gave its own cause and fix"
        fix = _SENDS_HERE.sub("", own.fix).strip()
        placed.append((start, CODES.finding(code, subject, quote(Line(own.number, own.message)), fix)))
    return placed


def quote(line):
    # type: (Line) -> str
    return "line {}: {}".format(line.number, line.text)
