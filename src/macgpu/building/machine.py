"""What a build machine can do."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from macgpu.building.recipes import this_platform
from macgpu.building.stacks import Stack
from macgpu.tools.toolchain import system_program
from macgpu_doctor.core.cuda_toolkit import SHARED_ROOT, TOOLKITS_FOLDER, toolkit_root, toolkit_version
from macgpu_doctor.core.versions import has_prefix, version_key


@dataclass(frozen=True)
class BuildMachine:
    """`macos` is empty off a Mac. `toolkits` are its CUDA versions: "10.1.243", or "10.1" if that is all
    that is known.
    """

    macos: str = ""
    toolkits: frozenset[str] = frozenset()

    @property
    def is_high_sierra(self) -> bool:
        return self.macos.split(".")[:2] == ["10", "13"]

    @property
    def platform(self) -> str:
        return "osx-64" if self.is_high_sierra else this_platform()

    def runs(self, stack: Stack) -> bool:
        """Whether it can compile for this stack, and run the recipes' tests."""
        oldest = version_key(stack.get("cuda_min") or stack.cuda)
        return self.is_high_sierra and any(
            found == stack.cuda or (has_prefix(found, stack.cuda) and version_key(found) >= oldest)
            for found in self.toolkits
        )


def has_own_cudnn(stack: Stack) -> bool:
    """Whether this Mac has the stack's cuDNN where a package's rpaths lead."""
    library = f"lib/libcudnn.{stack.cudnn.split('.')[0]}.dylib"
    return any(Path(root, library).exists() for root in (toolkit_root(stack.cuda), SHARED_ROOT))


def this_machine() -> BuildMachine:
    if not (sw_vers := system_program("sw_vers")):
        return BuildMachine()
    macos = subprocess.run([sw_vers, "-productVersion"], capture_output=True, text=True).stdout.strip()
    roots = (nvcc.parents[1] for nvcc in Path(TOOLKITS_FOLDER).glob("CUDA-*/bin/nvcc"))
    texts = {root: [file.read_text("latin-1") for file in root.glob("version.txt")] for root in roots}
    return BuildMachine(
        macos, frozenset(toolkit_version(root.name, "".join(text)) for root, text in texts.items())
    )
