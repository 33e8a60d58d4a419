"""NVIDIA's libraries for macOS: their names in each toolkit, and where they are installed."""

from typing import NamedTuple

from macgpu_doctor.core.cuda_toolkit import DRIVER_FRAMEWORK, DRIVER_LIBRARY, library_folders, split_library
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE
from macgpu_doctor.tables.toolkits import TOOLKITS

TOOLKIT_VERSIONS = tuple(toolkit.version for toolkit in TOOLKITS)

_OWN_NUMBERING = ("cudnn", "nvToolsExt", "nvvm")
# Up to 10.0 every name has the toolkit's version. From 10.1 most have its major number alone.
_SHORT_NAMES_SINCE = (10, 1)
_SEEN_SHORT_IN_10_1 = ("cublas", "cublasLt", "cufft", "curand", "cusparse")


class Library(NamedTuple):
    """`libcudart.8.0.dylib` is ("cudart", "8.0"). The version is empty if the file name has none."""

    name: str
    version: str

    @property
    def package(self) -> str:
        """The package to depend on for it."""
        return CUDNN_PACKAGE if self.name == "cudnn" else TOOLKIT_PACKAGE

    def toolkits(self) -> list[str]:
        """The toolkits that have this file, or beside which it can be installed."""
        return [toolkit for toolkit in TOOLKIT_VERSIONS if self._is_in(toolkit)]

    def _is_in(self, toolkit: str) -> bool:
        if not self.version or self.name in _OWN_NUMBERING:
            return True
        major, minor = map(int, toolkit.split("."))
        if (major, minor) < _SHORT_NAMES_SINCE or self.name == "cudart":
            return self.version == toolkit
        if toolkit == "10.1" and self.name in _SEEN_SHORT_IN_10_1:
            return self.version == str(major)
        return self.version in (toolkit, str(major))  # No listing of these was found: allow either.

    def folders(self, toolkit: str) -> list[str]:
        return library_folders(toolkit, self.name)


def parse_library(install_name: str) -> Library | None:
    """The library of the toolkit or of cuDNN that a path names. The driver's libcuda is neither."""
    parts = split_library(install_name)
    return Library(*parts) if parts and parts[0] != "cuda" else None


def is_driver(path: str) -> bool:
    return path == DRIVER_LIBRARY or path.startswith(f"{DRIVER_FRAMEWORK}/")
