"""Who supplies a library that we have not read: macOS, NVIDIA's installers, or perhaps a dependency."""

import re
from collections.abc import Sequence
from functools import cache
from posixpath import basename, dirname

from macgpu.audit import system
from macgpu.audit.contents import Contents
from macgpu.audit.cuda import pinned_toolkits
from macgpu.audit.dependencies import Dependencies
from macgpu.audit.dyld import Link, Source
from macgpu.audit.nvidia import is_driver, parse_library
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE

# Other channels' packages of NVIDIA's libraries.
_NVIDIA_PACKAGES = ("cudatoolkit", "cudnn")

_COMPILER_RUNTIMES = r"c\+\+|gfortran|quadmath|gcc_s|i?omp|gomp"
_NUMERICS = rf"(?:c|open)?blas|lapack|mkl|{_COMPILER_RUNTIMES}"
_PYTHON = r"python|bz2|crypto|ssl|edit|expat|ffi|lzma|ncurses|tinfo|readline|sqlite|tcl|tk|z\.|c\+\+"

# What a dependency could bring, when it is not in the channel and so cannot be read.
# Without this table every package that needs NumPy would have an excuse for any missing library.
# Each pattern matches what follows "lib" in the names that a package and its own dependencies install.
_BRINGS = {
    "python": _PYTHON,
    "numpy": _NUMERICS,
    "mkl": rf"mkl|tbb|{_COMPILER_RUNTIMES}",
    "libcxx": r"c\+\+",
    "cffi": r"ffi",
    "pyyaml": r"yaml",
    "protobuf": r"proto|absl",
    "grpcio": r"grpc|gpr|cares|absl|proto|re2|upb",
    "h5py": r"hdf5",
}
_BRINGS_NOTHING = """
    absl-py astor future gast keras-applications keras-preprocessing markdown pip python-abi setuptools six
    tensorboard termcolor typing typing-extensions werkzeug wheel
"""


def _could_supply(package: str, file_name: str) -> bool:
    """A package that the tables do not know could supply anything."""
    package = package.replace("_", "-")
    if package in _BRINGS:
        return re.match(f"lib(?:{_BRINGS[package]})", file_name) is not None
    return package not in _BRINGS_NOTHING.split()


class Suppliers:
    def __init__(self, contents: Contents, dependencies: Dependencies) -> None:
        self._contents = contents
        self._dependencies = dependencies
        self._holds_libraries = cache(dependencies.holds_libraries)

    def supplier(self, name: str, places: Sequence[str]) -> Source | None:
        """Who is known to have a library that no place showed. The cheap answers come first."""
        if any(map(is_driver, (*places, system.fallback_path(name, system.LOCAL_FRAMEWORKS_FOLDER)))):
            return "NVIDIA"
        if system.has_library(system.fallback_path(name)) and not system.builder_folder(name):
            return "macOS"
        return "NVIDIA" if any(map(self._is_installed_by_nvidia, places)) else None

    def might_supply(self, link: Link) -> list[str]:
        """What we cannot read, and could hold the library where it is sought."""
        file_name, places = basename(link.library.name), link.target.places
        unreadable = self._dependencies.unreadable if any(map(self._is_shared, places)) else []
        if not (library := parse_library(file_name)):
            ours = (TOOLKIT_PACKAGE, CUDNN_PACKAGE)
            return [name for name in unreadable if name not in ours and _could_supply(name, file_name)]
        candidates = [name for name in unreadable if name in _NVIDIA_PACKAGES]
        # Only a conda package has a way to declare that it needs CUDA.
        is_undeclared = not self._contents.package and not self._dependencies.pins(library.package)
        if is_undeclared and any(self._is_nvidias_place(place, library.toolkits()) for place in places):
            candidates.append("the Mac's own cuDNN" if library.name == "cudnn" else "the Mac's CUDA toolkit")
        return candidates

    def _is_shared(self, place: str) -> bool:
        """Whether another package could fill a place: in the environment, but not in our Python folders."""
        return place.startswith(f"{self._contents.prefix}/") and not self._is_in_own_python_folder(place)

    def _is_in_own_python_folder(self, place: str) -> bool:
        before, site_packages, after = place.partition("/site-packages/")
        return "/" in after and self._contents.tree.is_folder(
            before + site_packages + after.partition("/")[0]
        )

    def _is_installed_by_nvidia(self, place: str) -> bool:
        library = parse_library(place)
        if not library or not self._dependencies.pins(library.package):
            return False
        if self._holds_libraries(library.package):
            return False  # Whoever installs a full build need not have anything of NVIDIA's but the drivers.
        is_unknown_cudnn = (
            library.package == CUDNN_PACKAGE and self._dependencies.files_of(CUDNN_PACKAGE) is None
        )
        if is_unknown_cudnn and self._contents.package and dirname(place) == f"{self._contents.prefix}/lib":
            return True  # It is not in the channel, and either build of it may be installed.
        toolkits = [
            toolkit for toolkit in pinned_toolkits(self._dependencies) if toolkit in library.toolkits()
        ]
        return self._is_nvidias_place(place, toolkits)

    @staticmethod
    def _is_nvidias_place(place: str, toolkits: list[str]) -> bool:
        library = parse_library(place)
        return bool(library and any(dirname(place) in library.folders(toolkit) for toolkit in toolkits))
