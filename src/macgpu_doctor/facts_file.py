"""The facts file: JSON that `--save-facts` writes, and that `--facts` reads after any editor has had it."""

from __future__ import absolute_import, unicode_literals

import json
import re
from collections import OrderedDict

from macgpu_doctor import __version__
from macgpu_doctor import facts as records
from macgpu_doctor.compat import TYPE_CHECKING, is_text, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.facts import Facts  # noqa: F401
from macgpu_doctor.report import json_text

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

FORMAT = "macgpu-facts"
FORMAT_VERSION = 1
MAX_BYTES = 1024 * 1024

_MAX_ITEMS = 200
_MAX_CHARACTERS = 1000
_SAVE_AGAIN = "Save it again on the Mac: python macgpu-doctor.pyz --save-facts facts.json"
_TERMINAL_CODE = re.compile("\x1b\\[[0-9;?]{0,30}[A-Za-z]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]+")
_OPENING = re.compile(r'\{\s*["}]')
# What TextEdit, mail and web pages make of JSON's quotes and spaces.
_TYPOGRAPHY = {0x201C: '"', 0x201D: '"', 0x201E: '"', 0xA0: " ", 0x200B: "", 0xFEFF: ""}
_KIND_NAMES = {"str": "text in quotes", "bool": "true or false", "int": "a whole number"}


class _Incomplete(Exception):
    """A key is missing, which makes the nearest part that allows None unknown."""


class _WrongType(Exception):
    pass


def _plain(value):
    # type: (Any) -> Any
    if hasattr(value, "_fields"):
        return OrderedDict(zip(value._fields, map(_plain, value)))
    return [_plain(item) for item in value] if isinstance(value, list) else value


def write_facts(facts):
    # type: (Facts) -> bytes
    head = [("format", FORMAT), ("version", FORMAT_VERSION), ("doctor", __version__)]
    return (json_text(OrderedDict(head + list(_plain(facts).items()))) + "\n").encode("ascii")


def _document(text, name):
    # type: (str, str) -> dict[str, Any]
    """The JSON object in `text`, which may be pasted between a prompt and other chatter."""
    if text.startswith("{\\rtf"):
        raise MacgpuError(
            "{} is rich text.".format(name), "In TextEdit, choose Format > Make Plain Text, and save it."
        )
    opening = _OPENING.search(text)
    if not opening:
        raise MacgpuError(
            "{} is not a facts file, or is not UTF-8: it holds no JSON object.".format(name),
            "If an editor has changed its encoding, save it as UTF-8.\n" + _SAVE_AGAIN,
        )
    try:
        document, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
    except (ValueError, RuntimeError) as error:
        raise MacgpuError("{} is damaged: {}.".format(name, to_text(error)), _SAVE_AGAIN)
    if '"{}"'.format(FORMAT) in text[end:]:
        raise MacgpuError("{} holds more than one set of facts.".format(name), "Keep one in each file.")
    return {key.lower(): value for key, value in document.items()}


def _is_whole(value):
    # type: (Any) -> bool
    """Some programs save 2 as 2.0."""
    return type(value) in (int, float) and value % 1 == 0


def _read(value, kind, where):
    # type: (Any, Any, str) -> Any
    """`value` as `kind`, which is one of the types in facts.py."""
    kind = getattr(kind, "__name__", kind)
    if kind.endswith(" | None"):
        try:
            return _read(value, kind[: -len(" | None")], where)
        except _Incomplete:
            return None
    if value is None:
        raise _Incomplete()
    if kind.startswith("list["):
        if not isinstance(value, list) or len(value) > _MAX_ITEMS:
            raise _WrongType("{} must be a list of at most {} items".format(where, _MAX_ITEMS))
        return [_read(item, kind[5:-1], "{}[{}]".format(where, index)) for index, item in enumerate(value)]
    if kind == "str" and is_text(value):
        return _CONTROL.sub(" ", _TERMINAL_CODE.sub("", value)).strip()[:_MAX_CHARACTERS]
    if kind == "bool" and isinstance(value, bool):
        return value
    if kind == "int" and _is_whole(value):
        return int(value)
    if kind in _KIND_NAMES or not isinstance(value, dict):
        raise _WrongType("{} must be {}".format(where, _KIND_NAMES.get(kind, "an object")))
    record = getattr(records, kind)
    values = dict(records.DEFAULTS)
    values.update((key.lower(), item) for key, item in value.items() if item is not None)
    return record._make(
        _read(values.get(field), record.__annotations__[field], (where + "." + field).lstrip("."))
        for field in record._fields
    )


def read_facts(content, name="The facts file"):
    # type: (bytes, str) -> Facts
    """Parts that are missing are unknown, and keys that are unknown are ignored. Raises MacgpuError."""
    if len(content) > MAX_BYTES:
        raise MacgpuError("{} is over 1 MiB, so it is not a facts file.".format(name), _SAVE_AGAIN)
    text = content.decode("utf-8-sig", "replace")
    document = _document(_TERMINAL_CODE.sub("", text).translate(_TYPOGRAPHY), name)
    if "findings" in document:
        raise MacgpuError("{} is a report from --json, not a facts file.".format(name), _SAVE_AGAIN)
    if document.get("format", FORMAT) != FORMAT:
        raise MacgpuError("{} is not a facts file: its format is not {}.".format(name, FORMAT), _SAVE_AGAIN)
    version = document.get("version", 0)
    if not _is_whole(version) or version < 1:
        raise MacgpuError("{} is not a facts file: it has no version number.".format(name), _SAVE_AGAIN)
    if version > FORMAT_VERSION:
        raise MacgpuError(
            "{} has format version {}, and this doctor reads up to {}.".format(name, version, FORMAT_VERSION),
            "Update macgpu, or check the file with the doctor that wrote it.",
        )
    try:
        facts = _read(document, "Facts", "")  # type: Facts
    except _WrongType as error:
        raise MacgpuError("{} is damaged: {}.".format(name, to_text(error)), _SAVE_AGAIN)
    if not facts.system and not facts.macos:
        raise MacgpuError("{} does not say what system it describes.".format(name), _SAVE_AGAIN)
    return facts
