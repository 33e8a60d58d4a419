"""A user's own settings file, edited in place: its link, line ends, owner and mode survive."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path

from macgpu.errors import MacgpuError

LARGEST = 1024 * 1024


@dataclass(frozen=True)
class UserFile:
    """`data` is what the file holds (nothing if it is missing); `text` is the same without a BOM."""

    path: Path
    data: bytes
    text: str

    @classmethod
    def read(cls, path: Path) -> "UserFile":
        if not path.exists():
            return cls(path, b"", "")
        if not path.is_file() or path.stat().st_size > LARGEST:
            raise MacgpuError(
                f"{path} is not a plain file of at most 1 MiB.", "Check that path, and $CONDARC and $NETRC."
            )
        data = path.read_bytes()
        try:
            return cls(path, data, data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise MacgpuError(
                f"{path}, line {line}, is not UTF-8 text. Nothing was changed.",
                "Save it as UTF-8, then run the command again.",
            ) from None

    def encode(self, text: str, *, keep_bom: bool) -> bytes:
        return text.encode("utf-8-sig" if keep_bom and self.data.startswith(codecs.BOM_UTF8) else "utf-8")


def newline_of(text: str) -> str:
    """The line end that `text` uses."""
    return "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"


def line_start(text: str, position: int) -> int:
    return max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1


def check_writable(path: Path) -> None:
    """Refuse before anything is changed, so that two files are edited together or not at all."""
    target = Path(os.path.realpath(path))
    folder = next(parent for parent in target.parents if parent.exists())
    if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise MacgpuError(f"{path} cannot be written.", "Check its owner and permissions, and its folder's.")
