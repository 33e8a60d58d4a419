"""A recipe that requires a framework is built once for each stack that has that framework."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from macgpu.building.recipes import Recipe
from macgpu.building.stacks import Stack
from macgpu.building.steps import Package
from macgpu.channel import Entry
from macgpu.formats.specs import satisfies, spec_name
from macgpu_doctor.core.frameworks import ALIAS_BUILD, BY_NAME, BY_PACKAGE, FRAMEWORKS, Framework
from macgpu_doctor.core.versions import version_key


def with_frameworks(recipes: Mapping[Stack, Recipe], published: Sequence[Entry]) -> dict[Stack, Recipe]:
    """One recipe's renderings, less those whose stack lacks a framework that the recipe requires.

    If no stack has the release that it asks for, the channel's builds count, such as an imported wheel's.
    """
    for others in ((), published):
        tied = {stack: _tied(recipe, stack, others) for stack, recipe in recipes.items()}
        if kept := {stack: recipe for stack, recipe in tied.items() if recipe}:
            return kept
    return {}


def _specs(recipe: Recipe, framework: Framework, *sections: str) -> list[str]:
    specs = (spec for section in sections for spec in recipe.items("requirements", section))
    return [spec for spec in specs if spec_name(spec) in (framework.package, framework.name)]


def _tags(stack: Stack) -> tuple[str, str]:
    python = "".join((stack.get("python") or "").split(".")[:2])
    return f"cuda{stack.cuda.replace('.', '')}", f"py{python}"


def _builds(framework: Framework, stack: Stack, published: Sequence[Entry]) -> Iterator[Package]:
    """The framework's builds for the stack's toolkit and Python."""
    start = "_".join(_tags(stack)) + "_"
    if version := stack.get(f"{framework.name}_version"):
        yield Package(framework.package, version, f"{start}cudnn{stack.cudnn.replace('.', '')}_0", 0)
    for entry in published:
        if entry.name == framework.package and entry.build.startswith(start) and not entry.yanked:
            yield Package(entry.name, entry.version, entry.build, entry.build_number)


def _tied(recipe: Recipe, stack: Stack, published: Sequence[Entry]) -> Recipe | None:
    """The recipe with its frameworks in its default build string, and held to them in its host."""
    if recipe.is_noarch or recipe.package in BY_PACKAGE or recipe.package in BY_NAME:
        return recipe
    (cuda, python), tags, pins = _tags(stack), [], []
    for framework in FRAMEWORKS:
        if not (specs := _specs(recipe, framework, "build", "host", "run")):
            continue
        versions = [
            build.version
            for build in _builds(framework, stack, published)
            for alias in [Package(framework.name, build.version, f"{ALIAS_BUILD}0", 0)]
            if all(satisfies(build, spec) or satisfies(alias, spec) for spec in specs)
        ]
        if not versions:
            return None
        version = max(versions, key=version_key)
        tags.append(framework.name + version.replace(".", ""))
        if _specs(recipe, framework, "host"):  # Or conda-build might compile against another stack's build.
            pins.append(f"{framework.package} =={version} {cuda}_{python}_*")
    return replace(recipe, tags=(python, *tags), host_pins=tuple(pins)) if tags else recipe
