"""The stacks, for the manual and for the doctor."""

from macgpu.building.stacks import doctor_stacks
from macgpu.project import bundled_project
from macgpu_doctor.stacks import STACKS_FILE, Stack, encode_stacks, frameworks_of
from scripts.reference import table


def _row(stack: Stack) -> list[str]:
    return [
        f"`{stack.name}`",
        f"{stack.cuda_min} or a later {stack.cuda}" if stack.cuda_min else stack.cuda,
        stack.cudnn,
        " to ".join(dict.fromkeys(filter(None, (stack.xcode_min, stack.xcode_max)))) or "none",
        stack.python,
        " ".join(stack.architectures),
        ", ".join(f"{framework.title} {version}" for framework, version in frameworks_of(stack)),
    ]


def files() -> dict[str, str]:
    stacks = doctor_stacks(bundled_project())
    headings = ("Stack", "CUDA", "cuDNN", "Xcode", "Python", "Compute capabilities", "Frameworks")
    intro = "`default` is `conda_build_config.yaml`. Each other stack is the file of its name in `variants/`."
    return {
        "docs/reference/stacks.md": f"# Stacks\n\n{intro}\n\n{table(headings, map(_row, stacks))}",
        f"src/macgpu_doctor/{STACKS_FILE}": encode_stacks(stacks).decode(),
    }
