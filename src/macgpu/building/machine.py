"""What a build machine can do, and which of NVIDIA's files are installed on it."""

import contextlib
import glob
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from macgpu.building.recipes import Recipe, this_platform
from macgpu.building.stacks import Stack
from macgpu.tools.toolchain import system_program
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, toolkit_root, toolkit_version
from macgpu_doctor.core.frameworks import TOOLKIT_PACKAGE
from macgpu_doctor.core.versions import has_prefix, version_key

_NVCC, _HEADER, _CUDNN = "/bin/nvcc", "/include/cudnn.h", "/lib/libcudnn.{}.dylib"
# The files that describe a Mac, and how much of each is read.
TELLING_FILES = (
    *(toolkit_root("*") + name for name in (_NVCC, "/version.txt")),
    *(root + name for root in (toolkit_root("*"), SHARED_ROOT) for name in (_HEADER, _CUDNN.format("*"))),
)
TELLING_BYTES = 16 << 10


@dataclass(frozen=True)
class BuildMachine:
    """`macos` is empty off a Mac. `toolkits` are its CUDA versions: "10.1.243", or "10.1" if that is all
    that is known. `cudnns` has the folder and the version of each cuDNN that was installed by hand.
    """

    macos: str = ""
    toolkits: frozenset[str] = frozenset()
    cudnns: frozenset[tuple[str, str]] = frozenset()

    @property
    def is_high_sierra(self) -> bool:
        return self.macos.split(".")[:2] == ["10", "13"]

    @property
    def platform(self) -> str:
        return "osx-64" if self.is_high_sierra else this_platform()

    def runs(self, stack: Stack) -> bool:
        """Whether it can compile for this stack, and run the recipes' tests."""
        return self._has_toolkit(stack.cuda, stack.get("cuda_min") or stack.cuda)

    def has_cudnn(self, stack: Stack) -> bool:
        """Whether it has the stack's cuDNN where a package's rpaths lead."""
        roots = (toolkit_root(stack.cuda), SHARED_ROOT)
        return any(root in roots and stack.takes_cudnn(version) for root, version in self.cudnns)

    def has_installed(self, full_build: Recipe, stack: Stack) -> bool:
        """Whether the full build of the toolkit or of cuDNN can be made from what is installed on it."""
        if full_build.package == TOOLKIT_PACKAGE:
            return self._has_toolkit(stack.cuda, full_build.version)
        return self._has_toolkit(stack.cuda, stack.cuda) and self.has_cudnn(stack)

    def _has_toolkit(self, cuda: str, oldest: str) -> bool:
        return self.is_high_sierra and any(
            found == cuda or (has_prefix(found, cuda) and version_key(found) >= version_key(oldest))
            for found in self.toolkits
        )


def describe_mac(macos: str, files: Mapping[str, str]) -> BuildMachine:
    """`files` has the start of each of the TELLING_FILES that the Mac has, by its path."""
    toolkits, cudnns = set(), set()
    for path, text in files.items():
        if path.endswith(_NVCC):
            root = path.removesuffix(_NVCC)
            toolkits.add(toolkit_version(root, files.get(f"{root}/version.txt", "")))
        elif path.endswith(_HEADER):
            root = path.removesuffix(_HEADER)
            numbers = re.findall(r"define\s+CUDNN_(?:MAJOR|MINOR|PATCHLEVEL)\s+(\d+)", text)
            if numbers and root + _CUDNN.format(numbers[0]) in files:
                cudnns.add((root, ".".join(numbers)))
    return BuildMachine(macos, frozenset(toolkits), frozenset(cudnns))


def this_machine() -> BuildMachine:
    if not (sw_vers := system_program("sw_vers")):
        return BuildMachine()
    macos = subprocess.run([sw_vers, "-productVersion"], capture_output=True, text=True).stdout.strip()
    files = {}
    for path in (path for pattern in TELLING_FILES for path in glob.glob(pattern)):
        with contextlib.suppress(OSError), open(path, encoding="latin-1") as file:  # A link may be broken.
            files[path] = file.read(TELLING_BYTES)
    return describe_mac(macos, files)
