"""Keep a .condarc from outranking macgpu's own settings file.

The standard library has no YAML parser. This knows the forms that macgpu 0.1 and `conda config` write. The
client is asked afterwards, and an entry in any other form is reported as a setting that is in the way.
"""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Match  # noqa: F401

# The text is a file's bytes as Latin-1, so that all but the entries stays as it is.
_BOM = "\xef\xbb\xbf"
_LINE = r"[^\n]*(?:\n|\Z)"
_NAME = r"""["']?macgpu(?:/frozen)?["']?[ \t]*:"""
# A setting, with the lines that are indented further and the comments and blank lines among them.
_SECTION = re.compile(
    r"^(?P<indent> *)(?P<head>custom_(?:multi)?channels[ \t]*:)(?P<rest>" + _LINE + ")"
    r"(?P<body>(?:(?:[ \t]*(?:#[^\n]*|\r)?\n)*(?P=indent) +[^\s#]" + _LINE + ")*)",
    re.MULTILINE,
)
_BLOCK_ENTRY = re.compile(
    r"^( +)" + _NAME + r"(?=\s|\Z)" + _LINE + r"(?:(?:[ \t]*(?:#[^\n]*|\r)?\n)*\1[ \]-]" + _LINE + ")*",
    re.MULTILINE,
)
_EMPTY_SECTION = re.compile(r"^custom_(?:multi)?channels[ \t]*:\s*{\s*}[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_FLOW_ENTRY = re.compile(r"(?<=[{,\s])" + _NAME + r"""\s+(?:"[^"]*"|'[^']*'|\[[^\]]*\]|[^\s,}]+)\s*,?[ ]*""")
_FLOW_SECTION = re.compile(r"""(?<![\w-])custom_(?:multi)?channels["']?[ \t]*:\s*{[^{}]*}""")
_COMMENT = re.compile(r"(?:^|(?<=\s))#[^\n]*(?:\n|\Z)", re.MULTILINE)
_SSL_VERIFY = re.compile(
    r"^(?:ssl_verify|verify_ssl)[ \t]*:(?![ \t]*[\"']?(?:false|no|off)\b)"
    + _LINE
    + r"(?: +[^\s#]"
    + _LINE
    + ")*",
    re.MULTILINE | re.IGNORECASE,
)


def _comments(text):
    # type: (str) -> str
    return "".join(_COMMENT.findall(text))


def _section_without_entries(section):
    # type: (Match[str]) -> str
    indent, head, rest, body = section.group("indent", "head", "rest", "body")
    if re.search(r"(?:^|\s)[&{]", _COMMENT.sub("", rest + body)):  # Another setting may refer to an anchor.
        return section.group()
    left = _BLOCK_ENTRY.sub(lambda entry: _comments(entry.group()), body)
    if left != body and not _COMMENT.sub("", left).strip():
        return _comments(rest) + left
    return indent + head + rest + left


def _split_mark(text):
    # type: (str) -> tuple[str, str]
    return (_BOM, text[len(_BOM) :]) if text.startswith(_BOM) else ("", text)


def without_addresses(text):
    # type: (str) -> str
    """`text` with no entry for `macgpu` or `macgpu/frozen`. Every comment stays."""
    mark, text = _split_mark(text)
    left = _FLOW_SECTION.sub(lambda section: _FLOW_ENTRY.sub("", section.group()), text)
    left = left if left == text else _EMPTY_SECTION.sub("", left)
    return mark + _SECTION.sub(_section_without_entries, left)


def has_setting(text, key):
    # type: (str, str) -> bool
    return bool(re.search(r"(?<![\w-])" + key + r"[\"']?[ \t]*:", _COMMENT.sub("", text)))


def with_entries(text, key, entries):
    # type: (str, str, list[str]) -> str
    """`text` with `entries`, each of the form `name: value`, first under `key`."""
    mark, text = _split_mark(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    head = re.search(r"^ *" + key + r"[ \t]*:(?:\s*({)|[^\n]*\n(?=(?:\s*#.*\n)*\s*?( +)[^\s#]))", text, re.M)
    if head:
        form = "{}, " if head.group(1) else head.group(2) + "{}" + newline
        return mark + text[: head.end()] + "".join(map(form.format, entries)) + text[head.end() :]
    if has_setting(text, key):
        return mark + text
    lines = [key + ":"] + ["  " + entry for entry in entries]
    return mark + text + newline * (text[-1:] not in ("", "\n")) + newline.join(lines) + newline


def without_ssl_verify(text):
    # type: (str) -> str
    """`text` with `ssl_verify` made a comment, unless it is off."""
    mark, text = _split_mark(text)
    return mark + _SSL_VERIFY.sub(lambda found: re.sub(r"(?m)^(?=.)", "# ", found.group()), text)
