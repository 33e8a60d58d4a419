"""The files under audit as a Mac would see them: links followed, and letter case ignored.

A path that starts with ROOT is among those files. One that starts with a slash is elsewhere on the Mac,
and is never looked up on this machine.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

ROOT = "<root>"

_MAX_LINKS = 32  # MAXSYMLINKS of macOS.


class Node(NamedTuple):
    kind: Literal["file", "folder", "link"]
    target: str = ""


FILE = Node("file")
FOLDER = Node("folder")


class Tree:
    """`prefixes` maps absolute paths, such as that of the environment, to their places in the tree."""

    def __init__(self, list_folder: Callable[[str], Mapping[str, Node]], prefixes: Mapping[str, str]) -> None:
        self.list_folder = cache(list_folder)
        self._prefixes = sorted(prefixes.items(), reverse=True)  # A longer one before its own start.
        self._spellings = cache(lambda folder: {name.casefold(): name for name in self.list_folder(folder)})
        self.resolve = cache(self._resolve)

    @classmethod
    def of_archive(cls, nodes: Mapping[str, Node], prefixes: Mapping[str, str]) -> "Tree":
        """An environment that holds just these files and links."""
        folders: dict[str, dict[str, Node]] = defaultdict(dict)
        for path, node in nodes.items():
            folder, _, name = f"{ROOT}/{path}".rpartition("/")
            while folder and name not in folders[folder]:
                folders[folder][name] = node
                (folder, _, name), node = folder.rpartition("/"), FOLDER
        folders[ROOT] = {"bin": FOLDER, "lib": FOLDER} | folders[ROOT]
        return cls(lambda folder: folders.get(folder, {}), prefixes)

    @classmethod
    def of_disk(cls, prefixes: Mapping[str, str]) -> "Tree":
        """This machine's files, with ROOT as their top folder, listed as they are asked for."""
        return cls(_list_disk, prefixes)

    def merged(self, archives: Sequence["Tree"], prefix: str) -> "Tree":
        """This tree, with those of some archives installed at the place `prefix`."""

        def list_folder(folder: str) -> dict[str, Node]:
            nodes: dict[str, Node] = {}
            for archive in archives if f"{folder}/".startswith(f"{prefix}/") else ():
                nodes |= archive.list_folder(ROOT + folder.removeprefix(prefix))
            return nodes | dict(self.list_folder(folder))

        prefixes = {path: prefix for archive in archives for path, _ in archive._prefixes}
        return Tree(list_folder, prefixes | dict(self._prefixes)) if archives else self

    def files(self, folder: str) -> Iterator[str]:
        """The paths from a folder to the files beneath it. Links are not followed."""
        pending = [""]
        while pending:
            parent = pending.pop()
            for name, node in sorted(self.list_folder(f"{folder}/{parent}".rstrip("/")).items()):
                if node == FOLDER:
                    pending.append(f"{parent}{name}/")
                elif node == FILE:
                    yield parent + name

    def adopt(self, path: str) -> str:
        """Move an absolute path into the tree, if it starts with one of the prefixes."""
        for prefix, place in self._prefixes:
            if path == prefix or path.startswith(f"{prefix}/"):
                return place + path[len(prefix) :]
        return path

    def holds(self, resolved: str) -> bool:
        return self._node(resolved) == FILE

    def is_folder(self, resolved: str) -> bool:
        return resolved == ROOT or self._node(resolved) == FOLDER

    def _node(self, resolved: str) -> Node | None:
        folder, _, name = resolved.rpartition("/")
        return self.list_folder(folder).get(name) if folder.startswith(ROOT) else None

    def _resolve(self, path: str) -> str | None:
        """Where a path leads, whether or not a file is there. None if it leads nowhere."""
        here, pending = self._start(path)
        links = 0
        while pending:
            name = pending.pop()
            if name == "..":
                if here == ROOT or (here.startswith(ROOT) and not self.is_folder(here)):
                    return None
                here = here.rpartition("/")[0]
            elif name not in ("", "."):
                if here.startswith(ROOT) and name not in self.list_folder(here):
                    name = self._spellings(here).get(name.casefold(), name)
                node = self._node(f"{here}/{name}")
                if node is None or node.kind != "link":
                    here = f"{here}/{name}"
                elif (links := links + 1) > _MAX_LINKS:
                    return None
                else:
                    here, more = self._start(os.path.join(here, node.target))
                    pending += more
        return here

    def _start(self, path: str) -> tuple[str, list[str]]:
        top, *names = self.adopt(path).split("/")
        return top, names[::-1]


def _list_disk(folder: str) -> dict[str, Node]:
    try:
        with os.scandir(folder.removeprefix(ROOT) or "/") as entries:
            return {entry.name: _disk_node(entry) for entry in entries}
    except OSError:
        return {}


def _disk_node(entry: os.DirEntry[str]) -> Node:
    if entry.is_symlink():
        return Node("link", os.readlink(entry.path))
    return FOLDER if entry.is_dir() else FILE
