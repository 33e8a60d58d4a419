"""Read a recipe as conda-build would, in milliseconds and with no solve.

This serves recipes with one output. A test compares it with conda-build.
"""

import functools
import os
import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from macgpu.building.stacks import Stack
from macgpu.building.yaml_files import load_mapping, read_text, select_lines
from macgpu.errors import MacgpuError
from macgpu.formats.specs import spec_name
from macgpu.project import Project
from macgpu_doctor.core.frameworks import BY_NAME
from macgpu_doctor.core.runtime import RUNTIME_PACKAGES

_NAME_PART = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+!-]*")
# conda-build's own variables. Their values matter only inside a build.
_BUILD_VARIABLES = "PREFIX BUILD_PREFIX PYTHON RECIPE_DIR SRC_DIR SP_DIR STDLIB_DIR SHLIB_EXT CPU_COUNT"


@dataclass(frozen=True)
class Recipe:
    """A recipe, rendered for one stack.

    An extension of a framework has `tags` for its default build string, and `host_pins` that are added to
    its host requirements.
    """

    folder: Path
    meta: Mapping[str, Any]
    cuda: str
    tags: tuple[str, ...] = ()
    host_pins: tuple[str, ...] = ()

    def value(self, section: str, key: str) -> Any:
        content = self.meta.get(section)
        return content.get(key, "") if isinstance(content, dict) else ""

    def items(self, section: str, key: str) -> list[str]:
        value = self.value(section, key)
        return [
            item for item in ([value] if isinstance(value, str) else value) if isinstance(item, str) and item
        ]

    def is_set(self, section: str, key: str) -> bool:
        return str(self.value(section, key)).lower() not in ("", "false", "no", "off", "0")

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def package(self) -> str:
        return str(self.value("package", "name"))

    @property
    def version(self) -> str:
        return str(self.value("package", "version"))

    @property
    def number(self) -> str:
        return str(self.value("build", "number") or "0")

    @property
    def build_string(self) -> str:
        """The recipe's own, or else ours: conda-build's default is known only after a solve."""
        kind = "noarch" if self.is_noarch else f"cuda{self.cuda.replace('.', '')}"
        return str(self.value("build", "string") or "_".join((kind, *self.tags, self.number)))

    @property
    def stem(self) -> str:
        """The package's file name, less its suffix."""
        return f"{self.package}-{self.version}-{self.build_string}"

    @property
    def is_noarch(self) -> bool:
        return self.is_set("build", "noarch")

    @property
    def needs_mac(self) -> bool:
        return self.is_set("extra", "macgpu-needs-mac")

    @property
    def is_alias(self) -> bool:
        """Whether it is the empty package by which add-ons know one of our frameworks."""
        return self.package in BY_NAME and BY_NAME[self.package].package in self.requirements

    @property
    def has_full_build(self) -> bool:
        """Whether it makes a second package when it is given NVIDIA's files."""
        return self.package in RUNTIME_PACKAGES

    @property
    def specs(self) -> list[str]:
        """All that building, running and testing it need."""
        specs = [spec for key in ("build", "host", "run") for spec in self.items("requirements", key)]
        return [*specs, *self.host_pins, *self.items("test", "requires")]

    @functools.cached_property
    def requirements(self) -> set[str]:
        return set(map(spec_name, self.specs))

    @property
    def sources(self) -> list[dict[str, Any]]:
        section = self.meta.get("source")
        return [
            item for item in (section if isinstance(section, list) else [section]) if isinstance(item, dict)
        ]

    @property
    def outside_sources(self) -> dict[int, Path]:
        """The sources that are a folder of this machine beyond the recipe's, by their place in the list."""
        named = {
            number: source.get("path") or source.get("git_url") for number, source in enumerate(self.sources)
        }
        paths = {n: self.folder / os.path.expanduser(p) for n, p in named.items() if p and ":" not in p}
        return {
            number: path.resolve()
            for number, path in paths.items()
            if "path" not in self.sources[number] or not path.resolve().is_relative_to(self.folder.resolve())
        }


def recipe_folders(project: Project) -> list[Path]:
    return sorted(path.parent for path in project.recipes.glob("*/meta.yaml"))


def this_platform() -> str:
    system = "osx" if sys.platform == "darwin" else "linux"
    return f"{system}-{'64' if platform.machine() == 'x86_64' else platform.machine()}"


def _selector_names(stack: Stack, environ: Mapping[str, str], build_platform: str) -> dict[str, Any]:
    python = "".join(stack.values.get("python", "3.6").split(".")[:2])
    names: dict[str, Any] = {key: int(text) if text.isdigit() else text for key, text in stack.values.items()}
    names |= {"osx": True, "unix": True, "x86": True, "x86_64": True, "linux": False, "win": False}
    names |= {"py": int(python) if python.isdigit() else 0, "py3k": True, f"py{python}": True}
    return {**environ, **names, "CONDA_PY": python, "environ": environ, "build_platform": build_platform}


def _pin(name: str, *arguments: object, **options: object) -> str:
    return name


def _left_to_conda_build(*arguments: object) -> str:
    return ""


@functools.cache
def _template(source: str) -> jinja2.Template:
    """Compiling is most of the cost of a plan, and stacks mostly leave the same text."""
    return jinja2.Environment(undefined=jinja2.StrictUndefined, optimized=False).from_string(source)


def render(folder: Path, stack: Stack, environ: Mapping[str, str], build_platform: str) -> Recipe | None:
    """The recipe in `folder` under these environment variables, or None where it skips the stack."""
    path = folder / "meta.yaml"
    names = _selector_names(stack, environ, build_platform)
    source = select_lines(read_text(path), names, path)
    context = {name: f"${name}" for name in _BUILD_VARIABLES.split()} | names | dict(stack.values)
    context |= {"pin_compatible": _pin, "pin_subpackage": _pin, "os": os}
    context |= dict.fromkeys(("compiler", "stdlib", "cdt"), _left_to_conda_build)
    context |= {"PKG_BUILDNUM": "0", "PKG_NAME": "", "PKG_VERSION": "", "PY_VER": stack.values.get("python")}
    try:
        template = _template(source)
        recipe = Recipe(folder, load_mapping(template.render(context), path), stack.cuda)
        if "PKG_" in source:  # These come from the recipe itself, so it takes a second pass.
            context |= {"PKG_NAME": recipe.package, "PKG_VERSION": recipe.version}
            context["PKG_BUILDNUM"] = recipe.number
            recipe = Recipe(folder, load_mapping(template.render(context), path), stack.cuda)
    except (jinja2.TemplateError, ArithmeticError, LookupError, OSError, TypeError, ValueError) as error:
        where = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise MacgpuError(
            f"{path}{where} cannot be rendered for the stack {stack.name}: {error}.",
            "Fix the template. A name in {{ }} must be a key of the stack's files or be set in the recipe.",
        ) from None
    if recipe.is_set("build", "skip"):
        return None
    if recipe.is_alias and not _NAME_PART.fullmatch(recipe.version):
        return None  # The fault is the stack's value, and `unmade_releases` names its line.
    _check_shape(recipe, path)
    return recipe


def _check_shape(recipe: Recipe, path: Path) -> None:
    if "outputs" in recipe.meta:
        raise MacgpuError(f"{path} has `outputs`.", "Give each package a recipe of its own.")
    if not recipe.number.isdecimal():
        raise MacgpuError(
            f"{path} has the build number {recipe.number}.", "Set build/number to a whole number."
        )
    parts = {"package/name": recipe.package, "package/version": recipe.version}
    for key, value in (parts | {"build/string": recipe.build_string}).items():
        if not _NAME_PART.fullmatch(value):
            raise MacgpuError(
                f"{path} has no usable {key}, so its package's file name cannot be known.",
                f"Set {key} to letters, digits, _ and dots, as recipes/cudatoolkit does.",
            )
