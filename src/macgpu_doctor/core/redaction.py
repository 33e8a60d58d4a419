"""Take credentials out of URLs before text is shown or logged."""

from __future__ import absolute_import, unicode_literals

import re

# People paste a password without escaping its "/". That reads like HOST:PORT/path@name, which is masked too,
# unless the host is plainly an address.
_ADDRESS_AND_PORT = r"(?:localhost|\d+(?:\.\d+){3}):\d+/|\["
_USER_AND_PASSWORD = r"(?!" + _ADDRESS_AND_PORT + r")[^/\s:]{0,300}:(?:(?!://)\S){1,1000}@"
_USER_INFO = re.compile(r"(?<=://)(?:" + _USER_AND_PASSWORD + r"|[^/\s]+@)")
_TOKEN_PATH = re.compile(r"(://[^/\s]+(?:/[^/\s]+){0,8}?/t/)[^/\s'\"]+")


def redact(text):
    # type: (str) -> str
    """Hide `user:password@` and conda's `/t/TOKEN` in every URL of `text`."""
    return _TOKEN_PATH.sub(r"\1***", _USER_INFO.sub("***@", text))
