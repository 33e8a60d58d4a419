"""Match each copy of cuDNN that the user gave to its stack. The recipe's own script judges the copy."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from macgpu.building.recipe_scripts import run_script
from macgpu.building.stacks import Stack
from macgpu.errors import MacgpuError

PATH_VARIABLE = "MACGPU_CUDNN"
LICENSE_VARIABLE = "MACGPU_ACCEPT_NVIDIA_LICENSE"
DOWNLOADED = "nvidia"


@dataclass(frozen=True)
class CudnnInput:
    """How the recipe is told of it, and the digest of its content (DOWNLOADED if we have not seen it)."""

    environ: Mapping[str, str]
    digest: str


DOWNLOAD = CudnnInput({LICENSE_VARIABLE: "1"}, DOWNLOADED)


def inherited_environment() -> dict[str, str]:
    """Our environment, less the variables by which a step is told of its cuDNN and its sources."""
    told = (PATH_VARIABLE, LICENSE_VARIABLE, "MACGPU_SOURCES")
    return {name: value for name, value in os.environ.items() if name not in told}


def match_cudnn(
    paths: Sequence[Path], stacks: Sequence[Stack], warn: Callable[[str], None]
) -> dict[Stack, CudnnInput]:
    """The cuDNN of each stack that was given one. Every path must serve one of `stacks`."""
    inputs: dict[Stack, CudnnInput] = {}
    for path in (Path(os.path.expanduser(given)).absolute() for given in paths):
        found = json.loads(run_script("recipes/cudnn/repackage.py", "inspect", str(path)))
        served = [s for s in stacks if s.takes_cudnn(found["version"]) and found["cuda"] in (None, s.cuda)]
        what = f"cuDNN {found['version']}" + (f" for CUDA {found['cuda']}" if found["cuda"] else "")
        if not served:
            wanted = "; ".join(dict.fromkeys(f"cuDNN {s.cudnn} for CUDA {s.cuda}" for s in stacks))
            raise MacgpuError(
                f"{path} is {what}, which is the wrong version. This build takes: {wanted}.",
                'Download one of those, "Library for OSX", from NVIDIA\'s cuDNN archive.',
            )
        cuda, *other_toolkits = dict.fromkeys(stack.cuda for stack in served)
        if other_toolkits:
            raise MacgpuError(
                f"{path} is {what}, and could be for CUDA {' or '.join([cuda, *other_toolkits])}.",
                "Say which with --cuda or --stack.",
            )
        given = CudnnInput({PATH_VARIABLE: str(path)}, found["sha256"][:32])
        for stack in served:
            if (first := inputs.setdefault(stack, given)).digest != given.digest:
                raise MacgpuError(
                    f"{first.environ[PATH_VARIABLE]} and {path} are different copies of cuDNN {stack.cudnn}.",
                    "Give --cudnn one copy for each stack.",
                )
        for warning in found["warnings"]:
            warn(warning)
        if found["cuda"] is None and found["named_for"] not in (None, cuda):
            warn(
                f"{path.name} is named for CUDA {found['named_for']}, but its cuDNN version goes with "
                f"CUDA {cuda} here. If the name is right, download the one for {cuda}."
            )
    return inputs
