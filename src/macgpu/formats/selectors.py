"""The platform selectors of environment files, such as `# [not win]`, evaluated for an Intel Mac."""

import ast
import re

from macgpu.errors import MacgpuError

_TRUE = {"osx", "osx64", "unix", "x86", "x86_64"}
_FALSE = {
    *("linux", "linux32", "linux64", "win", "win32", "win64", "emscripten", "wasi", "wasm32"),
    *("aarch64", "arm64", "armv6l", "armv7l", "ppc64", "ppc64le", "riscv64", "s390x"),
}
_LONGEST = 200
_COMMENT = re.compile(r"\s#\s*\[([^\[\]]+)\]\s*(?:#.*)?$")
_BUILD_VARIABLE = re.compile(r"\b(?:py|np)(?:\d+k?\b|\s*[<>=!])")


def apply_selectors(text: str, shown: str) -> str:
    """Blank each line that its selector rules out, and the lines nested under it. No line moves."""
    lines, dropped_indent, drops_items = text.split("\n"), None, False
    for index, line in enumerate(lines):
        content = line.lstrip()
        if not content or content.startswith("#"):
            continue
        indent = len(line) - len(content)
        if dropped_indent is not None and indent + (drops_items and content[0] == "-") > dropped_indent:
            lines[index] = ""
            continue
        dropped_indent = None
        match = _COMMENT.search(line[-2 * _LONGEST :])
        if match and _is_selector(match[1]) and not selects_mac(match[1], f"{shown}, line {index + 1},"):
            lines[index], dropped_indent, drops_items = "", indent, content[0] != "-"
    return "\n".join(lines)


def selects_mac(expression: str, place: str) -> bool:
    try:
        return _value(ast.parse(expression.strip() if len(expression) <= _LONGEST else "", mode="eval").body)
    except (SyntaxError, ValueError):
        raise MacgpuError(
            f"{place} has the selector `{expression:.60}`, which macgpu cannot evaluate.",
            "Use only platform names such as osx, linux, win and unix, joined by `and`, `or` and `not`.",
        ) from None


def _is_selector(comment: str) -> bool:
    """A remark such as `# [optional]` is only a comment."""
    return bool((_TRUE | _FALSE).intersection(re.findall(r"\w+", comment)) or _BUILD_VARIABLE.search(comment))


def _value(node: ast.expr) -> bool:
    match node:
        case ast.Name(name) if name in _TRUE | _FALSE:
            return name in _TRUE
        case ast.UnaryOp(ast.Not(), operand):
            return not _value(operand)
        case ast.BoolOp(operator, operands):
            values = list(map(_value, operands))
            return all(values) if isinstance(operator, ast.And) else any(values)
    raise ValueError
