"""Change several files of a channel so that no crash and no full disk leaves half a change behind.

Every new file is first written in full to the staging folder. Then a journal of the renames and deletions
that remain is put beside them: from that moment the change counts as made, and needs no more room for data.
Whoever next holds the mutex finishes the journal if there is one, and throws the staging folder away.
"""

import errno
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from macgpu.channel import layout
from macgpu.channel.storage.modes import make_folder, share
from macgpu.errors import MacgpuError
from macgpu.mutex import mutex

Notify = Callable[[str], None]

JOURNAL = f"{layout.STAGING}/journal.json"
JOURNAL_VERSION = 2


def quiet(message: str) -> None:
    pass


@contextmanager
def channel_mutex(root: Path, notify: Notify = quiet, *, shared: bool = False) -> Iterator[None]:
    """Be the channel's one writer. With `shared`, only keep writers out, and create nothing."""
    path = root / layout.MUTEX
    if not shared:
        make_folder(root, root / layout.PRIVATE)
    elif not os.access(path, os.R_OK):
        yield
        return
    is_new = not path.exists()
    with mutex(path, lambda: notify(f"Waiting for another macgpu that is using {root}."), shared=shared):
        if is_new:
            share(root, path)
        yield


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def flush(path: Path) -> None:
    """Make a file's bytes, or a folder's names, last through a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # Some network file systems cannot flush a folder.
            raise
    finally:
        os.close(descriptor)


class Transaction:
    """Files to be put in place, in the order in which they are added. Needs the mutex."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._staging = root / layout.STAGING
        self._moves: list[tuple[str, str]] = []
        self._deletions: list[str] = []
        self.is_committed = False

    def scratch_path(self, name: str) -> Path:
        """Where to write a file that `move` may later take."""
        make_folder(self._root, self._staging)
        return self._staging / name

    def move(self, staged: Path, target: str) -> None:
        _require_public(target)
        share(self._root, staged)
        flush(staged)
        self._moves.append((staged.name, target))

    def write(self, target: str, data: bytes) -> None:
        staged = self.scratch_path(f"{len(self._moves)}.new")
        staged.write_bytes(data)
        self.move(staged, target)

    def write_first(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Write `files`, to be put in place before all that has been added so far."""
        count = len(self._moves)
        for target, data in files:
            self.write(target, data)
        self._moves = self._moves[count:] + self._moves[:count]

    def staged(self, target: str) -> bytes | None:
        """The bytes that this change will put at `target`, if it puts any there."""
        names = [name for name, moved in self._moves if moved == target]
        return (self._staging / names[-1]).read_bytes() if names else None

    def delete(self, target: str) -> None:
        """Deletions come after all the moves, when no index names the file any more."""
        _require_public(target)
        self._deletions.append(target)

    def commit(self) -> None:
        if not (self._moves or self._deletions):
            return
        draft = self.scratch_path("journal.new")
        for target in (*(target for _, target in self._moves), *self._deletions):
            self._prepare(self._root / target)
        journal = {"version": JOURNAL_VERSION, "moves": self._moves, "deletions": self._deletions}
        draft.write_text(json.dumps(journal))
        share(self._root, draft)
        flush(draft)
        draft.replace(self._root / JOURNAL)
        self.is_committed = True
        flush(self._staging)
        finish_or_drop(self._root)

    def write_now(self, target: str, data: bytes) -> None:
        """Replace one file at once, with no journal. This needs room for that file alone."""
        self.write(target, data)
        _apply(self._root, [self._moves.pop()], [])

    def _prepare(self, target: Path) -> None:
        """Meet now, while the change can still be dropped, whatever would make a rename fail."""
        folder = target.parent
        make_folder(self._root, folder)
        if target.is_dir():
            raise MacgpuError(
                f"{target} is a folder, where the channel needs a file.",
                "Move the folder out of the channel.",
            )
        if not os.access(folder, os.W_OK | os.X_OK):
            raise MacgpuError(f"You may not write to {folder}.", "Check its owner and its permissions.")
        if folder.stat().st_dev != self._staging.stat().st_dev:
            raise MacgpuError(
                f"{folder} is on another disk than the rest of the channel.",
                "Keep the whole channel on one disk, because files enter the channel by being renamed.",
            )


def _require_public(target: str) -> None:
    if not layout.is_public(target):  # No one would follow a journal that named it.
        raise ValueError(f"{target} is not a path of a channel")


def is_unfinished(root: Path) -> bool:
    """Whether a change has been made whose files are not all in place yet."""
    return os.path.exists(root / JOURNAL)


def finish_or_drop(root: Path) -> None:
    """Finish the change that has a journal, and drop one that has none. Needs the mutex."""
    staging = root / layout.STAGING
    if is_unfinished(root):
        _apply(root, *_read_journal(root / JOURNAL))
        (root / JOURNAL).unlink()
    if staging.exists():
        shutil.rmtree(staging)


def _read_journal(path: Path) -> tuple[list[tuple[str, str]], list[str]]:
    try:
        document = json.loads(path.read_bytes())
        if document["version"] > JOURNAL_VERSION:
            raise MacgpuError(f"A newer macgpu left a change unfinished in {path.parent}.", "Upgrade macgpu.")
        moves = [(source, target) for source, target in document["moves"]]
        deletions = document.get("deletions", [])
        targets = [*(target for _, target in moves), *deletions]
        if all("/" not in source for source, _ in moves) and all(map(layout.is_public, targets)):
            return moves, deletions
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise MacgpuError(
        f"The journal of an interrupted change, {path}, is damaged.",
        f"Delete {path.parent}, then run `macgpu verify --repair`.",
    )


def _apply(root: Path, moves: list[tuple[str, str]], deletions: list[str]) -> None:
    for position, (source, target) in enumerate(moves):
        staged, folder = root / layout.STAGING / source, (root / target).parent
        if staged.exists():
            make_folder(root, folder)
            staged.replace(root / target)
        # No index may reach the disk before the packages that it names. One flush serves a run of packages.
        following = moves[position + 1][1] if position + 1 < len(moves) else ""
        if not (layout.is_package(following) and (root / following).parent == folder):
            flush(folder)
    for target in deletions:
        (root / target).unlink(missing_ok=True)
    for folder in {(root / target).parent for target in deletions}:
        flush(folder)
