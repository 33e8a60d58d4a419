"""Import a wheel: judge it, try relinking it, and only then hand a generated recipe to the builder."""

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
from macgpu.channel import Channel, Entry, add_extras, open_channel
from macgpu.channel.storage.coverage import narrower_build
from macgpu.channel.storage.dependencies import Pool
from macgpu.errors import MacgpuError
from macgpu.formats.conda_package import read_info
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
            opened = open_channel(channel)
            published = opened.entries()
            earlier = _earlier_import(package, opened)
            number = earlier.build_number if earlier else package.next_build_number(published)
            siblings = _missing_siblings(package, published, earlier)
            request = Request(
                write_project(Path(folder), source, package, number, siblings),
                channel,
                recipes=(RECIPE,),
                nvidia_files=choices.nvidia_files,
                fewer_gpus=choices.fewer_gpus,
            )
            if earlier:
                outcomes = _already_there(earlier, request, progress, dry_run)
            else:
                if not choices.fewer_gpus:
                    _refuse_fewer_gpus(package, number, opened)
                _try_relinking(package, Path(folder))
                outcomes = list(build(request, progress, dry_run=dry_run).outcomes)
    outcomes = sorted(
        filter(_was_asked_for, outcomes), key=lambda outcome: outcome.step.recipe.name == RECIPE
    )
    succeeded = outcomes[-1].is_available and all(outcome.state != "failed" for outcome in outcomes)
    environment = _add_environment(package, channel) if outcomes[-1].is_available and not dry_run else None
    return Imported(package, outcomes, succeeded, environment)


def _was_asked_for(outcome: StepOutcome) -> bool:
    """A full toolkit or cuDNN that waits for NVIDIA's files is for `macgpu build` to make."""
    return outcome.state != "waiting" or outcome.step.recipe.package not in (TOOLKIT_PACKAGE, CUDNN_PACKAGE)


def _earlier_import(package: WheelPackage, channel: Channel) -> Entry | None:
    """The package that this wheel has become, unless it lacks the pins that keep a CPU build out."""
    entry = package.imported_as(channel.entries())
    if not entry:
        return None
    if entry.yanked:
        raise MacgpuError(
            f"This wheel was imported as {entry.filename}, which is yanked: {entry.yank_reason}",
            f"To let users install it again, run: macgpu yank {entry.filename} --undo",
        )
    if f"condarc.d/{package.name}.yml" in (read_info(channel.root / entry.path).paths or {}):
        return entry
    package.notes.append(
        f"An earlier macgpu imported this wheel as {entry.filename}, which pip or micromamba can replace "
        "with a CPU build. The new build prevents that."
    )
    return None


def _refuse_fewer_gpus(package: WheelPackage, number: int, channel: Channel) -> None:
    """`publish` would refuse it too, but only after the build, with its alias already in the channel."""
    build_string = f"{package.build_prefix}_{number}"
    record = {
        "name": package.name,
        "version": package.version,
        "build": build_string,
        "build_number": number,
        "track_features": " ".join(package.track_features),
        "size": 0,
        "sha256": "",
    }
    filename = f"{package.name}-{package.version}-{build_string}.conda"
    entry = Entry.from_record(filename, "osx-64", record, gpus=package.wheel.gpus)
    for finding in narrower_build(channel.catalog(), entry, "error"):
        raise MacgpuError(f"{package.wheel.path.name} was not imported. {finding.message}", finding.fix)


def _missing_siblings(package: WheelPackage, published: Sequence[Entry], earlier: Entry | None) -> list[str]:
    """The recipes of its alias and of the packages that it needs, where no solver would find them."""
    wanted = {**({} if earlier else package.siblings), f"{package.wheel.framework.name}-alias": package.alias}
    pool = Pool(published)
    return [recipe for recipe, spec in wanted.items() if all(entry.yanked for entry in pool.providers(spec))]


def _already_there(entry: Entry, request: Request, progress: Progress, dry_run: bool) -> list[StepOutcome]:
    """The builder's verdict on it does not count: the recipe that macgpu writes may have changed since."""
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
