"""Download third-party packages into the user's cache, where they wait until the channel has them."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Event

from macgpu.checksums import Checksums, checksums
from macgpu.errors import MacgpuError
from macgpu.formats.credentials import masked
from macgpu.mutex import mutex
from macgpu.tools.downloading import Advance, DiskFull, Downloader, DownloadError, Expected
from macgpu.tools.environments import downloads_folder
from macgpu.tools.network import MIRROR_ADVICE, NETWORK_ADVICE

THREADS = 5  # As conda has.
CACHE_ADVICE = "To keep downloads on another disk, set MACGPU_CACHE to a folder there."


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
    """`path` is its place in the cache, and for a conda package also in the channel."""

    path: str
    url: str = field(repr=False)
    expected: Expected
    advice: str = MIRROR_ADVICE


class Downloads:
    """One freeze at a time uses the folder. What a failed or dry run downloaded serves the next."""

    def __init__(self, progress: Progress) -> None:
        self._folder = downloads_folder() / "freeze"
        self._progress = progress
        self._turn: ExitStack | None = None
        self._sums: dict[str, Checksums] = {}

    def file(self, path: str) -> Path:
        """The first call waits until no other freeze uses the folder."""
        if self._turn is None:
            waiting, turn = "Waiting for another `macgpu freeze` to finish.", ExitStack()
            turn.enter_context(
                mutex(self._folder.with_suffix(".lock"), lambda: self._progress.notice(waiting))
            )
            self._turn = turn
        return self._folder / path

    def fetch(self, downloads: Sequence[Download]) -> dict[str, Checksums]:
        """Return the checked sums of each, by path."""
        if missing := [each for each in downloads if not self._has(each)]:
            missing.sort(key=lambda each: -(each.expected.size or 0))
            size = sum(each.expected.size or 0 for each in missing)
            with self._progress.downloading(len(missing), size) as advance:
                self._fetch_together(missing, advance)
        return {each.path: self._sums[each.path] for each in downloads}

    def fetch_one(self, download: Download) -> Checksums:
        """For a file whose size is not known."""
        if not self._has(download):
            self._progress.notice(f"Downloading {self.file(download.path).name}.")
            self._fetch(download, self._downloader, lambda size: None)
        return self._sums[download.path]

    def close(self, *, keep: bool) -> None:
        if self._turn is not None:
            if not keep:
                shutil.rmtree(self._folder, ignore_errors=True)
            self._turn.close()
            self._turn = None

    @cached_property
    def _downloader(self) -> Downloader:
        return Downloader()

    def _has(self, download: Download) -> bool:
        """A file of an earlier run is trusted only if there is a hash to check it against."""
        file, expected = self.file(download.path), download.expected
        if download.path not in self._sums and (expected.sha256 or expected.md5) and file.is_file():
            self._sums[download.path] = checksums(file)
        return download.path in self._sums and expected.matches(self._sums[download.path])

    def _fetch_together(self, downloads: Sequence[Download], advance: Advance) -> None:
        stop = Event()

        def advance_or_stop(size: int) -> None:
            if stop.is_set():
                raise CancelledError
            advance(size)

        with ThreadPoolExecutor(THREADS) as pool:
            jobs = [pool.submit(self._fetch, each, self._downloader, advance_or_stop) for each in downloads]
            try:
                for job in as_completed(jobs):
                    job.result()
            finally:
                stop.set()

    def _fetch(self, download: Download, downloader: Downloader, advance: Advance) -> None:
        file, url = self.file(download.path), masked(download.url)
        self._sums.pop(download.path, None)
        try:
            self._sums[download.path] = downloader.download(download.url, file, download.expected, advance)
        except DiskFull as error:
            raise MacgpuError(error.message, f"{error.fix}\n{CACHE_ADVICE}") from None
        except DownloadError as error:
            if error.code == "wrong-hash":
                message = f"{url} does not have the size and the hashes of its record."
                raise MacgpuError(message, f"Run the command again. {download.advice}") from None
            message = f"Could not download {url}: {error.reason}."
            raise MacgpuError(message, f"{NETWORK_ADVICE}\n{download.advice}") from None
