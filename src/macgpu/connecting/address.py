"""A channel's address as people paste it, split into a clean URL and whatever credential it held."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from macgpu.channel.access import is_loopback
from macgpu.errors import MacgpuError
from macgpu_doctor.core.conda_settings import CHANNEL

_EXAMPLE = f"Give the address of the channel's page, such as https://HOST/{CHANNEL}, or its folder."
_TOKEN_SEGMENT = re.compile(r"/t/([^/]+)")
_INSIDE_CHANNEL = re.compile(r"(/index\.html|/(osx-64|noarch)(/repodata\.json)?)?/*$")
_HOST = re.compile(r"[\w.:-]+")


@dataclass(frozen=True)
class Address:
    """`url` holds no secret and no closing slash. `host` is empty for a folder."""

    url: str
    host: str = ""
    login: str = field(default="", repr=False)
    token: str = field(default="", repr=False)

    @property
    def is_exposed(self) -> bool:
        """Whether requests would cross a network unencrypted."""
        return self.url.startswith("http:") and not is_loopback(self.host)


def parse_address(text: str) -> Address:
    """Read a URL or a folder's path. Errors never quote a URL, which may hold a token."""
    text = text.strip()
    if not text:
        raise MacgpuError("The address is empty.", _EXAMPLE)
    if "://" not in text:
        return _folder(Path(os.path.expanduser(text)))
    try:
        parts = urlsplit(text)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise MacgpuError("The address has a malformed host or port.", _EXAMPLE) from None
    if parts.scheme == "file" and host in ("", "localhost"):
        return _folder(Path(_INSIDE_CHANNEL.sub("", unquote(parts.path), count=1)))
    if parts.scheme not in ("http", "https") or not _HOST.fullmatch(host):
        raise MacgpuError("The address is not an https://, http:// or file:// URL with a host.", _EXAMPLE)

    in_path = _TOKEN_SEGMENT.search(parts.path)
    path = _INSIDE_CHANNEL.sub("", _TOKEN_SEGMENT.sub("", parts.path), count=1).replace(" ", "%20")
    location = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    token = unquote(parts.password or (in_path[1] if in_path else ""))
    return Address(f"{parts.scheme}://{location}{path}", host, unquote(parts.username or ""), token)


def folder_of(url: str) -> Path | None:
    """The folder behind an Address's `url`, if it is one."""
    return Path(unquote(urlsplit(url).path)) if url.startswith("file:") else None


def _folder(path: Path) -> Address:
    if not os.path.isdir(path):
        raise MacgpuError("The address is neither a URL nor a folder that exists.", _EXAMPLE)
    for folder in (path, path / CHANNEL, path / "channel"):
        if (folder / "noarch" / "repodata.json").is_file():
            return Address(folder.resolve().as_uri())
    raise MacgpuError(
        f"{path} is not a channel: it has no noarch/repodata.json.",
        "Name the folder that holds osx-64/ and noarch/. `macgpu build` makes one.",
    )
