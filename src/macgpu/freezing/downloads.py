"""Fetch third-party packages into the user's cache, where they wait until the channel has them."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests

from macgpu.checksums import Checksums, checksums
from macgpu.errors import MacgpuError
from macgpu.mutex import mutex
from macgpu.tools.environments import downloads_folder
from macgpu.tools.network import NETWORK_ADVICE, conda_network
from macgpu_doctor.core.redaction import redact

THREADS = 5  # As conda has.
_CHUNK = 256 * 1024


class Progress:
    """What a long freeze tells its user. This one tells nothing."""

    def notice(self, text: str) -> None:
        pass

    @contextmanager
    def downloading(self, count: int, size: int) -> Iterator[Callable[[int], None]]:
        """Yield a function that takes each further number of bytes, from any thread."""
        yield lambda size: None


@dataclass(frozen=True)
class Download:
    """`path` is its place in the channel. `record` has its size, and a sha256 or an md5 or both."""

    path: str
    url: str = field(repr=False)
    record: dict[str, Any]

    def matches(self, sums: Checksums) -> bool:
        return all(self.record.get(key) in (None, value) for key, value in vars(sums).items())


def local_path(url: str) -> Path | None:
    parts = urlsplit(url)
    return Path(url2pathname(parts.path)) if parts.scheme == "file" else None


class Downloads:
    """One freeze at a time uses the folder. What a failed or dry run fetched serves the next."""

    def __init__(self, progress: Progress) -> None:
        self._folder = downloads_folder() / "freeze"
        self._progress = progress
        self._turn: ExitStack | None = None
        self._stop = Event()
        self._sums: dict[str, Checksums] = {}

    def file(self, path: str) -> Path:
        return self._folder / path

    def fetch(self, downloads: Sequence[Download]) -> dict[str, Checksums]:
        """Return the checked sums of each, by path."""
        if downloads and self._turn is None:
            self._wait_for_turn()
        if missing := [each for each in downloads if not self._has(each)]:
            self._fetch_all(sorted(missing, key=lambda each: -each.record.get("size", 0)))
        return {each.path: self._sums[each.path] for each in downloads}

    def close(self, *, keep: bool) -> None:
        if self._turn is not None:
            if not keep:
                shutil.rmtree(self._folder, ignore_errors=True)
            self._turn.close()
            self._turn = None

    def _wait_for_turn(self) -> None:
        waiting = "Waiting for another `macgpu freeze` to finish."
        turn = ExitStack()
        turn.enter_context(mutex(self._folder.with_suffix(".lock"), lambda: self._progress.notice(waiting)))
        self._turn = turn

    def _has(self, download: Download) -> bool:
        if download.path not in self._sums and self.file(download.path).is_file():
            self._sums[download.path] = checksums(self.file(download.path))
        return download.path in self._sums and download.matches(self._sums[download.path])

    def _fetch_all(self, downloads: Sequence[Download]) -> None:
        network = conda_network()
        size = sum(each.record.get("size", 0) for each in downloads)
        self._stop.clear()
        with (
            network.session() as session,
            self._progress.downloading(len(downloads), size) as advance,
            ThreadPoolExecutor(THREADS) as pool,
        ):
            jobs = [pool.submit(self._fetch, each, session, network.retries, advance) for each in downloads]
            try:
                for job in as_completed(jobs):
                    job.result()
            finally:
                self._stop.set()

    def _fetch(
        self, download: Download, session: requests.Session, retries: int, advance: Callable[[int], None]
    ) -> None:
        file = self.file(download.path)
        file.parent.mkdir(parents=True, exist_ok=True)
        self._sums.pop(download.path, None)
        for retries_left in range(retries, -1, -1):
            try:
                with file.open("wb") as output:
                    for chunk in self._chunks(download.url, session):
                        advance(output.write(chunk))
                        if self._stop.is_set() or output.tell() > download.record.get("size", float("inf")):
                            break
                break
            except requests.RequestException as error:
                # The session itself retries whatever fails before the first byte.
                if not (retries_left and (received := file.stat().st_size)):
                    raise _failed(download, error) from None
                advance(-received)
            except OSError as error:
                raise MacgpuError(
                    f"Could not fetch {file.name} into {self._folder}: {error.strerror}.",
                    "Check the source and the free space there. MACGPU_CACHE can name another disk.",
                ) from None
        if self._stop.is_set():
            return
        if not download.matches(sums := checksums(file)):
            file.unlink()
            raise MacgpuError(
                f"{redact(download.url)} does not have the size and the hashes of its record.",
                "Run the command again. If this repeats, name a sound mirror in MACGPU_CONDA_FORGE.",
            )
        self._sums[download.path] = sums

    def _chunks(self, url: str, session: requests.Session) -> Iterator[bytes]:
        if self._stop.is_set():
            return
        if path := local_path(url):
            with path.open("rb") as stream:
                yield from iter(lambda: stream.read(_CHUNK), b"")
        else:
            with session.get(url, stream=True, headers={"Accept-Encoding": "identity"}) as response:
                response.raise_for_status()
                yield from response.iter_content(_CHUNK)


def _failed(download: Download, error: requests.RequestException) -> MacgpuError:
    """requests' own text repeats the path, which may hold a token. The innermost cause does not."""
    cause: BaseException = error
    while inner := cause.__cause__ or cause.__context__:
        cause = inner
    answer = error.response
    reason = f"the server answered {answer.status_code}" if answer is not None else str(cause)
    reason = redact(reason.replace(os.path.dirname(urlsplit(download.url).path), ""))
    return MacgpuError(
        f"Could not download {redact(download.url)}: {reason.rstrip('.')}.",
        f"{NETWORK_ADVICE}\nMACGPU_CONDA_FORGE can name a mirror.",
    )
