"""Find the files that failed in the log of a build that went on after errors, and the errors of each.

ninja and Bazel name a file before its errors. make names it after them, as Bazel does for nvcc's files, and
the jobs of make mix their lines. So there an error goes to the file that the compiler says it was compiling.
"""

from __future__ import absolute_import, unicode_literals

import itertools
import posixpath
import re
from collections import OrderedDict

from macgpu_doctor.compat import NamedTuple
from macgpu_doctor.explain.error_lines import reported_errors
from macgpu_doctor.explain.windows import MARGIN, Line, Window, bytes_regex, shown

# `excerpt` is the error's own text, and what follows it in the log as context.
FileError = NamedTuple("FileError", [("line", Line), ("offset", int), ("excerpt", Window)])

MOST_LINES = 10000  # Of errors. It bounds the time and the memory.
_EXCERPT = 1500
_DEEPEST_INCLUDE = 40

_NAMED_BEFORE = re.compile(
    r"^FAILED: (?:\[code=\d+\] )?(?!Build did NOT)(\S+)|Couldn't build file (\S+): (?!not all outputs)|"
    r"^ERROR: \S+ (?:C\+\+ compilation|Linking) of rule '([^']+)' failed"
)
_NAMED_AFTER = re.compile(
    r"^g?make(?:\[\d+\])?: \*\*\* \[(?:[^\]]*:\d+: )?([^\]]+)\]|output '([^']+)' was not created"
)
_NEXT_ACTION = bytes_regex(r"\nINFO: From ")
_BUILT_FILE = re.compile(r"\.(?:o|a|so|dylib)$|^bin/|^@?\w*//")  # Not a target such as `all`.
_NVCC_SUMMARY = re.compile(r"detected in the compilation of .*?(?:tmpxft_\w+-\d+_)?([^/]+?)\W*$")
_NVCC_ERROR = re.compile(r"\(\d+\): ")
_CMAKE_ECHO = re.compile(r"^CMake Error at \S+\.o\.(?:\w+\.)?cmake")  # It only says that nvcc failed.
_IN_A_SOURCE = re.compile(r"^(?:In file included from )*(.+?\.(?:c|cc|cpp|cxx|cu|mm?))[:(]\d")
# Its first words may have gone astray among another job's.
_INCLUDED_FROM = bytes_regex(r":\d+:\s*$")
_CMAKE_OBJECT = re.compile(r"^(.*?)CMakeFiles/[^/]+\.dir/(.*?)(?:[^/]*_generated_)?([^/]+)\.o$")
_PLACE = re.compile(r"^.*?(?:\(\d+\)|:\d+(?::\d+)?): ")


def without_place(error):
    # type: (FileError) -> str
    """What the error says, which is the same in each file that has it."""
    return _PLACE.sub("", error.line.text)


def _source_of(target):
    # type: (str) -> str
    """CMake names an object after its source's path, with __ for the folder above."""
    match = _CMAKE_OBJECT.match(target)
    return posixpath.normpath("".join(match.groups()).replace("__/", "../")) if match else target


def _stem(path):
    # type: (str) -> str
    return posixpath.basename(path).split(".")[0]


def _compiled_source(window, start, text):
    # type: (Window, int, str) -> str
    """The source that the error at `start` is in, or that included the file which it is in."""
    before = window.text[max(0, start - MARGIN) : start].rsplit(b"\n", _DEEPEST_INCLUDE)[:-1]
    chain = [shown(line) for line in itertools.takewhile(_INCLUDED_FROM.search, reversed(before))]
    sources = [match.group(1) for match in map(_IN_A_SOURCE.match, [text] + chain) if match]
    return posixpath.normpath(sources[-1]) if sources else ""


def _error_at(window, offset, text):
    # type: (Window, int, str) -> FileError
    start, end = window.line_bounds(offset)
    excerpt = window.text[start : start + _EXCERPT]
    line = window.line_at(offset)
    if text.startswith("Undefined symbols"):  # A heading. The names follow it.
        end = start + len(excerpt)
        line = Line(line.number, " ".join(map(shown, excerpt.splitlines()[:2])))
    return FileError(line, window.offset + offset, Window(excerpt, 0, min(end - start, len(excerpt)), 0, 0))


class FailedFiles(object):
    def __init__(self):
        # type: () -> None
        self._errors = OrderedDict()  # type: dict[str, list[FileError]]
        self._named_at = {}  # type: dict[str, FileError]
        # The errors whose file is yet to be named: by the stem of their source, then by its path if known.
        self._waiting = {}  # type: dict[str, dict[str, list[FileError]]]
        self._homeless = []  # type: list[FileError]  # Those that name no source.
        self._shared = []  # type: list[FileError]
        self._current = ""  # The file that was named before the errors that now come.
        self._previous = ""
        self._lines = 0

    @property
    def is_cut_short(self):
        # type: () -> bool
        return self._lines >= MOST_LINES

    @property
    def files(self):
        # type: () -> list[tuple[str, list[FileError]]]
        """Each file with its errors, in order. The line that named the file comes last among them."""
        return [(name, errors + [self._named_at[name]]) for name, errors in self._errors.items()]

    def feed(self, window):
        # type: (Window) -> None
        if self.is_cut_short:
            return
        judged = window.start
        for offset, text, is_real in reported_errors(window):
            if _NEXT_ACTION.search(window.text, judged, offset):
                self._current = ""
            judged = offset
            # nvcc repeats an error for each instance of a template. clang does so only for another file.
            if text != self._previous or not _NVCC_ERROR.search(text):
                self._previous = text
                self._lines += 1
                self._take(window, offset, text, is_real)
            if self.is_cut_short:
                return
        if _NEXT_ACTION.search(window.text, judged, window.end):
            self._current = ""

    def _take(self, window, offset, text, is_real):
        # type: (Window, int, str, bool) -> None
        before, after, summary = (
            regex.search(text) for regex in (_NAMED_BEFORE, _NAMED_AFTER, _NVCC_SUMMARY)
        )
        named = before or after
        if named:
            target = shown(named.group(named.lastindex or 0).encode("ascii"))
            name, self._current = _source_of(target), ""
            if before or _BUILT_FILE.search(target):
                self._named_at.setdefault(name, _error_at(window, offset, text))
                errors = self._errors.setdefault(name, [])
                if before:
                    self._current = name
                elif not errors:
                    errors += self._claim(name) or self._claim_homeless()
        elif summary:
            self._close_nvcc(_stem(summary.group(1)))
        elif is_real and not _CMAKE_ECHO.match(text):
            error = _error_at(window, offset, text)
            if self._current:
                self._errors[self._current].append(error)
                return
            source = _compiled_source(window, window.line_bounds(offset)[0], text)
            if source:
                self._wait(_stem(source), source, [error])
            else:
                self._homeless.append(error)

    def _close_nvcc(self, stem):
        # type: (str) -> None
        """nvcc does not say which source included a header. Jobs that fail together share such errors."""
        if self._homeless:
            self._shared = self._claim_homeless()
        elif any(self._waiting.get(stem, {}).values()):
            return
        self._wait(stem, "", self._shared)

    def _wait(self, stem, source, errors):
        # type: (str, str, list[FileError]) -> None
        self._waiting.setdefault(stem, {}).setdefault(source, []).extend(errors)

    def _claim_homeless(self):
        # type: () -> list[FileError]
        errors, self._homeless = self._homeless, []
        return errors

    def _claim(self, name):
        # type: (str) -> list[FileError]
        """The errors of this file. Where its name is that of an object, only the stem can tell them."""
        sources = self._waiting.get(_stem(name), {})
        own = [source for source in sources if ("/" + source).endswith("/" + name)]
        errors = [
            error for source in (own + [""] if own else list(sources)) for error in sources.pop(source, [])
        ]
        return sorted(errors, key=lambda error: error.offset)
