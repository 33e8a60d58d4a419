"""The folder of kept sources: files/SHA256/NAME, git/COMMIT.git, and partial/ for what is on its way."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from macgpu.building.kept_sources import file_path
from macgpu.checksums import file_digest, has_digest
from macgpu.mutex import mutex


class Store:
    """Threads may share it. One that is `read_only` takes no new source."""

    def __init__(self, folder: Path, *, read_only: bool) -> None:
        self.folder, self.read_only = folder, read_only
        self._mutex = threading.Lock()
        self._file_mutexes: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._loose: dict[Path, str] | None = None

    @contextmanager
    def writing(self, notify: Callable[[str], None]) -> Iterator[None]:
        """Be its one writer, and first clear what a killed one left that cannot be taken up again."""
        partial = self.folder / "partial"
        waiting = f"Waiting for another `macgpu sources` in {self.folder}."
        with mutex(partial / "lock", lambda: notify(waiting)):
            for left in [*self.folder.glob("git/.partial-*"), *partial.glob("wheel-*")]:
                shutil.rmtree(left, ignore_errors=True)
            yield

    def mutex_for(self, sha256: str) -> threading.Lock:
        with self._mutex:
            return self._file_mutexes[sha256]

    def partial(self, name: str) -> Path:
        return self.folder / "partial" / name

    def kept(self, sha256: str, name: str | None = None) -> Path | None:
        """The kept file with this hash: of that name, or else of any."""
        paths = sorted((self.folder / "files" / sha256).glob("*"))
        return next((path for path in paths if name in (None, path.name) and has_digest(path, sha256)), None)

    def loose(self) -> dict[Path, str]:
        """The hash of each file that the user has put at the top of the folder."""
        with self._mutex:
            if self._loose is None:
                self._loose = {path: file_digest(path) for path in self.folder.glob("*") if path.is_file()}
            return self._loose

    def found(self, sha256: str) -> Path | None:
        """A file with this hash under any name, which may be copied to its place."""
        return self.kept(sha256) or next((path for path, own in self.loose().items() if own == sha256), None)

    def copy_in(self, source: Path, sha256: str, name: str) -> Path:
        return self.move_in(shutil.copyfile(source, self.partial(sha256)), sha256, name)

    def move_in(self, source: Path, sha256: str, name: str) -> Path:
        target = self.folder / file_path(sha256, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        return source.replace(target)

    def relative(self, path: Path | None) -> str:
        return path.relative_to(self.folder).as_posix() if path else ""
