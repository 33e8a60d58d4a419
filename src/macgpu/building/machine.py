"""What a build machine can do."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from macgpu.building.recipes import this_platform
from macgpu.building.stacks import Stack
from macgpu.tools.toolchain import system_program
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, TOOLKITS_FOLDER, toolkit_root


@dataclass(frozen=True)
class Machine:
    """`macos` is empty off a Mac. `toolkits` are the CUDA versions installed on it."""

    macos: str = ""
    toolkits: frozenset[str] = frozenset()

    @property
    def is_high_sierra(self) -> bool:
        return self.macos.split(".")[:2] == ["10", "13"]

    @property
    def platform(self) -> str:
        return "osx-64" if self.is_high_sierra else this_platform()

    def runs(self, cuda: str) -> bool:
        """Whether it can compile for this CUDA version, and run the recipes' tests."""
        return self.is_high_sierra and cuda in self.toolkits


def has_own_cudnn(stack: Stack) -> bool:
    """Whether this Mac has the stack's cuDNN where a package's rpaths lead."""
    library = f"lib/libcudnn.{stack.cudnn.split('.')[0]}.dylib"
    return any(Path(root, library).exists() for root in (toolkit_root(stack.cuda), SHARED_ROOT))


def this_machine() -> Machine:
    if not (sw_vers := system_program("sw_vers")):
        return Machine()
    macos = subprocess.run([sw_vers, "-productVersion"], capture_output=True, text=True).stdout.strip()
    compilers = Path(TOOLKITS_FOLDER).glob("CUDA-*/bin/nvcc")
    toolkits = (nvcc.parents[1].name.removeprefix("CUDA-") for nvcc in compilers)
    return Machine(macos, frozenset(toolkits))
