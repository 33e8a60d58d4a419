"""What lets one typed source run on Python 2.7, which has no `typing`, and on Python 3.

Modules import `unicode_literals`, so `str` in a type comment means text on both.
"""

from __future__ import absolute_import, unicode_literals

import os
import re
import subprocess
import sys
from collections import namedtuple
from functools import partial

if sys.version_info[0] == 2:
    from pipes import quote
    from urllib import quote as url_quote
    from urllib import unquote

    from urlparse import urlsplit

    start_detached = partial(subprocess.Popen, preexec_fn=os.setsid)
else:
    from shlex import quote
    from urllib.parse import quote as url_quote
    from urllib.parse import unquote, urlsplit

    # With no function to run in the child, Python need not copy the whole process first.
    start_detached = partial(subprocess.Popen, start_new_session=True)  # type: Any

__all__ = [
    "TYPE_CHECKING",
    "NamedTuple",
    "is_text",
    "native",
    "quote",
    "start_detached",
    "to_text",
    "unquote",
    "url_quote",
    "urlsplit",
]

_ESCAPED_BYTES = re.compile("[\udc80-\udcff]+")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NamedTuple  # noqa: F401
else:

    def NamedTuple(name, fields):
        record = namedtuple(str(name), [str(field) for field, _ in fields])
        record.__annotations__ = dict(fields)
        return record


def is_text(value):
    # type: (object) -> bool
    return isinstance(value, type(""))


def to_text(value):
    # type: (object) -> str
    """Text from text, from bytes (which Python 2.7 gives for paths and arguments) or from an exception."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    try:
        text = "{}".format(value)
    except UnicodeDecodeError:
        return to_text(str(value))
    if sys.version_info[0] == 2:
        return text
    # In the C locale, Python 3.6 hands over each byte of a name that is not ASCII as a lone surrogate.
    return _ESCAPED_BYTES.sub(lambda run: to_text(run.group().encode("ascii", "surrogateescape")), text)


def native(text):
    # type: (str) -> Any
    """A path or an argument as the system calls want it, even in an ASCII locale: a Mac's names are UTF-8."""
    if not is_text(text):
        return text
    if sys.version_info[0] == 2:
        return text.encode("utf-8")
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode("utf-8", "surrogateescape"))
    return text
