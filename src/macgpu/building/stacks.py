"""The stacks: conda_build_config.yaml alone, and with each file of variants/ laid over it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from macgpu.building.source_text import load_mapping, read_text, select_lines
from macgpu.errors import MacgpuError
from macgpu.project import Project
from macgpu_doctor import stacks as doctor
from macgpu_doctor.core.frameworks import BY_NAME
from macgpu_doctor.core.versions import has_prefix

# These steer conda-build itself, and are not versions.
_STEERING_KEYS = {"extend_keys", "ignore_build_only_deps", "ignore_version", "pin_run_as_build", "zip_keys"}
_VERSION = re.compile(r"\d+(\.\d+)*")
_NAMES = {"osx": True, "unix": True, "x86": True, "x86_64": True}


@dataclass(frozen=True)
class Stack:
    """`files` are conda-build's `-m` arguments, in order; `values` is what they come to."""

    files: tuple[Path, ...]
    values: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.files[-1].stem if len(self.files) > 1 else "default"

    @property
    def cuda(self) -> str:
        return self.values["cuda_version"]

    @property
    def cudnn(self) -> str:
        return self.values["cudnn_version"]

    def takes_cudnn(self, version: str) -> bool:
        return has_prefix(version, self.cudnn)


def stack_files(project: Project) -> list[Path]:
    """The base file, then the variant files."""
    found = project.variants.iterdir() if project.variants.is_dir() else ()
    variants = (p for p in found if p.suffix.lower() in (".yaml", ".yml") and not p.name.startswith("."))
    return [project.base_config, *sorted(variants)]


def _one_value(key: str, value: Any, path: Path) -> str:
    values = value if isinstance(value, list) else [value]
    if len(values) != 1 or not isinstance(values[0], str) or not values[0]:
        raise MacgpuError(
            f"{path}: {key} must have exactly one value.",
            "A file describes one stack. For another value, add a file to variants/.",
        )
    return values[0]


def read_values(path: Path) -> dict[str, str]:
    document = load_mapping(select_lines(read_text(path), _NAMES, path), path)
    return {key: _one_value(key, value, path) for key, value in document.items() if key not in _STEERING_KEYS}


def load_stacks(project: Project) -> list[Stack]:
    base_file, *variant_files = stack_files(project)
    base = read_values(base_file)
    stacks = [Stack((base_file,), base)]
    stacks += [Stack((base_file, path), {**base, **read_values(path)}) for path in variant_files]
    seen: dict[str, Path] = {}
    for stack in stacks:
        path = stack.files[-1]
        for key in ("cuda_version", "cudnn_version"):
            if not _VERSION.fullmatch(stack.values.get(key, "")):
                raise MacgpuError(f"{path}: {key} is missing or is not a version.", "Write it as in 10.0.")
        for key in stack.values.keys() - base.keys():
            if key.lower() in base:
                raise MacgpuError(
                    f"{path}: conda-build does not take {key} for {key.lower()}.", "Use lower case."
                )
        if stack.cuda in seen:
            raise MacgpuError(
                f"{path} and {seen[stack.cuda]} both describe CUDA {stack.cuda}.",
                "Give each stack a cuda_version of its own, or remove one file.",
            )
        seen[stack.cuda] = path
    return stacks


def choose_stacks(stacks: Sequence[Stack], versions: Sequence[str]) -> list[Stack]:
    """The stacks that `--cuda` names, or all. 10 means 10.0."""
    wanted = {version if "." in version else f"{version}.0" for version in map(str.strip, versions)}
    known = [stack.cuda for stack in stacks]
    for version in sorted(wanted - set(known)):
        raise MacgpuError(
            f"There is no stack for CUDA {version}.",
            f"Choose from {', '.join(known)}, or add it to variants/.",
        )
    return [stack for stack in stacks if not wanted or stack.cuda in wanted]


def doctor_stacks(project: Project) -> list[doctor.Stack]:
    """The project's stacks, in the form that the doctor, `explain` and the channel's page take."""
    found = []
    for stack in load_stacks(project):
        given = {key: value for key, value in stack.values.items() if value.lower() != "none"}
        optional = {key: given.get(key) for key in ("cuda_min", "xcode_min", "xcode_max")}
        frameworks = {name: given.get(f"{name}_version") for name in BY_NAME}
        found.append(
            doctor.Stack(
                name=stack.name,
                cuda=stack.cuda,
                cudnn=stack.cudnn,
                architectures=tuple(given.get("cuda_architectures", "").split()),
                python=given.get("python", ""),
                **optional,
                **frameworks,
            )
        )
    return found
