"""The one downloader. It follows conda's network settings, and resumes a download wherever it was cut."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from urllib3 import exceptions

from macgpu.checksums import Checksums, checksums
from macgpu.errors import MacgpuError
from macgpu.tools.network import causes, conda_network, root_cause
from macgpu_doctor.core.redaction import redact

_CONNECT_SECONDS = 10
_CHUNK = 1 << 16

Advance = Callable[[int], None]


class DownloadError(Exception):
    """`code` is "dead-link", "unreachable" or "wrong-hash". `reason` holds no credentials."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason


class DiskFull(MacgpuError):
    def __init__(self, target: Path, error: OSError) -> None:
        super().__init__(
            f"The disk that holds {target.parent} is full ({error.strerror}).",
            "Free some disk space, then run the command again. The download will resume.",
        )


class _Cut(Exception):
    """The server was reached, and the connection ended before the whole file had arrived."""


@dataclass(frozen=True)
class Expected:
    """What is known of a file before it is downloaded."""

    sha256: str | None = None
    md5: str | None = None
    size: int | None = None

    def matches(self, sums: Checksums) -> bool:
        return all(value in (None, getattr(sums, key)) for key, value in vars(self).items())


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def local_path(url: str) -> Path | None:
    return Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None


class Downloader:
    """Threads may share one. A host that accepts no connection is not tried a second time."""

    def __init__(self) -> None:
        network = conda_network()
        self._session = network.session()
        self._timeout = min(_CONNECT_SECONDS, network.timeout), network.timeout
        self._retries = network.retries
        self._down: dict[str, str] = {}

    def download(
        self, url: str, target: Path, expected: Expected, advance: Advance = lambda size: None
    ) -> Checksums:
        """Leave the expected file at `target`, continuing from any part of it that is already there.

        `advance` is told each change in the file's size, and may raise to stop the download.
        Raises DownloadError if the source is at fault, and DiskFull if there is no room.
        """
        is_resumed = target.exists() and bool(expected.sha256 or expected.md5)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("ab" if is_resumed else "wb") as file:
                advance(file.tell())
                self._complete(url, _Part(file, expected.size, advance))
        except OSError as error:
            if not is_disk_full(error):
                raise
            raise DiskFull(target, error) from None
        except DownloadError:
            if not target.stat().st_size:
                target.unlink()
            raise
        if expected.matches(sums := checksums(target)):
            return sums
        target.unlink()
        advance(-sums.size)
        if is_resumed:  # The earlier part may be the one at fault.
            return self.download(url, target, expected, advance)
        raise DownloadError("wrong-hash", f"it gives a file with the sha256 {sums.sha256}")

    def page(self, url: str, accept: str) -> requests.Response | None:
        """A small document, such as a package index's list of files. None if the server has no such page."""
        retries_left = self._retries
        while True:
            try:
                with self._request(url, {"Accept": accept}, stream=False) as response:
                    return None if response.status_code == 404 else _successful(response)
            except _Cut as cut:
                if (retries_left := retries_left - 1) < 0:
                    raise _broke_off(cut) from None

    def _complete(self, url: str, part: "_Part") -> None:
        """Only an attempt that gets no further than the earlier ones uses up a retry."""
        if path := local_path(url):
            if not path.is_file():
                raise DownloadError("dead-link", "there is no such file")
            with path.open("rb") as source:
                part.restart()
                return part.extend(iter(lambda: source.read(_CHUNK), b""))
        retries_left, furthest = self._retries, part.size
        while True:
            try:
                return self._continue(url, part)
            except _Cut as cut:
                retries_left = self._retries if part.size > furthest else retries_left - 1
                furthest = max(furthest, part.size)
                if retries_left < 0:
                    raise _broke_off(cut) from None

    def _continue(self, url: str, part: "_Part") -> None:
        start = part.size
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        with self._request(url, headers, stream=True) as response:
            if start and response.status_code == 416:  # Nothing follows the part that is here.
                return
            if _successful(response).status_code != 206:
                part.restart()
            # Some servers call a .tar.gz "encoded", and its hash is that of the bytes as sent.
            part.extend(response.raw.stream(_CHUNK, decode_content=False))
            if "Content-Length" not in response.headers and part.size < (part.full_size or 0):
                raise _Cut("the server closed the connection")

    @contextmanager
    def _request(self, url: str, headers: dict[str, str], stream: bool) -> Iterator[requests.Response]:
        host = ""
        try:
            host = "://".join(urlsplit(url)[:2])
            if host in self._down:
                raise DownloadError("unreachable", self._down[host])
            with self._session.get(url, headers=headers, stream=stream, timeout=self._timeout) as response:
                yield response
        except (exceptions.HTTPError, requests.exceptions.ChunkedEncodingError) as error:  # In the body.
            raise _Cut(_reason(error, url)) from None
        except (requests.ConnectionError, requests.Timeout) as error:
            if any(isinstance(each, exceptions.ProtocolError) for each in causes(error)):
                raise _Cut(_reason(error, url)) from None
            never_connected = any(isinstance(each, exceptions.ConnectTimeoutError) for each in causes(error))
            if never_connected and error.request and (error.request.url or "").startswith(f"{host}/"):
                self._down[host] = _reason(error, url)
            raise DownloadError("unreachable", _reason(error, url)) from None
        except ValueError:  # The library's words would quote a part of the address, which may be a password.
            raise DownloadError("dead-link", "the address is not a valid HTTP address") from None
        except requests.RequestException as error:
            raise DownloadError("dead-link", _reason(error, url)) from None


@dataclass
class _Part:
    """The file as far as it has arrived."""

    file: BinaryIO
    full_size: int | None
    advance: Advance

    @property
    def size(self) -> int:
        return self.file.tell()

    def restart(self) -> None:
        self.advance(-self.size)
        self.file.truncate(self.file.seek(0))

    def extend(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            self.file.write(chunk)
            self.file.flush()
            self.advance(len(chunk))
            if self.full_size is not None and self.size > self.full_size:
                return


def _successful(response: requests.Response) -> requests.Response:
    if response.status_code in (200, 206):
        return response
    is_passing = response.status_code in (407, 429) or response.status_code >= 500
    reason = f"HTTP {response.status_code} {response.reason}"
    raise DownloadError("unreachable" if is_passing else "dead-link", reason)


def _broke_off(cut: _Cut) -> DownloadError:
    return DownloadError("unreachable", f"the download broke off: {cut}")


def _reason(error: BaseException, url: str) -> str:
    """The address's folders are left out, since one of them may be a token."""
    folders = os.path.dirname(urlsplit(url).path).rstrip("/")
    return redact(root_cause(error).replace(folders, "")).rstrip(".")
