"""Match the user's copies of the toolkit and of cuDNN to stacks. The recipes' own scripts judge each copy."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from macgpu.building.recipe_scripts import run_script
from macgpu.building.stacks import Stack
from macgpu.checksums import digest
from macgpu.errors import MacgpuError
from macgpu.tools import toolchain
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE
from macgpu_doctor.core.versions import major_minor

# By package: the recipe's variable, the option of `macgpu build`, and the name for people.
PATH_VARIABLES = {TOOLKIT_PACKAGE: "MACGPU_TOOLKIT", CUDNN_PACKAGE: "MACGPU_CUDNN"}
OPTIONS = {TOOLKIT_PACKAGE: "--toolkit", CUDNN_PACKAGE: "--cudnn"}
TITLES = {TOOLKIT_PACKAGE: "CUDA", CUDNN_PACKAGE: "cuDNN"}
LICENSE_VARIABLE = "MACGPU_ACCEPT_NVIDIA_LICENSE"
SEVEN_ZIP_VARIABLE = "MACGPU_7ZIP"
_FILES_VARIABLE = "MACGPU_NVIDIA_FILES"
# The variables by which a step is told of its inputs. No step inherits them.
STEP_VARIABLES = (*PATH_VARIABLES.values(), LICENSE_VARIABLE, _FILES_VARIABLE, "MACGPU_SOURCES")
EMPTY_BUILD = {_FILES_VARIABLE: "0"}
UNSEEN = "nvidia"


@dataclass(frozen=True)
class NvidiaCopy:
    """The source of a full build. `environ` is how the recipe is told of it.

    `digest` identifies its content, or is UNSEEN if macgpu has not read it. `files` has the sha256 of each of
    its libraries. `path` is None unless the user gave the copy.
    """

    environ: Mapping[str, str]
    digest: str = UNSEEN
    files: frozenset[str] = frozenset()
    path: Path | None = None


# The copy that is installed on the Mac, or else a download. The plan decides which, if there is either.
ANY_COPY = NvidiaCopy({_FILES_VARIABLE: "1"})

Copies = Mapping[tuple[str, Stack], NvidiaCopy]
Warn = Callable[[str], None]


def inherited_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in STEP_VARIABLES}


def match_copies(
    toolkits: Sequence[Path], cudnns: Sequence[Path], stacks: Sequence[Stack], warn: Warn
) -> Copies:
    """The copies that were given, by package and stack. Every path must serve one of `stacks`."""
    copies: dict[tuple[str, Stack], NvidiaCopy] = {}
    for package, paths, match in ((TOOLKIT_PACKAGE, toolkits, _toolkit), (CUDNN_PACKAGE, cudnns, _cudnn)):
        for path in paths:
            for stack, copy in match(Path(os.path.expanduser(path)).absolute(), stacks, warn):
                first = copies.setdefault((package, stack), copy)
                if len({first.digest, copy.digest} - {UNSEEN}) > 1:
                    raise MacgpuError(
                        f"{first.path} and {copy.path} are different copies of {TITLES[package]} for the "
                        f"stack {stack.name}.",
                        f"Give {OPTIONS[package]} one copy for each stack.",
                    )
    return copies


def _toolkit(path: Path, stacks: Sequence[Stack], warn: Warn) -> Iterator[tuple[Stack, NvidiaCopy]]:
    environ = {PATH_VARIABLES[TOOLKIT_PACKAGE]: str(path)}
    if path.is_file():
        environ[SEVEN_ZIP_VARIABLE] = str(toolchain.seven_zip())
    found = json.loads(
        run_script("recipes/cudatoolkit/repackage_toolkit.py", "inspect", str(path), **environ)
    )
    served = [stack for stack in stacks if stack.cuda == major_minor(found["version"])]
    if not served:
        wanted = " or ".join(dict.fromkeys(stack.cuda for stack in stacks))
        raise MacgpuError(
            f"{path} is CUDA {found['version']}, but this build is for CUDA {wanted}.",
            "Give that version of the toolkit, or choose another stack with --cuda or --stack.",
        )
    for warning in found["warnings"]:
        warn(warning)
    content = digest("".join(found["files"]).encode())[:32] if found["files"] else UNSEEN
    return ((stack, NvidiaCopy(environ, content, frozenset(found["files"]), path)) for stack in served)


def _cudnn(path: Path, stacks: Sequence[Stack], warn: Warn) -> Iterator[tuple[Stack, NvidiaCopy]]:
    found = json.loads(run_script("recipes/cudnn/repackage.py", "inspect", str(path)))
    served = [s for s in stacks if s.takes_cudnn(found["version"]) and found["cuda"] in (None, s.cuda)]
    what = f"cuDNN {found['version']}" + (f" for CUDA {found['cuda']}" if found["cuda"] else "")
    if not served:
        wanted = "; ".join(dict.fromkeys(f"cuDNN {s.cudnn} for CUDA {s.cuda}" for s in stacks))
        raise MacgpuError(
            f"{path} is {what}, which is the wrong version. This build takes: {wanted}.",
            'Download one of these versions, as "Library for OSX", from NVIDIA\'s cuDNN archive.',
        )
    if len(toolkits := dict.fromkeys(stack.cuda for stack in served)) > 1:
        raise MacgpuError(
            f"{path} is {what}, and could be for CUDA {' or '.join(toolkits)}.",
            "Choose the stack with --cuda or --stack.",
        )
    for warning in found["warnings"]:
        warn(warning)
    environ = {PATH_VARIABLES[CUDNN_PACKAGE]: str(path)}
    copy = NvidiaCopy(environ, found["sha256"][:32], frozenset(found["files"]), path)
    return ((stack, copy) for stack in served)
