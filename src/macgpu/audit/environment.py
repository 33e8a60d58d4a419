"""The files that are installed together: those under audit, and those that they may load."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from macgpu.audit.contents import Contents, read_binary
from macgpu.audit.tree import ROOT
from macgpu.formats.macho import MachO


@dataclass(frozen=True, eq=False)
class Image:
    """A binary at its place. `path` is its name in `owner`. A neighbour on disk has no owner."""

    owner: Contents | None
    path: str
    place: str
    macho: MachO


class Environment:
    """`dependencies` are archives, and so are all of `audited` if there are several."""

    def __init__(self, audited: Sequence[Contents], dependencies: Sequence[Contents] = ()) -> None:
        first = audited[0]
        self.audited, self.dependencies = audited, dependencies
        self.prefix = first.prefix
        self.tree = first.tree.merged([other.tree for other in (*audited[1:], *dependencies)], self.prefix)
        self.images = {contents: self._place(contents) for contents in (*dependencies, *audited)}
        self._at: dict[str, Image | None] = {
            image.place: image for images in self.images.values() for image in images
        }
        self._not_loadable = {
            contents.place(path)
            for contents in audited
            for path in (*contents.false_libraries, *contents.linux_libraries)
        }

    def _place(self, contents: Contents) -> list[Image]:
        return [
            Image(contents, path, self.prefix + contents.place(path).removeprefix(contents.prefix), binary)
            for path, binary in contents.binaries.items()
        ]

    def is_library(self, place: str) -> bool:
        """Whether dyld's search would end here. A damaged file is a finding of its own."""
        return self.tree.holds(place) and place not in self._not_loadable

    def image(self, place: str) -> Image | None:
        """None unless a sound binary is there. One that lies beside an audited folder or file is read now."""
        if place not in self._at:
            file = self.disk_file(place)
            binary = read_binary(file) if file else None
            self._at[place] = Image(None, str(file), place, binary) if binary else None
        return self._at[place]

    def disk_file(self, place: str) -> Path | None:
        file = Path(place.removeprefix(ROOT))
        return file if self.audited[0].disk_folder and self.tree.holds(place) and file.is_file() else None
