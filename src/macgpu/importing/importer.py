"""Import a wheel: judge it, try relinking it, and only then hand a generated recipe to the builder."""

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from macgpu.building.build import build
from macgpu.building.choose import choose
from macgpu.building.machine import this_machine
from macgpu.building.recipe_scripts import run_script
from macgpu.building.request import Request
from macgpu.building.stacks import load_stacks
from macgpu.building.steps import Progress, StepOutcome
from macgpu.building.workspace import work_folder
from macgpu.channel import Entry, add_extras, open_channel
from macgpu.channel.storage.dependencies import Pool
from macgpu.errors import MacgpuError
from macgpu.importing.environment_file import environment_file
from macgpu.importing.package import Choices, WheelPackage, design_package
from macgpu.importing.partner import build_of
from macgpu.importing.recipe import RECIPE, helper_commands, write_project
from macgpu.importing.wheel import open_wheel
from macgpu.mutex import mutex
from macgpu.project import Project
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE


@dataclass(frozen=True)
class Imported:
    """The last outcome is for the wheel's own package. `environment` is its file's path in the channel."""

    package: WheelPackage
    outcomes: list[StepOutcome]
    succeeded: bool
    environment: str | None


def import_wheel(
    path: Path, channel: Path, source: Project, choices: Choices, progress: Progress, *, dry_run: bool = False
) -> Imported:
    """Publish the wheel at `path`, with the stacks and the recipes of `source`. The wheel is only read."""
    published = open_channel(channel).entries()  # A wrong --channel shows before a large wheel is read.
    work = work_folder()
    with tempfile.TemporaryDirectory(dir=work, prefix="import-") as folder:
        package = design_package(open_wheel(path, Path(folder)), load_stacks(source), choices, published)
        with mutex(work / ".import.lock"):  # Two imports at once would choose the same build number.
            published = open_channel(channel).entries()
            earlier = package.imported_as(published)
            siblings = _missing_siblings(package, published, earlier)
            project = write_project(
                Path(folder), source, package, package.next_build_number(published), siblings
            )
            request = Request(project, channel, recipes=(RECIPE,))
            if earlier:
                outcomes = _already_there(earlier, package, request, progress, dry_run)
            else:
                _try_relinking(package, Path(folder))
                outcomes = list(build(request, progress, dry_run=dry_run).outcomes)
    optional = (TOOLKIT_PACKAGE, CUDNN_PACKAGE)
    outcomes = [o for o in outcomes if not (o.state == "waiting" and o.step.recipe.package in optional)]
    outcomes.sort(key=lambda o: o.step.recipe.name == RECIPE)
    succeeded = outcomes[-1].is_available and all(outcome.state != "failed" for outcome in outcomes)
    environment = _add_environment(package, channel) if outcomes[-1].is_available and not dry_run else None
    return Imported(package, outcomes, succeeded, environment)


def _missing_siblings(package: WheelPackage, published: Sequence[Entry], earlier: Entry | None) -> list[str]:
    """The recipes of its alias and of the packages that it needs, where no solver would find them."""
    wanted = {} if earlier else dict(package.siblings)
    if not earlier or _admits_alias(earlier, package):
        wanted[f"{package.wheel.framework.name}-alias"] = package.alias
    pool = Pool(published)
    return [recipe for recipe, spec in wanted.items() if all(entry.yanked for entry in pool.providers(spec))]


def _admits_alias(entry: Entry, package: WheelPackage) -> bool:
    return f"{package.wheel.framework.name} <0a0" not in entry.record.get("constrains", ())


def _already_there(
    entry: Entry, package: WheelPackage, request: Request, progress: Progress, dry_run: bool
) -> list[StepOutcome]:
    """The builder's verdict on it does not count: the recipe that macgpu writes may have changed since."""
    if entry.yanked:
        raise MacgpuError(
            f"This wheel was imported as {entry.filename}, which is yanked: {entry.yank_reason}",
            f"To let users install it again: macgpu yank {entry.filename} --undo",
        )
    if not _admits_alias(entry, package):
        words = [
            entry.filename,
            "--constrains",
            package.alias,
            "--reason",
            "For add-ons",
            *request.channel_option,
        ]
        package.notes.append(
            f"For add-ons to install on it, run this and import it again: macgpu patch {shlex.join(words)}"
        )
    (step,) = choose(request, (), this_machine().platform, progress.warning).named
    outcomes = [StepOutcome(step, "published", file=request.channel.absolute() / entry.path)]
    shutil.rmtree(request.project.recipes / RECIPE)
    if any(request.project.recipes.iterdir()):  # Its alias.
        outcomes += build(replace(request, recipes=()), progress, dry_run=dry_run).outcomes
    return outcomes


def _try_relinking(package: WheelPackage, scratch: Path) -> None:
    """Run the recipe's helpers dry, so that what they refuse is refused before the channel changes."""
    with tempfile.TemporaryDirectory(dir=scratch) as prefix:
        try:
            for helper, *arguments in helper_commands(package, str(package.wheel.path.absolute()), prefix):
                run_script(f"scripts/helpers/{helper}", *arguments, *["--dry-run"] * (helper == "relink.py"))
        except MacgpuError as error:
            message = f"{package.wheel.path.name} cannot be imported: {error.message}"
            raise MacgpuError(message, error.fix) from None


def _add_environment(package: WheelPackage, folder: Path) -> str | None:
    channel = open_channel(folder)
    published = channel.entries()
    entry = package.imported_as(published)
    if not (framework := package.partner or (entry and build_of(entry))):
        return None
    path, content = environment_file(framework, published)
    if channel.read(path) != content:
        add_extras(channel, {path: content})
    return path
