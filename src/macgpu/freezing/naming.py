"""The name of a file's lock and of its environment, and whether an existing lock is that file's."""

import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from macgpu.channel.storage.locks import Lock
from macgpu.checksums import digest
from macgpu.errors import MacgpuError
from macgpu.formats.environment_files import EnvironmentFile

LONGEST_NAME = 100

_USUAL_STEM = "environment"
# conda refuses the first two, and `conda env export` writes the third for an environment with no name.
_NO_NAMES = ("base", "root", "null", "")
_SUFFIX = re.compile(r"(?i)\.(?:ya?ml|txt)$")


def source_of(path: Path) -> str:
    """Tells one file from another in a published lock, without showing where it is."""
    return digest(os.fsencode(path.resolve()))[:16]


def stem_of(path: Path) -> str:
    if re.search(r"(?i)\.lock\.ya?ml$|\.explicit\.txt$", path.name) and (
        _is_lock(path) or not path.is_file()
    ):
        raise MacgpuError(f"{path} is named as a lock is.", "Give the environment file that it came from.")
    return _plain(_SUFFIX.sub("", path.name))


def own_environment_name(file: EnvironmentFile) -> str:
    """The file's `name:` in a form that conda takes. Empty if it has none that is of use."""
    if file.name.lower() in _NO_NAMES or re.search(r"[/\\]", file.name):
        return ""
    kept = (
        each if each in "_.+-" or unicodedata.category(each)[0] in "LMN" else " "
        for each in unicodedata.normalize("NFC", file.name)
    )
    return "-".join("".join(kept).split()).strip(".+-")[:LONGEST_NAME]


@dataclass(frozen=True)
class Identity:
    """What says which environment a file describes. `chosen` is the name that the user gave its lock."""

    path: Path
    file: EnvironmentFile
    chosen: str = ""

    def lock_name(self, locks: Mapping[str, Lock]) -> str:
        if self.chosen:
            return _checked(self.chosen, self.chosen == _plain(self.chosen), f"`{self.chosen}`")
        name = stem = stem_of(self.path)
        if stem.lower() == _USUAL_STEM:
            name = _plain(own_environment_name(self.file)) or _plain(self.path.resolve().parent.name) or stem
        earlier = [each for each, lock in sorted(locks.items()) if self._made(each, lock, stem)]
        if earlier and name.lower() not in map(str.lower, earlier):
            return earlier[0]
        return _checked(name, True, f"after {self.path}")

    def owns(self, name: str, lock: Lock, asks_the_same: bool) -> bool:
        """Whether freezing the file as `name` would update its own lock, and not replace another's."""
        source, own_name = lock.request.get("source"), own_environment_name(self.file)
        if source == source_of(self.path):
            return True
        if not self._is_named(lock, name):
            return asks_the_same and not source
        # Many projects have an environment.yml or a nameless file. Any other match is no accident.
        is_distinct = bool(own_name) and stem_of(self.path).lower() != _USUAL_STEM
        return asks_the_same or is_distinct or bool(self.chosen) or not source

    def _made(self, name: str, lock: Lock, stem: str) -> bool:
        """Whether this file was frozen as `name` before."""
        if source := lock.request.get("source"):
            return source == source_of(self.path) and self._is_named(lock, name)
        is_told = own_environment_name(self.file) or set(lock.specs) == set(self.file.specs)
        return name.lower() == stem.lower() and self._is_named(lock, name) and bool(is_told)

    def _is_named(self, lock: Lock, name: str) -> bool:
        """Locks of channel format 2 have the name without its accented letters."""
        own_name = own_environment_name(self.file)
        shortened = _ascii(self.file.name) if own_name and not lock.request else ""
        return lock.environment in (own_name or name, shortened)


def _is_lock(path: Path) -> bool:
    return not path.name.lower().endswith(".txt") or (path.parent.parent / "macgpu-channel.json").exists()


def _plain(name: str) -> str:
    """A lock's files must have names that every server and disk takes, so Noë becomes Noe."""
    letters = (each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return _ascii("".join(letters))


def _ascii(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.+-]+", "-", name).strip(".+-")


def _checked(name: str, is_plain: bool, shown: str) -> str:
    if not (is_plain and 0 < len(name) <= LONGEST_NAME) or name.lower().endswith(".lock"):
        raise MacgpuError(
            f"A lock cannot be named {shown}.",
            f"Give --name a name of 1 to {LONGEST_NAME} ASCII letters, digits and _ . + - "
            "that does not end in `.lock`.",
        )
    return name
