"""Turn a request into the steps that it means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from macgpu.building import graph
from macgpu.building.nvidia_copies import ANY_COPY, match_copies
from macgpu.building.recipes import recipe_folders
from macgpu.building.releases import unmade_releases
from macgpu.building.request import Request
from macgpu.building.stacks import choose_stacks, load_stacks
from macgpu.building.steps import Step
from macgpu.channel import Entry
from macgpu.errors import MacgpuError
from macgpu.formats.specs import satisfies
from macgpu.project import Project
from macgpu_doctor.core.frameworks import BY_PACKAGE, TOOLKIT_PACKAGE


@dataclass(frozen=True)
class Choice:
    """The steps in order, and those among them that the user asked for by name."""

    steps: Sequence[Step]
    named: frozenset[Step]


def choose(
    request: Request, published: Sequence[Entry], platform: str, warn: Callable[[str], None]
) -> Choice:
    """`published` is what the channel has. It can meet the requirements of an add-on."""
    project = request.project
    stacks = choose_stacks(load_stacks(project), request.cuda, request.stacks)
    copies = match_copies(request.toolkit, request.cudnn, stacks, warn) if request.nvidia_files else {}

    ours = recipe_folders(project)
    paths = {given: folder for given in request.recipes if (folder := _folder(given, ours))}
    folders = list(dict.fromkeys([*ours, *paths.values()]))
    steps = [
        step
        for path in folders
        for step in graph.recipe_steps(path, project, stacks, copies, platform, published)
        if request.nvidia_files or not step.nvidia
    ]
    if unmade := list(unmade_releases(folders, stacks, steps)):
        fixes = dict.fromkeys(release.fix for release in unmade)
        raise MacgpuError("\n".join(release.message for release in unmade), "\n".join(fixes))
    # A recipe from another folder takes the place of one of ours that makes the same file.
    replaced = {step.stem for step in steps if step.recipe.folder not in ours}
    steps = [step for step in steps if step.recipe.folder not in ours or step.stem not in replaced]
    steps.sort(key=lambda step: stacks.index(step.stack))
    steps = graph.in_order(graph.merge_stacks(steps, lambda clash: warn(f"{clash.message} {clash.fix}")))
    if not request.recipes:
        return Choice(steps, frozenset())

    named = [step for given in request.recipes for step in _named(given, paths.get(given), steps, ours)]
    with_a_copy = [step for step in steps if step.given_copy]
    if not request.accept_nvidia_license:  # `build cudnn --cudnn X` means the stack that X is for.
        given = {step.recipe.package for step in with_a_copy}
        named = [s for s in named if s.given_copy or not s.nvidia or s.recipe.package not in given]
    chosen = graph.with_dependencies(
        [*named, *with_a_copy], steps, lambda step, other: relies_on(step, other, project, published)
    )
    aliases = [step for step in steps if step.recipe.is_alias and any(map(step.needs, chosen))]
    # `build cudatoolkit` with no toolkit at hand has succeeded once the empty build is made.
    required = frozenset(s for s in named if s.nvidia is not ANY_COPY or s.recipe.package != TOOLKIT_PACKAGE)
    return Choice([step for step in steps if step in chosen or step in aliases], required)


def relies_on(step: Step, other: Step, project: Project, published: Sequence[Entry]) -> bool:
    """Whether `step` needs that very step, and not just any build of its package that the channel has."""
    if not step.needs(other):
        return False
    is_compiled_framework = step.recipe.needs_mac and step.recipe.package in BY_PACKAGE
    if other.nvidia and is_compiled_framework:  # Wherever its recipe is, the empty build will not do.
        return True
    return not _channel_has(other.recipe.package, step, project, published)


def _channel_has(package: str, step: Step, project: Project, published: Sequence[Entry]) -> bool:
    """Whether the channel meets a requirement of an add-on or an alias. Others need their stack's build."""
    recipe = step.recipe
    takes_any_build = recipe.is_alias or recipe.is_noarch or recipe.folder.parent != project.recipes
    return takes_any_build and any(
        all(satisfies(entry, spec) for spec in step.specs_for(package))
        for entry in published
        if entry.name == package and not entry.yanked and f"{recipe.package} <0a0" not in entry.constrains
    )


def _folder(given: str, ours: Sequence[Path]) -> Path | None:
    """The recipe's folder, if `given` is a path. A project's folder means the recipe inside it."""
    path = Path(given).expanduser() if given.startswith("~/") else Path(given)
    path = path.parent if path.name == "meta.yaml" else path
    is_our_name = given.lower() in (folder.name.lower() for folder in ours)
    for folder in (path, *(() if is_our_name else (path / "recipe", path / "conda.recipe"))):
        if (folder / "meta.yaml").is_file():
            return next((own for own in ours if own.samefile(folder)), folder.resolve())
    return None


def _named(given: str, folder: Path | None, steps: Sequence[Step], ours: Sequence[Path]) -> list[Step]:
    """A name is a recipe's, or else its package's."""
    name = (folder or Path(given.removesuffix("meta.yaml"))).name.lower()
    if folder is None and Path(given).is_dir() and "/" in given:
        raise MacgpuError(f"{given} has no meta.yaml.", "Give the folder of a conda-build recipe.")
    folder = folder or next((own for own in ours if own.name.lower() == name), None)
    found = [step for step in steps if step.recipe.folder == folder]
    if not found and (folder is None or folder in ours):
        found = [step for step in steps if step.recipe.package == name]
    if found:
        return found
    if folder:
        raise MacgpuError(
            f"{f'recipes/{name}' if folder in ours else folder} makes nothing for the chosen stacks. "
            "Either the recipe skips them, or none of them has the framework that it requires.",
            "Leave out --cuda and --stack. `macgpu build --dry-run` lists what each stack has.",
        )
    raise MacgpuError(
        f"There is no recipe named {given}.",
        f"Choose from {', '.join(own.name for own in ours)}, or give the path of a recipe's folder.",
    )
