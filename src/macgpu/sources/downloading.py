"""Download one address to a file, going on from the part that is there."""

import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
from urllib3 import exceptions

from macgpu.checksums import file_digest
from macgpu.tools.network import conda_network

_CONNECT_SECONDS = 10
_CHUNK = 1 << 16


class DownloadError(Exception):
    """`code` is that of the finding."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason


class Downloader:
    """Follows conda's network settings. A host that takes no connection is not tried a second time."""

    def __init__(self) -> None:
        network = conda_network()
        self._session = replace(network, retries=min(network.retries, 1)).session()
        self._timeout = min(_CONNECT_SECONDS, network.timeout), network.timeout
        self._retries = network.retries
        self._down: dict[str, str] = {}

    def download(self, url: str, target: Path, sha256: str) -> None:
        """Leave the file with this hash at `target`, or raise DownloadError."""
        resumed = target.exists()
        self._get(url, target)
        if (got := file_digest(target)) != sha256:
            target.unlink()
            if not resumed:
                raise DownloadError("wrong-hash", f"it gives a file with the sha256 {got}")
            self.download(url, target, sha256)  # The earlier part may be the one at fault.

    def _get(self, url: str, target: Path) -> None:
        if url.startswith("file://"):
            if not (path := Path(unquote(url.removeprefix("file://")))).is_file():
                raise DownloadError("dead-link", "there is no such file")
            shutil.copyfile(path, target)
            return
        for retries_left in reversed(range(self._retries + 1)):
            try:
                return self._stream(url, target)
            except exceptions.HTTPError as error:  # Raised by the body alone: requests wraps the others.
                if not retries_left or isinstance(error, exceptions.ReadTimeoutError):
                    raise DownloadError("unreachable", f"the download broke off: {_cause(error)}") from None

    def _stream(self, url: str, target: Path) -> None:
        start = target.stat().st_size if target.exists() else 0
        with self._request(url, start) as response:
            if start and response.status_code == 416:  # Nothing follows the part that we have.
                return
            if response.status_code not in (200, 206):
                passing = response.status_code in (407, 429) or response.status_code >= 500
                reason = f"HTTP {response.status_code} {response.reason}"
                raise DownloadError("unreachable" if passing else "dead-link", reason)
            with target.open("ab" if response.status_code == 206 else "wb", buffering=0) as file:
                # Some servers call a .tar.gz "encoded", and its hash is that of the bytes as sent.
                for chunk in response.raw.stream(_CHUNK, decode_content=False):
                    file.write(chunk)

    def _request(self, url: str, start: int) -> requests.Response:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        try:
            host = "://".join(urlsplit(url)[:2])
            if host in self._down:
                raise DownloadError("unreachable", self._down[host])
            return self._session.get(url, headers=headers, stream=True, timeout=self._timeout)
        except (requests.ConnectionError, requests.Timeout) as error:
            never_connected = any(isinstance(e, exceptions.ConnectTimeoutError) for e in _chain(error))
            if never_connected and error.request and (error.request.url or "").startswith(f"{host}/"):
                self._down[host] = _cause(error)
            raise DownloadError("unreachable", _cause(error)) from None
        except (requests.RequestException, ValueError) as error:
            raise DownloadError("dead-link", str(error)) from None


def _chain(error: BaseException) -> list[BaseException]:
    inner = error.__cause__ or error.__context__
    return [error, *(_chain(inner) if inner else ())]


def _cause(error: BaseException) -> str:
    """The system's own words, without the layers that requests puts around them."""
    first = _chain(error)[-1]
    return getattr(first, "strerror", None) or str(first)
