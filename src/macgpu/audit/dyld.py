"""Load each binary as the dyld of macOS 10.13 would, with no DYLD_* variable, and note what it finds.

The rules are those of loadPhase1, loadPhase3 and loadPhase5check in dyld.cpp, getRPaths in
ImageLoaderMachO.cpp and recursiveLoadLibraries in ImageLoader.cpp.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import basename, dirname
from typing import Literal, NamedTuple

from macgpu.audit import system
from macgpu.audit.environment import Environment, Image
from macgpu.audit.nvidia import TOOLKIT_VERSIONS, parse_library
from macgpu.audit.python_packages import imported_first, package_folder
from macgpu.formats.macho import Dylib
from macgpu_doctor.core.cuda_toolkit import library_folders

_UNDER_PYTHON = re.compile(r"(.*)/lib/python[^/]*/")
_IN_APPLICATION = re.compile(r".*\.app/Contents/")

Source = Literal["file", "macOS", "NVIDIA"]


class Resolution(NamedTuple):
    """Where a library was sought, in order and with links followed, and whose it is. None if it was missed.

    Only a file has an `image`, and only if it is a sound binary.
    """

    places: tuple[str, ...]
    source: Source | None
    image: Image | None = None


class Link(NamedTuple):
    """One binary's search for the library at `position` among its dependencies."""

    user: Image
    position: int
    target: Resolution

    @property
    def library(self) -> Dylib:
        return self.user.macho.dependencies[self.position]

    @property
    def imports(self) -> list[bytes]:
        return self.user.macho.imports(self.position)


class _Opened(NamedTuple):
    image: Image
    opened_as: str
    executable: str
    inherited_rpaths: tuple[str, ...]


@dataclass
class _Load:
    """Everything that loading one binary brings in."""

    images: set[Image]
    by_install_name: dict[str, Resolution] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)


def is_useless(path: str) -> bool:
    """dyld knows nothing of $ORIGIN, and takes a relative path from wherever the user happens to be."""
    return path.partition("/")[0] not in ("@loader_path", "@executable_path") and not path.startswith("/")


def _expand(path: str, loader: str, executable: str) -> str:
    first, _, rest = path.partition("/")
    beside = {"@loader_path": loader, "@executable_path": executable}.get(first)
    return f"{dirname(beside)}/{rest}" if beside else path


def _rpaths(image: Image, executable: str) -> list[str]:
    return [_expand(rpath, image.place, executable) for rpath in image.macho.rpaths if not is_useless(rpath)]


class Loader:
    """`supplier` says who, outside the environment, meets the search for a name in some places."""

    def __init__(
        self, environment: Environment, supplier: Callable[[str, Sequence[str]], Source | None]
    ) -> None:
        self._environment = environment
        self._supplier = supplier
        self._preloaded_by_package: dict[str, dict[str, Resolution]] = {}

    def load_all(self) -> list[Link]:
        """Load each binary that no other one loads. The rest are met on the way, with inherited rpaths."""
        environment = self._environment
        audited = [image for contents in environment.audited for image in environment.images[contents]]
        named = {basename(library.name) for image in audited for library in image.macho.dependencies}
        loads: dict[Image, list[Link]] = {}
        met: set[Image] = set()
        distinct: dict[Link, Link] = {}  # Most links recur in many loads, and are kept once.
        for root in sorted(audited, key=lambda image: basename(image.path) in named):
            if root not in met:
                load = self._load(root)
                for image in load.images:
                    loads.pop(image, None)
                loads[root] = [distinct.setdefault(link, link) for link in load.links]
                met |= load.images
        return list(dict.fromkeys(link for links in loads.values() for link in links))

    def _load(self, root: Image) -> _Load:
        load = _Load({root})
        if root.macho.install_name:
            load.by_install_name[root.macho.install_name] = Resolution((root.place,), "file", root)
        pending = [_Opened(root, root.place, *self._host(root))]
        while pending:
            # dyld opens all of a file's libraries before it turns to theirs.
            pending += reversed(list(self._open_libraries(root, load, pending.pop())))
        return load

    def _host(self, root: Image) -> tuple[str, tuple[str, ...]]:
        """The program in which a binary is loaded, and the rpaths that it gets from there."""
        environment = self._environment
        if root.macho.kind == "executable":
            return root.place, ()
        under_python = _UNDER_PYTHON.match(root.place)
        application = _IN_APPLICATION.match(root.place)
        if application and (not under_python or under_python.end() < application.end()):
            return self._application_host(f"{application[0]}MacOS")
        if under_python:
            python = environment.image(environment.tree.resolve(f"{under_python[1]}/bin/python") or "")
            if python and python.owner in environment.audited:
                return python.place, tuple(_rpaths(python, python.place))
            return f"{under_python[1]}/bin/python", (f"{under_python[1]}/lib",)
        program = f"{environment.prefix}/bin/program"
        if library := parse_library(root.path):
            # NVIDIA's files are packed unchanged, and rely on the rpaths of the framework that loads them.
            folders = (
                folder
                for toolkit in TOOLKIT_VERSIONS
                for folder in (*library.folders(toolkit), *library_folders(toolkit))
            )
            return program, (f"{environment.prefix}/lib", *folders)
        return program, ()

    def _application_host(self, folder: str) -> tuple[str, tuple[str, ...]]:
        """Any program of an application may be the one that loads its plug-ins."""
        images = (
            self._environment.image(f"{folder}/{name}")
            for name in sorted(self._environment.tree.list_folder(folder))
        )
        rpaths = (rpath for image in images if image for rpath in _rpaths(image, image.place))
        return f"{folder}/program", tuple(rpaths)

    def _open_libraries(self, root: Image, load: _Load, opened: _Opened) -> Iterator[_Opened]:
        rpaths = tuple(dict.fromkeys([*_rpaths(opened.image, opened.executable), *opened.inherited_rpaths]))
        for position, library in enumerate(opened.image.macho.dependencies):
            by_rpath = library.name.startswith("@rpath/")
            if by_rpath and library.name in load.by_install_name:  # dyld reuses the loaded image.
                load.links.append(Link(opened.image, position, load.by_install_name[library.name]))
                continue
            tries = self._tries(opened, library.name, rpaths)
            target = self._search(library.name, tuple(tries))
            if by_rpath and not target.source:
                target = self._preloaded(root).get(library.name, target)
            load.links.append(Link(opened.image, position, target))
            if not (image := target.image):
                if target.source:
                    load.by_install_name[library.name] = target
            elif image not in load.images:
                load.images.add(image)
                load.by_install_name.setdefault(image.macho.install_name or "", target)
                if image.place in tries:
                    yield _Opened(image, tries[image.place], opened.executable, rpaths)

    def _tries(self, opened: _Opened, name: str, rpaths: tuple[str, ...]) -> dict[str, str]:
        """The paths that dyld opens in turn, by the place to which each leads."""
        if name.startswith("@rpath/"):
            paths = [rpath + name.removeprefix("@rpath") for rpath in rpaths]
        else:
            # In a library's name, @loader_path is tried beside the link first. In an rpath it is not.
            loaders = () if is_useless(name) else (opened.opened_as, opened.image.place)
            paths = [_expand(name, loader, opened.executable) for loader in loaders]
        tries: dict[str, str] = {}
        for path in paths:
            if place := self._environment.tree.resolve(path):
                tries.setdefault(place, path)
        return tries

    def _search(self, name: str, places: tuple[str, ...]) -> Resolution:
        for place in places:
            if self._environment.is_library(place):
                return Resolution((place,), "file", self._environment.image(place))
            if system.has_library(place):
                return Resolution((place,), "macOS")
        return Resolution(places, self._supplier(name, places))

    def _preloaded(self, root: Image) -> dict[str, Resolution]:
        """The libraries that Python has loaded by the time that it loads `root`, by their install names."""
        folder = None if root.macho.kind == "executable" else package_folder(self._environment, root.place)
        if not folder:
            return {}
        if folder not in self._preloaded_by_package:
            # It is entered while still empty, since packages may import each other.
            loaded = self._preloaded_by_package[folder] = {}
            for extension in imported_first(self._environment, root, folder):
                loaded.update(self._load(extension).by_install_name)
        return self._preloaded_by_package[folder]
