"""A channel's address as people paste it, split into a clean URL and whatever credential it held."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import NamedTuple, native, to_text, unquote, url_quote, urlsplit
from macgpu_doctor.core.access import is_loopback
from macgpu_doctor.core.conda_settings import CHANNEL
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk

INDEX = "noarch/repodata.json"

_EXAMPLE = "Give the address of the channel's page, such as https://HOST/macgpu, or the channel's folder."
_TOKEN_SEGMENT = re.compile(r"/t/([^/]+)")
_INSIDE_CHANNEL = re.compile(r"(/index\.html|/macgpu-doctor\.pyz|/(osx-64|noarch)(/repodata\.json)?)?/*$")
_HOST = re.compile(r"[\w.:-]+\Z", re.UNICODE)

_Fields = NamedTuple("_Fields", [("url", str), ("host", str), ("login", str), ("token", str)])


class Address(_Fields):
    """`url` holds no secret and no closing slash. `host` is empty for a folder."""

    __slots__ = ()

    def __new__(cls, url, host="", login="", token=""):
        # type: (str, str, str, str) -> Address
        return tuple.__new__(cls, (url, host, login, token))

    def __repr__(self):
        # type: () -> str
        return "Address({!r})".format(self.url)

    @property
    def is_exposed(self):
        # type: () -> bool
        """Whether requests would cross a network unencrypted."""
        return self.url.startswith("http:") and not is_loopback(self.host)


def _unquoted(text):
    # type: (str | None) -> str
    return to_text(unquote(native(text or "")))


def _quoted(path, safe="/"):
    # type: (str, str) -> str
    return to_text(url_quote(path.encode("utf-8"), native(safe)))


def file_url(path):
    # type: (str) -> str
    return "file://" + _quoted(path)


def folder_of(url):
    # type: (str) -> str
    """The folder behind an Address's `url`. Empty for a server."""
    return _unquoted(url[len("file://") :]) if url.startswith("file://") else ""


def is_plain(path):
    # type: (str) -> bool
    """Whether a URL spells the path as it is. Each client mishandles some of the others."""
    return _quoted(path) == path


def parse_address(text):
    # type: (str) -> Address
    """Read a URL or a folder's path. Errors never quote a URL, which may hold a token."""
    text = text.strip()
    if not text:
        raise MacgpuError("The address is empty.", _EXAMPLE)
    if "://" not in text:
        return _folder(disk.absolute(text))
    try:
        parts = urlsplit(text)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise MacgpuError("The address has a malformed host or port.", _EXAMPLE)
    if parts.scheme == "file" and host in ("", "localhost"):
        return _folder(_INSIDE_CHANNEL.sub("", _unquoted(parts.path), count=1))
    if parts.scheme not in ("http", "https") or not _HOST.match(host):
        raise MacgpuError("The address is not an https://, http:// or file:// URL with a host.", _EXAMPLE)

    in_path = _TOKEN_SEGMENT.search(parts.path)
    path = _quoted(_INSIDE_CHANNEL.sub("", _TOKEN_SEGMENT.sub("", parts.path), count=1), "/%~+,=:@")
    location = ("[{}]".format(host) if ":" in host else host) + (":{}".format(port) if port else "")
    token = _unquoted(parts.password or (in_path.group(1) if in_path else ""))
    return Address("{}://{}{}".format(parts.scheme, location, path), host, _unquoted(parts.username), token)


def _folder(path):
    # type: (str) -> Address
    if not disk.is_folder(path):
        raise MacgpuError("The address is neither a URL nor a folder that exists.", _EXAMPLE)
    for folder in (path, path + "/" + CHANNEL, path + "/channel"):
        if disk.is_file(folder + "/" + INDEX):
            return Address(file_url(disk.real(folder)))
    raise MacgpuError(
        "{} is not a channel: it has no {}.".format(path, INDEX),
        "Name the folder that holds osx-64/ and noarch/. `macgpu build` makes one.",
    )
