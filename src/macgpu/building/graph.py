"""The steps of a set of recipes, one for each package, in the order of their dependencies."""

import graphlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from macgpu.building.extensions import with_frameworks
from macgpu.building.fingerprint import inputs_of
from macgpu.building.nvidia_copies import ANY_COPY, EMPTY_BUILD, Copies, inherited_environment
from macgpu.building.recipe_files import read_recipe_files
from macgpu.building.recipes import render
from macgpu.building.stacks import Stack
from macgpu.building.steps import Step
from macgpu.channel import Entry
from macgpu.errors import MacgpuError
from macgpu.project import Project
from macgpu_doctor.core.frameworks import BY_PACKAGE


def recipe_steps(
    folder: Path,
    project: Project,
    stacks: Sequence[Stack],
    copies: Copies,
    platform: str,
    published: Sequence[Entry] = (),
) -> Iterator[Step]:
    """A step for each stack that the recipe serves, and a second one where it has a full build."""
    files, environ = read_recipe_files(folder, project), inherited_environment()
    rendered = {s: recipe for s in stacks if (recipe := render(folder, s, environ | EMPTY_BUILD, platform))}
    for stack, recipe in with_frameworks(rendered, published).items():
        yield Step(recipe, (stack,), files, inputs_of(recipe, files, stack))
        copy = copies.get((recipe.package, stack), ANY_COPY)
        full = recipe.has_full_build and render(folder, stack, {**environ, **copy.environ}, platform)
        if full and full.stem != recipe.stem:  # Only some releases of the toolkit can be packaged.
            yield Step(full, (stack,), files, inputs_of(full, files, stack), copy)


def _clash(first: Step, step: Step) -> MacgpuError:
    one, other = (f"recipes/{each.recipe.name} for the stack {each.stack.name}" for each in (first, step))
    if first.recipe.folder != step.recipe.folder:
        return MacgpuError(
            f"{one} and {other} both make {step.stem}.",
            "Rename one of the packages, or make one recipe skip that stack.",
        )
    keys = " and ".join(step.inputs.changed_keys(first.inputs)) or "the versions of CUDA and of the framework"
    return MacgpuError(
        f"{one} and {other} both make {step.stem}, although they differ in {keys}.",
        f"Put {keys} in the recipe's build/string, or skip one of the stacks.",
    )


def merge_stacks(steps: Iterable[Step], warn: Callable[[MacgpuError], None]) -> list[Step]:
    """One step for each file name: stacks share a package when they agree on the values that it uses."""
    by_stem: dict[str, Step] = {}
    for step in steps:
        if (first := by_stem.setdefault(step.stem, step)) is step:
            continue
        same_recipe = first.recipe.folder == step.recipe.folder
        if same_recipe and (first.inputs, first.recipe.host_pins) == (step.inputs, step.recipe.host_pins):
            by_stem[step.stem] = replace(first, stacks=first.stacks + step.stacks)
        elif same_recipe and first.stack.cuda == step.stack.cuda and step.recipe.package not in BY_PACKAGE:
            # A recipe that names only the toolkit must not stop the build because a stack was added.
            clash = _clash(first, step)
            warn(MacgpuError(f"{clash.message} It is built for {first.stack.name} alone.", clash.fix))
        else:
            raise _clash(first, step)
    return list(by_stem.values())


def in_order(steps: Sequence[Step]) -> list[Step]:
    """Dependencies first, and what is quick before what compiles, so that a mistake shows early."""
    graph = graphlib.TopologicalSorter({step: [s for s in steps if step.needs(s)] for step in steps})
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        circle = " -> ".join(step.recipe.name for step in error.args[1])
        raise MacgpuError(
            f"Recipes depend on each other: {circle}.", "Remove one of these requirements."
        ) from None
    ordered: list[Step] = []
    ready: list[Step] = []
    while graph.is_active():
        ready += graph.get_ready()
        ready.sort(key=lambda step: (step.recipe.needs_mac, steps.index(step)))
        ordered.append(ready.pop(0))
        graph.done(ordered[-1])
    return ordered


def with_dependencies(
    wanted: Iterable[Step], ordered: Sequence[Step], needs: Callable[[Step, Step], bool] = Step.needs
) -> list[Step]:
    chosen = set(wanted)
    for step in reversed(ordered):
        if any(needs(dependent, step) for dependent in chosen):
            chosen.add(step)
    return [step for step in ordered if step in chosen]
