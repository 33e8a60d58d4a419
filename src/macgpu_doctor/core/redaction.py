"""Take credentials out of URLs before text is shown or logged."""

from __future__ import absolute_import, unicode_literals

import re

_USER_INFO = re.compile(r"(?<=://)[^/\s]+@")
_TOKEN_PATH = re.compile(r"(://[^/\s]+(?:/[^/\s]+){0,8}?/t/)[^/\s'\"]+")


def redact(text):
    # type: (str) -> str
    """Hide `user:password@` and conda's `/t/TOKEN` in every URL of `text`."""
    return _TOKEN_PATH.sub(r"\1***", _USER_INFO.sub("***@", text))
