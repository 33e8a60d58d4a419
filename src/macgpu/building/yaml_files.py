"""Recipe and variant files as people save them, and conda-build's `# [selector]` lines in them."""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from macgpu.errors import MacgpuError

# What conda-build takes for a selector: brackets that end a line, in a comment or not.
_SELECTOR = re.compile(r"(?P<text>.+?)\s*(?P<comment>#.*)?\[(?P<test>[^\[\]]+)\](?(comment)[^()]*)$")
MAX_BYTES = 1 << 20


def clean_bytes(data: bytes) -> bytes:
    """A text file's bytes with LF line endings and no byte order mark."""
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise MacgpuError(
            f"{path} is over 1 MiB, too large for a recipe or a stack.", "Check that this is the right file."
        )
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MacgpuError(f"{path} is not UTF-8 text (byte {error.start}).", "Save it as UTF-8.") from None


def _selectors(text: str) -> Iterator[tuple[int, str, re.Match[str] | None]]:
    for number, line in enumerate(text.split("\n"), 1):
        line = "" if line.lstrip().startswith("#") else line.rstrip()
        yield number, line, _SELECTOR.match(line) if "]" in line else None


def selector_tests(text: str) -> list[tuple[str, str]]:
    """Each line that has a selector, as the text before it and the test in its brackets."""
    return [(match["text"].strip(), match["test"]) for _, _, match in _selectors(text) if match]


def flow_lists(text: str) -> list[tuple[int, str]]:
    """The lines such as `key: [a, b]`, which conda-build takes for a selector and drops."""
    return [
        (number, line.strip())
        for number, line, match in _selectors(text)
        if match and not match["comment"] and match["text"].endswith((":", "-"))
    ]


def _refuse_flow_lists(text: str, path: Path) -> None:
    for number, line in flow_lists(text):
        raise MacgpuError(
            f"{path}, line {number}: conda-build reads `{line}` as a selector and drops the line.",
            "Put each value on a line of its own, after a dash.",
        )


class _Names(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        return {"os": os, "int": int, "str": str, "float": float}.get(name, False)


def select_lines(text: str, names: Mapping[str, Any], path: Path) -> str:
    """Blank the lines whose selector is false. As in conda-build, an unknown name is false."""
    _refuse_flow_lists(text, path)
    lines = []
    for number, line, match in _selectors(text):
        if match:
            try:  # A selector is Python, and a recipe is code that its owner chose to run.
                line = match["text"] if eval(match["test"], {}, _Names(names)) else ""
            except Exception as error:
                raise MacgpuError(
                    f"{path}, line {number}: the selector [{match['test']}] cannot be read ({error}).",
                    "Brackets at the end of a line must hold a Python expression, such as [osx].",
                ) from None
        lines.append(line)
    return "\n".join(lines)


def _parse(parser: Callable[..., Any], text: str, path: Path) -> Any:
    """Every scalar is a string, as under conda-build, so that 10.10 stays 10.10."""
    try:
        return parser(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise MacgpuError(
            f"{path}{where}: not valid YAML ({getattr(error, 'problem', None) or error}).",
            "Indent with spaces, not tabs, close every quote, and save it as UTF-8.",
        ) from None


def _not_a_mapping(path: Path) -> MacgpuError:
    return MacgpuError(f"{path} does not hold `key: value` lines.", "Start from a copy of a working file.")


def load_mapping(text: str, path: Path) -> dict[str, Any]:
    document = _parse(yaml.load, text, path)
    if document is not None and not isinstance(document, dict):
        raise _not_a_mapping(path)
    return document or {}


def load_nodes(text: str, path: Path) -> list[tuple[yaml.Node, yaml.Node]]:
    """The keys and values of a mapping as nodes, which know their lines."""
    document = _parse(yaml.compose, text, path)
    if document is not None and not isinstance(document, yaml.MappingNode):
        raise _not_a_mapping(path)
    return list(document.value) if document else []
