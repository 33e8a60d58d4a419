"""Edit the text of a .condarc. Only the lines about our channel change, and the result is checked.

A YAML round trip would re-indent the file, and would drop the comments that follow a replaced value.
"""

import json
import re
from itertools import product
from typing import Any

import yaml

from macgpu.channel import layout
from macgpu.connecting.userfile import line_start, newline_of
from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL

# conda appends the name to a URL under the first key. The second takes whole URLs, and wins over the first.
BY_PARENT, BY_URL = "custom_channels", "custom_multichannels"

_TOO_INTRICATE = "uses YAML features (anchors, perhaps) that cannot be edited safely"

_Pair = tuple[yaml.Node, yaml.Node]
_LINE_END = re.compile(r"[ \t]*(\r\n|\r|\n|\Z)")
_COMMENT = re.compile(r"(?<=\s)#[^\r\n]*")
_COMMA = re.compile(r"\s*,[ \t]*")


class UneditableError(ValueError):
    """The text is not a mapping of settings, or is too intricate to edit. The message quotes none of it."""


def settings(text: str) -> dict[Any, Any]:
    try:
        document = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UneditableError("is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    if not isinstance(document, dict | None):
        raise UneditableError("does not hold `key: value` settings")
    for key in (BY_PARENT, BY_URL):
        if not isinstance((document or {}).get(key), dict | None):
            raise UneditableError(f"has a `{key}` that is not a set of `name: URL` lines")
    return document or {}


def setting_for(url: str) -> tuple[str, dict[str, Any]]:
    """The key, and the entries under it, that make our name lead to `url`.

    A name under BY_URL does not lead on to the names below it, so the frozen channel needs its own entry.
    Of two entries where one begins with the other, conda mangles the shorter. A `.` keeps them apart.
    """
    parent, _, last = url.rpartition("/")
    if last == CHANNEL and url.startswith("http") and not parent.endswith("/"):
        return BY_PARENT, {CHANNEL: parent}
    scheme, _, rest = url.partition("://")
    host, _, path = rest.partition("/")
    ours, above_frozen = (url, f"{scheme}://{host}/./{path}") if path else (f"{url}/.", url)
    return BY_URL, {CHANNEL: [ours], FROZEN_CHANNEL: [f"{above_frozen}/{layout.FROZEN}"]}


def with_channel(text: str, url: str) -> str:
    """`text` with our names leading to `url` and nowhere else."""
    chosen, entries = setting_for(url)
    wanted = settings(text)
    for key, name in product((BY_PARENT, BY_URL), (FROZEN_CHANNEL, CHANNEL)):
        if name in (wanted.get(key) or {}) and not (key == chosen and name in entries):
            wanted[key] = {other: each for other, each in wanted[key].items() if other != name}
            if not wanted[key]:
                del wanted[key]
            text = _without(text, key, name)
    for name, value in reversed(entries.items()):  # Each new one goes first.
        if (wanted.get(chosen) or {}).get(name) != value:
            wanted[chosen] = {**(wanted.get(chosen) or {}), name: value}
            text = _with(text, chosen, name, value)
    try:
        if settings(text) == wanted:
            return text
    except UneditableError:
        pass
    raise UneditableError(_TOO_INTRICATE)


def _root(text: str) -> yaml.Node | None:
    try:
        node: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError:  # An earlier edit took away an anchor.
        raise UneditableError(_TOO_INTRICATE) from None
    return node


def _find(mapping: yaml.Node | None, key: str) -> _Pair | None:
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == key), None)


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _end(node: yaml.Node) -> int:
    """Where a value's own text ends. A block's end mark lies beyond the comments that follow it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _with(text: str, key: str, channel: str, value: object) -> str:
    newline, ours = newline_of(text), f"{channel}: {json.dumps(value)}"
    root = _root(text)
    section = _find(root, key)
    if section is None:
        return _with_section(text, root, key, ours)
    name, mapping = section
    if old := _find(mapping, channel):
        return _replace(text, old[0].start_mark.index, _end(old[1]), ours)
    if _is_block(mapping):
        first = mapping.value[0][0].start_mark
        position = _next_line(text, name.end_mark.index)
        return text[:position] + " " * int(first.column) + ours + newline + text[position:]
    if isinstance(mapping, yaml.MappingNode):
        return _into_braces(text, mapping, ours)
    before, after = text[: mapping.start_mark.index], text[mapping.end_mark.index :]  # An empty value.
    return f"{before.rstrip(' ')} {{{ours}}}{after}"


def _with_section(text: str, root: yaml.Node | None, key: str, ours: str) -> str:
    newline = newline_of(text)
    position, indent = len(text), ""
    if isinstance(root, yaml.MappingNode) and root.value:
        if root.flow_style:
            return _into_braces(text, root, f"{key}: {{{ours}}}")
        position, indent = root.end_mark.index, " " * root.value[0][0].start_mark.column
    elif root is not None:  # The `{}` that conda leaves when the last key is removed, or a bare `---`.
        text = text[: root.start_mark.index] + text[root.end_mark.index :]
        text = text if text.strip() else ""
        position = len(text)
    before = text[:position]
    if before and not before.endswith(("\n", "\r")):
        before += newline
    return f"{before}{indent}{key}:{newline}{indent}  {ours}{newline}{text[position:]}"


def _into_braces(text: str, mapping: yaml.MappingNode, pair: str) -> str:
    position: int = mapping.start_mark.index + 1
    return text[:position] + pair + (", " if mapping.value else "") + text[position:]


def _without(text: str, key: str, channel: str) -> str:
    section = _find(_root(text), key)
    ours = _find(section[1], channel) if section else None
    if not section or not ours:
        return text  # It came through a merge key; the final check refuses the edit.
    name, mapping = section
    if len(mapping.value) > 1:
        return _cut(text, ours[0].start_mark.index, _end(ours[1]))
    return _cut(text, name.start_mark.index, _end(mapping))


def _cut(text: str, start: int, end: int) -> str:
    """Take out a span with its comma, and its line if nothing else is on it."""
    if comma := _COMMA.match(text, end):
        end = comma.end()
    opening, rest = line_start(text, start), _LINE_END.match(text, end)
    if rest and not text[opening:start].strip():
        start, end = opening, rest.end()
    return _replace(text, start, end, "")


def _replace(text: str, start: int, end: int, new: str) -> str:
    """Put `new` in place of a span. Comments from inside it move to lines of their own above."""
    opening = line_start(text, start)
    comments = "".join(comment + newline_of(text) for comment in _COMMENT.findall(text, start, end))
    return text[:opening] + comments + text[opening:start] + new + text[end:]


def _next_line(text: str, position: int) -> int:
    newline = newline_of(text)[-1]
    return text.index(newline, position) + 1
