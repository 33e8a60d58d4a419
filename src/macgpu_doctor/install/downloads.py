"""Download packages into a folder that is laid out like the channel, and check each one's SHA-256.

A file that was cut short stays there, so the next attempt or the next run goes on from its end.
"""

from __future__ import absolute_import, unicode_literals

import os
import time

from macgpu_doctor.compat import TYPE_CHECKING, native
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk
from macgpu_doctor.install.curl import CANNOT_RESUME

if TYPE_CHECKING:
    from typing import Callable, Sequence  # noqa: F401

    from macgpu_doctor.install.catalog import Package  # noqa: F401
    from macgpu_doctor.install.curl import Outcome, Source  # noqa: F401

_AT_ONCE = 3
_PAUSE_SECONDS = 0.5
_ATTEMPTS = 4  # In a row that get no further.


def _reuse(package, path, caches):
    # type: (Package, str, Sequence[str]) -> None
    """Take the file from a client's package cache, if it is there and is the right one."""
    for cached in (cache + "/" + package.filename for cache in caches):
        if disk.size(cached) == package.size and disk.sha256(cached) == package.record["sha256"]:
            try:
                os.link(native(cached), native(path))
                return
            except EnvironmentError:  # Another disk, or another user's file.
                continue


class _Batch(object):
    def __init__(self, source, packages, folder, progress):
        # type: (Source, Sequence[Package], str, Callable[[int, int], None]) -> None
        self._source, self._folder, self._progress = source, folder, progress
        self._total = sum(package.size for package in packages)
        self.pending = sorted(packages, key=lambda package: -package.size)
        self._fresh = set()  # type: set[str]

    def path(self, package):
        # type: (Package) -> str
        return self._folder + "/" + package.path

    def _missing(self, package):
        # type: (Package) -> int
        return max(package.size - disk.size(self.path(package)), 0)

    def done(self):
        # type: () -> int
        return self._total - sum(map(self._missing, self.pending))

    def check(self):
        # type: () -> None
        """A wrong file that was pieced together from several runs gets one more try from its start."""
        for package in [each for each in self.pending if not self._missing(each)]:
            if disk.sha256(self.path(package)) == package.record["sha256"]:
                self.pending.remove(package)
                continue
            disk.remove(self.path(package))
            if package.path in self._fresh:
                raise self._damaged(package)

    def _damaged(self, package):
        # type: (Package) -> MacgpuError
        return MacgpuError(
            "{} from {} does not have the SHA-256 that the channel lists, so nothing changed.".format(
                package.path, self._source.name
            ),
            "If this is a copy, make the copy again. Or ask the channel's owner to run `macgpu verify`.",
        )

    def attempt(self):
        # type: () -> MacgpuError | None
        """Run curl once over all that is pending. Returns why it failed, if trying again might help."""
        self._fresh.update(each.path for each in self.pending if not disk.size(self.path(each)))
        shares = [share for share in (self.pending[n::_AT_ONCE] for n in range(_AT_ONCE)) if share]
        transfers = []
        try:
            for share in shares:
                options = [("fail-early", ""), ("continue-at", "-")]
                for package in share:
                    options += [
                        ("url", self._source.url + "/" + package.path),
                        ("output", self.path(package)),
                    ]
                transfers.append(self._source.start(options))
            while any(transfer.child.poll() is None for transfer in transfers):
                self._progress(self.done(), self._total)
                time.sleep(0.05)
        finally:
            for transfer in transfers:
                if transfer.child.poll() is None:
                    transfer.child.kill()
            outcomes = [transfer.outcome() for transfer in transfers]
        failures = [self._failure(share, outcome) for share, outcome in zip(shares, outcomes)]
        return next((failure for failure in failures if failure), None)

    def _failure(self, share, outcome):
        # type: (Sequence[Package], Outcome) -> MacgpuError | None
        package = next((each for each in share if self._missing(each)), None)
        if not package:
            return None
        if not outcome.code or outcome.code in CANNOT_RESUME or outcome.status == 416:
            disk.remove(self.path(package))  # The server's file is too short, or it only sends whole files.
            return self._source.failure(outcome, package.path) if outcome.code else self._damaged(package)
        if not outcome.may_pass:
            raise self._source.failure(outcome, package.path)
        return self._source.failure(outcome, package.path)


def download(source, packages, folder, caches, progress):
    # type: (Source, Sequence[Package], str, Sequence[str], Callable[[int, int], None]) -> None
    """`progress` gets the bytes that are there, and the total."""
    batch = _Batch(source, packages, folder, progress)
    for package in packages:
        disk.make_folder(os.path.dirname(batch.path(package)))
        if not disk.exists(batch.path(package)):
            _reuse(package, batch.path(package), caches)
    batch.check()
    furthest, failures = batch.done(), 0
    while batch.pending:
        failure = batch.attempt()
        batch.check()
        failures = 0 if batch.done() > furthest else failures + 1
        furthest = max(furthest, batch.done())
        if failure and failures >= _ATTEMPTS:
            raise MacgpuError(failure.message, failure.fix + "\nThe next run goes on where this one stopped.")
        time.sleep(_PAUSE_SECONDS * failures**2 if failure else 0)
    progress(batch.done(), batch.done())
