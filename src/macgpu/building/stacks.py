"""The one reader of stack files: conda_build_config.yaml alone, and each file of variants/ laid over it."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from macgpu.building.yaml_files import load_nodes, read_text, select_lines
from macgpu.errors import MacgpuError
from macgpu.project import Project
from macgpu_doctor import stacks as doctor
from macgpu_doctor.core.frameworks import BY_NAME
from macgpu_doctor.core.versions import has_prefix

DEFAULT = "default"
NONE = "none"

# These steer conda-build itself, and are not versions.
_STEERING_KEYS = {"extend_keys", "ignore_build_only_deps", "ignore_version", "pin_run_as_build", "zip_keys"}
_SELECTOR_NAMES = {"osx": True, "unix": True, "x86": True, "x86_64": True}
_VERSION = r"\d+(\.\d+)*"
# key: (the form of its value, an example)
_FORMS = {
    "cuda_version": (r"\d+\.\d+", '"10.0"'),
    "cuda_min": (rf"{_VERSION}|none", '"10.1.243", or none'),
    "preferred_cuda": (r"\d+\.\d+", '"10.0"'),
    "cudnn_version": (_VERSION, '"7.4.2"'),
    "cuda_architectures": (r"\d+\.\d( \d+\.\d)*|none", '"3.0 3.5 6.1"'),
    "python": (r"\d\.\d+(\.\d+)?", '"3.6"'),
    "xcode_min": (rf"{_VERSION}|none", '"9.4", or none'),
    "xcode_max": (rf"{_VERSION}|none", '"9.4.1", or none'),
}
_OUR_KEYS = (*_FORMS, "target_platform", *(f"{name}_version" for name in BY_NAME))


@dataclass(frozen=True)
class Place:
    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"


class UnknownKey(MacgpuError):
    """A key that would have no effect."""


@dataclass(frozen=True, eq=False)
class Stack:
    """`files` are conda-build's `-m` arguments, in order. `values` is what they come to."""

    files: tuple[Path, ...]
    values: Mapping[str, str]
    places: Mapping[str, Place] = field(default_factory=dict)
    shares_toolkit: bool = False

    @property
    def name(self) -> str:
        return self.files[-1].stem if len(self.files) > 1 else DEFAULT

    @property
    def cuda(self) -> str:
        return self.values["cuda_version"]

    @property
    def cudnn(self) -> str:
        return self.values["cudnn_version"]

    @property
    def option(self) -> tuple[str, str]:
        """The option of `macgpu build` that chooses this stack alone."""
        return ("--stack", self.name) if self.shares_toolkit else ("--cuda", self.cuda)

    def get(self, key: str) -> str | None:
        """A key's value, unless the stack leaves it out."""
        value = self.values.get(key, NONE)
        return None if value == NONE else value

    def takes_cudnn(self, version: str) -> bool:
        return has_prefix(version, self.cudnn)

    def for_doctor(self) -> doctor.Stack:
        return doctor.Stack(
            name=self.name,
            cuda=self.cuda,
            cudnn=self.cudnn,
            architectures=tuple((self.get("cuda_architectures") or "").split()),
            python=self.get("python") or "",
            **{key: self.get(key) for key in ("cuda_min", "xcode_min", "xcode_max")},
            **{name: self.get(f"{name}_version") for name in BY_NAME},
        )


def stack_files(project: Project) -> list[Path]:
    """The base file, then the variant files."""
    found = project.variants.iterdir() if project.variants.is_dir() else ()
    variants = (p for p in found if p.suffix.lower() in (".yaml", ".yml") and not p.name.startswith("."))
    return [project.base_config, *sorted(variants)]


def _place(node: yaml.Node, path: Path) -> Place:
    return Place(path, node.start_mark.line + 1)


def _check_key(key: str, place: Place, base: Collection[str] | None, written: Collection[str]) -> None:
    """A variant takes the base file's keys. The base file takes any, but for a near miss of one of ours."""
    if key in (base or ()) or key in _OUR_KEYS:
        return
    candidates = [known for known in _OUR_KEYS if known not in written] if base is None else [*base]
    near = difflib.get_close_matches(key.lower(), candidates, n=1, cutoff=0.8)
    if near or base is not None:
        raise UnknownKey(
            f"{place}: {key} is not a key of a stack. The keys are {', '.join(sorted(base or _OUR_KEYS))}.",
            f"Write {near[0]}." if near else "Correct the key, or add it to conda_build_config.yaml too.",
        )


def _read_value(key: str, node: yaml.Node, path: Path) -> tuple[str, Place]:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    if len(items) != 1 or not isinstance(items[0], yaml.ScalarNode) or not items[0].value:
        raise MacgpuError(
            f"{_place(node, path)}: {key} must have exactly one value.",
            "A file describes one stack. For another value, add a file to variants/.",
        )
    written, place = items[0].value, _place(items[0], path)
    value = NONE if written.lower() == NONE else written
    if key == "cuda_architectures":
        value = " ".join(re.sub("[,;]", " ", value).split())
    form, example = _FORMS.get(key, (None, ""))
    if form and not re.fullmatch(form, value, re.ASCII):
        raise MacgpuError(
            f"{place}: {written} is not a value that {key} takes.",
            f"Write a value such as {example}{curly_quote_advice(written)}.",
        )
    return value, place


def curly_quote_advice(value: str) -> str:
    return ", with straight quotes and not curly ones" if re.search("[\u2018-\u201f]", value) else ""


def read_stack(path: Path, base: Stack | None = None) -> Stack:
    """The stack of the base file, or that of a variant file over `base`."""
    nodes = load_nodes(select_lines(read_text(path), _SELECTOR_NAMES, path), path)
    keys = [str(key.value) for key, _ in nodes]
    values, places = {}, {}
    for key, (key_node, node) in zip(keys, nodes, strict=True):
        if key in _STEERING_KEYS:
            continue
        _check_key(key, _place(key_node, path), base.values if base else None, keys)
        if key in values:
            raise MacgpuError(f"{_place(key_node, path)}: {key} is given twice.", "Remove one of the two.")
        values[key], places[key] = _read_value(key, node, path)
    if base:
        return Stack((*base.files, path), {**base.values, **values}, {**base.places, **places})
    for key in {"cuda_version", "cudnn_version"} - values.keys():
        raise MacgpuError(f"{path} has no {key}.", f"Add the key, with a value such as {_FORMS[key][1]}.")
    return Stack((path,), values, places)


def load_stacks(project: Project) -> list[Stack]:
    """Every stack, the default one first."""
    base_file, *variant_files = stack_files(project)
    base = read_stack(base_file)
    stacks = [base, *(read_stack(path, base) for path in variant_files)]
    named: dict[str, Stack] = {}
    for stack in stacks:
        if (other := named.setdefault(stack.name.lower(), stack)) is not stack:
            raise MacgpuError(
                f"{stack.files[-1]} and {other.files[-1]} are both the stack {stack.name}.",
                "Rename one of the files.",
            )
    toolkits = [stack.cuda for stack in stacks]
    return [replace(stack, shares_toolkit=toolkits.count(stack.cuda) > 1) for stack in stacks]


def doctor_stacks(project: Project) -> list[doctor.Stack]:
    """The project's stacks, in the form that the doctor and `explain` take."""
    return [stack.for_doctor() for stack in load_stacks(project)]


def choose_stacks(
    stacks: Sequence[Stack], cuda: Sequence[str] = (), names: Sequence[str] = ()
) -> list[Stack]:
    """Those that `--cuda` or `--stack` names, or all. CUDA 10 means 10.0, and a stack's file means it."""
    chosen = doctor.chosen_names({stack.name: stack.cuda for stack in stacks}, cuda, names)
    return [stack for stack in stacks if stack.name in chosen]
