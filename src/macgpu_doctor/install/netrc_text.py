"""Edit the text of a .netrc. Python's netrc module reads the format, but cannot write it back unharmed."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from typing import Iterator, Pattern  # noqa: F401

_SPACE = re.compile(r"[ \t\r\n]*")
_WORD = re.compile(r'"(?:\\.|[^"\\])*"|(?:\\.|[^ \t\r\n])+', re.DOTALL)
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_BREAK = r"(?:\r\n|\r(?!\n)|\n)"
_MACRO = re.compile(r".*?(?:" + _BREAK + r"{2}|\Z)", re.DOTALL)
_BLANK_TO_LINE_END = re.compile(r"[ \t]*(?:" + _BREAK + r"|\Z)")
_WITH_VALUE = ("machine", "login", "user", "account", "password")
_KEYWORDS = _WITH_VALUE + ("default", "macdef")
_PLAIN_RUN = re.compile(r'[^ \t\r\n"\\#]+')

Credential = NamedTuple("Credential", [("login", str), ("password", str)])

# `keyword` is "#" for a comment, and "macdef" for a whole macro.
_Item = NamedTuple("_Item", [("start", int), ("end", int), ("keyword", str), ("value", str)])


def _end(pattern, text, position):
    # type: (Pattern[str], str, int) -> int
    match = pattern.match(text, position)
    return match.end() if match else position


def _line_start(text, position):
    # type: (str, int) -> int
    return max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1


def _items(text):
    # type: (str) -> Iterator[_Item]
    start = _end(_SPACE, text, 0)
    while start < len(text):
        end = _end(_WORD, text, start)
        word, value = text[start:end], ""
        if word.startswith("#"):
            word, end = "#", _end(_REST_OF_LINE, text, start)
        elif word == "macdef":
            end = _end(_MACRO, text, start)
        elif word in _WITH_VALUE:
            value_start = _end(_SPACE, text, end)
            end = _end(_WORD, text, value_start)
            value = text[value_start:end].strip('"')
        yield _Item(start, end, word, value)
        start = _end(_SPACE, text, end)


def _entries_for(text, host):
    # type: (str, str) -> list[list[_Item]]
    """The keywords of each entry for this very host."""
    entries = []  # type: list[list[_Item]]
    for item in _items(text):
        if item.keyword in ("machine", "default"):
            entries.append([])
        if entries and item.keyword not in ("#", "macdef"):
            entries[-1].append(item)
    return [entry for entry in entries if entry[0].value.lower() == host]


def credentials(text, host):
    # type: (str, str) -> list[Credential]
    """What `text` holds for `host`, in order. The `default` entry does not count."""
    found = ({item.keyword: item.value for item in entry} for entry in _entries_for(text, host))
    return [Credential(each.get("login") or each.get("user", ""), each.get("password", "")) for each in found]


def with_credential(text, host, credential):
    # type: (str, str, Credential) -> str
    """`text` with one entry for `host`. Clients disagree about which of two entries counts."""
    entry = "machine {} login {} password {}".format(host, *credential)
    old = [item for items in _entries_for(text, host) for item in items]
    if not old:
        return _with_new_entry(text, entry)
    for item in reversed(old[1:]):
        text = _without(text, item)
    return text[: old[0].start] + entry + text[old[0].end :]


def _without(text, item):
    # type: (str, _Item) -> str
    before = text[: item.start].rstrip(" \t")
    rest = _BLANK_TO_LINE_END.match(text, item.end)
    if len(before) == _line_start(text, item.start) and rest:
        return before + text[rest.end() :]
    return before + text[item.end :]


def _with_new_entry(text, entry):
    # type: (str, str) -> str
    newline = "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"
    items = list(_items(text))
    default = next((number for number, item in enumerate(items) if item.keyword == "default"), None)
    if default is not None:  # It must stay last, and keeps the comments that stand above it.
        while default and items[default - 1].keyword == "#" and _opens_line(text, items[default - 1]):
            default -= 1
        item = items[default]
        position = _line_start(text, item.start) if _opens_line(text, item) else item.start
        return text[:position] + entry + newline + text[position:]
    closing = newline * (2 if items and items[-1].keyword == "macdef" else 1)  # A blank line ends a macro.
    while text and not text.endswith(closing):
        text += newline
    return text + entry + newline


def _opens_line(text, item):
    # type: (str, _Item) -> bool
    return not text[_line_start(text, item.start) : item.start].strip()


def masked(text):
    # type: (str) -> str
    """The same shape with no secret in it, for a parser to find fault with."""
    return _PLAIN_RUN.sub(lambda run: run.group() if run.group() in _KEYWORDS else "x", text)
