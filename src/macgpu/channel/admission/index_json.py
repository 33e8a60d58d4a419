"""Check a package's index.json. One malformed record can make a client reject the whole index."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from macgpu.formats.specs import is_spec

MAX_RECORD_BYTES = 256 * 1024

_REQUIRED = ("name", "version", "build", "build_number", "subdir")
_PART = r"[A-Za-z0-9]+(?:[._][A-Za-z0-9]+)*_?"


def _text(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value, re.DOTALL) is not None


def _count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item.strip() for item in value)


def _specs(value: Any) -> bool:
    return _texts(value) and all(map(is_spec, value))


def _is_version(value: Any) -> bool:
    """Solvers keep each number of a version in 64 bits."""
    return _text(rf"(?:[0-9]+!)?{_PART}(?:\+{_PART})?")(value) and not re.search("[0-9]{19}", value)


def _optional_text(value: Any) -> bool:
    return value is None or isinstance(value, str)


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "name": (_text(r"[a-z0-9_][a-z0-9_.-]*"), "a package name (lower-case letters, digits and _ . -)"),
    "version": (_is_version, "a conda version"),
    "build": (_text(r"[A-Za-z0-9_.+]+"), "a build string (letters, digits and _ . +)"),
    "build_number": (_count, "a whole number"),
    "subdir": (_text(r".+"), "a platform"),
    "depends": (_specs, "a list of conda dependencies"),
    "constrains": (_specs, "a list of conda constraints"),
    "timestamp": (_count, "a whole number"),
    "noarch": (lambda value: value in (None, True, False, "python", "generic"), "python or generic"),
    "license": (_optional_text, "text"),
    "license_family": (_optional_text, "text"),
    "features": (_optional_text, "text"),
    "track_features": (lambda value: isinstance(value, str) or _texts(value), "text"),
}


def record_faults(index: Mapping[str, Any]) -> list[str]:
    faults = [f"it has no {key}" for key in _REQUIRED if key not in index]
    faults += [
        f"its {key}, {index[key]!r:.80}, is not {wanted}"
        for key, (is_valid, wanted) in _RULES.items()
        if key in index and not is_valid(index[key])
    ]
    try:
        if len(json.dumps(index, allow_nan=False, ensure_ascii=False).encode()) > MAX_RECORD_BYTES:
            faults.append(f"it is larger than {MAX_RECORD_BYTES // 1024} KiB")
    except (ValueError, RecursionError):
        faults.append("it is not strict JSON")
    return faults
