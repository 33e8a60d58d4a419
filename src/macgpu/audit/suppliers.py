"""Who supplies a library that is not among the audited files: macOS, a dependency, or NVIDIA's installers."""

from posixpath import basename, dirname

from macgpu.audit import system
from macgpu.audit.contents import Contents
from macgpu.audit.cuda import pinned_toolkits
from macgpu.audit.dependencies import Dependencies
from macgpu.audit.dyld import Search
from macgpu.audit.nvidia import is_driver, parse_library
from macgpu.audit.third_party import could_supply
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE

# Other channels' packages of NVIDIA's libraries.
_NVIDIA_PACKAGES = ("cudatoolkit", "cudnn")


class Suppliers:
    def __init__(self, contents: Contents, dependencies: Dependencies) -> None:
        self._contents = contents
        self._dependencies = dependencies

    def supply(self, search: Search) -> bool:
        """Whether the search is known to succeed. The cheap answers come first."""
        if any(system.has_library(place) or is_driver(place) for place in search.places):
            return True
        name = search.library.name
        if system.has_library(system.fallback_path(name)) and not system.builder_folder(name):
            return True
        return any(map(self._is_installed_by_nvidia, search.places)) or any(
            place.casefold() in self._dependencies.places for place in self._shared_places(search)
        )

    def might_supply(self, search: Search) -> list[str]:
        """What we cannot see, and could hold the library where it is sought."""
        file_name = basename(search.library.name)
        unseen = self._dependencies.unseen if self._shared_places(search) else []
        if not (library := parse_library(file_name)):
            ours = (TOOLKIT_PACKAGE, CUDNN_PACKAGE)
            return [name for name in unseen if name not in ours and could_supply(name, file_name)]
        candidates = [name for name in unseen if name in _NVIDIA_PACKAGES]
        # Only a conda package has a way to declare that it needs CUDA.
        is_undeclared = not self._contents.package and not self._dependencies.pins(library.package)
        if is_undeclared and any(
            self._is_nvidias_place(place, library.toolkits()) for place in search.places
        ):
            candidates.append("the Mac's own cuDNN" if library.name == "cudnn" else "the Mac's CUDA toolkit")
        return candidates

    def holder(self, file_name: str) -> str | None:
        """The place of a file of that name in a dependency."""
        places = self._dependencies.places.values()
        return next((place for place in places if basename(place) == file_name), None)

    def _shared_places(self, search: Search) -> list[str]:
        """The places that another package could fill: in the environment, but not in our Python folders."""
        return [
            place
            for place in search.places
            if place.startswith(f"{self._contents.prefix}/") and not self._is_in_own_python_folder(place)
        ]

    def _is_in_own_python_folder(self, place: str) -> bool:
        before, site_packages, after = place.partition("/site-packages/")
        return "/" in after and self._contents.tree.is_folder(
            before + site_packages + after.partition("/")[0]
        )

    def _is_installed_by_nvidia(self, place: str) -> bool:
        library = parse_library(place)
        if not library or not self._dependencies.pins(library.package):
            return False
        if library.package == CUDNN_PACKAGE:
            files = self._dependencies.files_of(CUDNN_PACKAGE)
            if any(map(parse_library, files or ())):
                return False  # This build holds the library itself, so one on the Mac is not promised.
            if files is None and self._contents.package and dirname(place) == f"{self._contents.prefix}/lib":
                return True  # It is not in the channel, and either build of it may be installed.
        toolkits = [
            toolkit for toolkit in pinned_toolkits(self._dependencies) if toolkit in library.toolkits()
        ]
        return self._is_nvidias_place(place, toolkits)

    @staticmethod
    def _is_nvidias_place(place: str, toolkits: list[str]) -> bool:
        library = parse_library(place)
        return bool(library and any(dirname(place) in library.folders(toolkit) for toolkit in toolkits))
