"""How the catalog stores a dataclass. Each stored field is declared once, with its default and its reader.

A row that lacks a field gets the default, and a key that no field has is ignored. So adding a field never
makes an existing channel read as damaged.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Column:
    """`read` checks a JSON value, and raises ValueError or TypeError if it is of the wrong kind."""

    default: Any
    read: Callable[[Any], Any]
    is_sparse: bool
    """It is left out while it has its default value."""
    is_upkeep: bool
    """A maintainer's command sets it, so it cannot be read from the package's file."""


def stored(
    default: _Value,
    read: Callable[[Any], Any],
    *,
    sparse: bool = False,
    upkeep: bool = False,
    compare: bool = True,
) -> _Value:
    """Declare a field of a dataclass that the catalog stores."""
    metadata = {Column: Column(default, read, sparse, upkeep)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, compare=compare, metadata=metadata)  # type: ignore[return-value]
    return field(default=default, compare=compare, metadata=metadata)


@cache
def columns(kind: type) -> dict[str, Column]:
    return {each.name: each.metadata[Column] for each in fields(kind) if Column in each.metadata}


def read_row(kind: type, row: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments for `kind` that a JSON object gives."""
    known = columns(kind)
    return {name: known[name].read(value) for name, value in row.items() if name in known}


def write_row(value: object, *, only_sparse: bool = False) -> dict[str, Any]:
    row, held = {}, vars(value)
    for name, column in columns(type(value)).items():  # type: ignore[arg-type]
        if (each := held[name]) != column.default:
            is_nested = type(each) is tuple and is_dataclass(each[0])
            row[name] = list(map(asdict, each)) if is_nested else each
        elif not (only_sparse or column.is_sparse):
            row[name] = each
    return row


def _of_kind(words: str, *kinds: type) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if type(value) not in kinds:
            raise ValueError(f"{value!r:.40} is not {words}")
        return value

    return read


text = _of_kind("text", str)
optional_text = _of_kind("text", str, type(None))
flag = _of_kind("true or false", bool)
number = _of_kind("a whole number", int)
mapping = _of_kind("a mapping", dict)
_list = _of_kind("a list", list)


def list_of(read: Callable[[Any], _Value]) -> Callable[[Any], tuple[_Value, ...]]:
    return lambda values: tuple(map(read, _list(values)))


def mapping_of(read: Callable[[Any], _Value]) -> Callable[[Any], dict[str, _Value]]:
    return lambda values: {key: read(value) for key, value in mapping(values).items()}


def texts(values: Any) -> tuple[str, ...]:
    if not set(map(type, _list(values))) <= {str}:
        raise ValueError(f"{values!r:.40} is not a list of texts")
    return tuple(values)
