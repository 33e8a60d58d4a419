"""The two kinds of cudatoolkit-mac and cudnn-mac: full builds hold NVIDIA's libraries, and empty ones do not.

With a full build, a Mac needs only NVIDIA's two drivers. With an empty one, the Mac's owner must also install
the toolkit or cuDNN.
"""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE
from macgpu_doctor.core.versions import has_prefix, major_minor

if TYPE_CHECKING:
    from typing import Iterable  # noqa: F401

RUNTIME_PACKAGES = (TOOLKIT_PACKAGE, CUDNN_PACKAGE)

RuntimePackage = NamedTuple("RuntimePackage", [("name", str), ("version", str), ("build", str)])


def holds_nvidia_files(name, version, build):
    # type: (str, str, str) -> bool
    """Whether a package is the full build of cudatoolkit-mac or of cudnn-mac.

    The full toolkit has NVIDIA's three-part version, such as 10.0.130. The empty cuDNN is `external`.
    """
    if name == TOOLKIT_PACKAGE:
        return version.count(".") >= 2
    return name == CUDNN_PACKAGE and "external" not in build


def builds_for(packages, name, cuda, cudnn):
    # type: (Iterable[RuntimePackage], str, str, str) -> list[RuntimePackage]
    """The builds of the package `name` that a framework for these versions of CUDA and cuDNN can use."""
    named = [package for package in packages if package.name == name]
    if name == TOOLKIT_PACKAGE:
        return [package for package in named if major_minor(package.version) == cuda]
    tag = "cuda{}_".format(cuda.replace(".", ""))
    return [each for each in named if has_prefix(each.version, cudnn) and each.build.startswith(tag)]
