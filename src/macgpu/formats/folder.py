"""Read the files of a folder as if they were the members of an archive."""

import os
from pathlib import Path

from macgpu.errors import MacgpuError
from macgpu.formats.members import Cursor, Member, Visitor


def read_folder(folder: Path, visit: Visitor) -> None:
    """Show each plain file to `visit`. Links are not followed, and pipes and devices are not opened."""
    pending = [""]
    while pending:
        parent = pending.pop()
        with os.scandir(folder / parent) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{parent}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                read_file(entry.path, parent + entry.name, visit)


def read_file(path: str | Path, name: str, visit: Visitor) -> None:
    with open(path, "rb") as file:
        try:
            visit(Member(name, "file", Cursor(file.read, os.fstat(file.fileno()).st_size, file.seek)))
        except EOFError:
            raise MacgpuError(f"{path} shrank while it was read.", "Run the command again.") from None
