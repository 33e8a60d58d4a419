"""macgpu build"""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from macgpu.commands.options import (
    channel_option,
    cuda_option,
    dry_run_option,
    json_option,
    recipe_names,
    stack_option,
)
from macgpu.commands.output import print_json, say
from macgpu.errors import MacgpuError
from macgpu.findings import REPORT_VERSION

if TYPE_CHECKING:
    from macgpu.building.kept_sources import KeptSources


nvidia_files_option = click.option(
    "--no-nvidia-files",
    "nvidia_files",
    flag_value=False,
    default=lambda: os.environ.get("MACGPU_NVIDIA_FILES") != "0",
    help="Make only the empty builds of the toolkit and cuDNN, so that no file of NVIDIA's is published.",
)


@click.command("build", short_help="Build the recipes, and publish the packages.")
@click.argument("recipes", nargs=-1, metavar="[RECIPE|PATH]...", shell_complete=recipe_names)
@cuda_option
@stack_option
@click.option(
    "--toolkit",
    multiple=True,
    type=click.Path(path_type=Path),
    envvar="MACGPU_TOOLKIT",
    help="Package the CUDA runtime from NVIDIA's .dmg or from a toolkit's folder. May be repeated.",
)
@click.option(
    "--cudnn",
    multiple=True,
    type=click.Path(path_type=Path),
    envvar="MACGPU_CUDNN",
    help="Package cuDNN from NVIDIA's archive or from a folder. May be repeated.",
)
@click.option(
    "--accept-nvidia-license",
    is_flag=True,
    envvar="MACGPU_ACCEPT_NVIDIA_LICENSE",
    help="Accept NVIDIA's licenses, and download the toolkit and cuDNN where there is no other copy.",
)
@nvidia_files_option
@click.option(
    "--fewer-gpus",
    is_flag=True,
    help="Publish a framework even if solvers would prefer it to a build that runs on more GPUs.",
)
@click.option(
    "--sources",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="MACGPU_SOURCES",
    metavar="DIR",
    help="Take every source from this folder, which `macgpu sources --to` has filled.",
)
@click.option("--fresh", is_flag=True, help="Discard the kept compile, and start from the beginning.")
@click.option("--on", metavar="USER@MAC", help="Compile on this High Sierra Mac, over SSH.")
@click.option("--cancel", is_flag=True, help="With --on: stop the build that the Mac is running.")
@click.option(
    "--builder", type=click.Choice(["conda-build", "boa"]), default="conda-build", show_default=True
)
@channel_option
@dry_run_option
@json_option
def command(
    recipes: tuple[str, ...],
    cuda: tuple[str, ...],
    stacks: tuple[str, ...],
    toolkit: tuple[Path, ...],
    cudnn: tuple[Path, ...],
    accept_nvidia_license: bool,
    nvidia_files: bool,
    fewer_gpus: bool,
    sources: Path | None,
    fresh: bool,
    on: str | None,
    cancel: bool,
    builder: Literal["conda-build", "boa"],
    channel: Path,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Build each RECIPE (default: all) and what it needs, audit the packages, and publish them.

    A PATH is the folder of any conda-build recipe. Packages that are already published are skipped, and a
    compile continues from the last attempt. A Mac that compiles also packages its installed toolkit and
    cuDNN. A package that waits for a Mac or for NVIDIA's files is listed with the command that builds it, and
    counts as a failure only if you named it.

    \b
    Examples:
      macgpu build --dry-run
      macgpu build cudatoolkit --toolkit ~/Downloads/cuda_10.0.130_mac.dmg
      macgpu build cudnn --cudnn ~/Downloads/cudnn-10.0-osx-x64-v7.4.2.24.tgz
      macgpu build pytorch --cuda 10.0 --on me@mac.local
      macgpu build --stack pytorch-1.7
      macgpu build ~/src/my-library/recipe
      macgpu build --on me@mac.local --cancel
    """
    if cancel and (on is None or dry_run):
        raise click.UsageError("--cancel goes with --on USER@MAC, and not with --dry-run.")
    if on is not None and builder == "boa":
        raise click.UsageError("A runner builds with conda-build. Leave out --builder boa, or --on.")
    source_of = click.get_current_context().get_parameter_source
    for name in () if nvidia_files else ("toolkit", "cudnn", "accept_nvidia_license"):
        if source_of(name) == click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(
                f"--{name.replace('_', '-')} packages NVIDIA's files, so it does not go with "
                "--no-nvidia-files or MACGPU_NVIDIA_FILES=0."
            )
    if cancel and on is not None:
        _cancel(on, as_json)
        return

    from macgpu.building.build import build
    from macgpu.building.request import Request
    from macgpu.commands.build_progress import build_progress, outcome_document, print_outcomes
    from macgpu.project import find_project

    started_as = os.environ.get("MACGPU_BUILD_COMMAND") or "macgpu build"
    request = Request(
        find_project(),
        channel,
        recipes,
        cuda=cuda,
        stacks=stacks,
        toolkit=toolkit,
        cudnn=cudnn,
        nvidia_files=nvidia_files,
        fewer_gpus=fewer_gpus,
        accept_nvidia_license=accept_nvidia_license,
        builder=builder,
        fresh=fresh,
        sources=_kept_folder(sources) if sources else None,
        command=started_as,
        with_extras=True,
    )
    with build_progress() as progress:
        if on is None:
            report = build(request, progress, dry_run=dry_run)
        else:
            from macgpu.runner.remote_build import build_on

            report = build_on(on, request, progress, dry_run=dry_run)
    if as_json:
        print_json(
            {"version": REPORT_VERSION, "steps": [outcome_document(outcome) for outcome in report.outcomes]}
        )
    else:
        print_outcomes(report.outcomes)
    if not report.succeeded:
        raise click.exceptions.Exit(1)


def _kept_folder(given: Path) -> "KeptSources":
    from macgpu.sources import KeptFolder

    if not (folder := given.expanduser()).is_dir():
        raise MacgpuError(
            f"There is no folder {given} to take the sources from.",
            f"Fill it first: macgpu sources --to {shlex.quote(str(folder))}",
        )
    return KeptFolder(folder.resolve())


def _cancel(destination: str, as_json: bool) -> None:
    from macgpu.runner.remote_build import cancel_on

    stopped = cancel_on(destination)
    if as_json:
        print_json({"version": REPORT_VERSION, "cancelled": stopped})
    else:
        say(f"Cancelled {', '.join(stopped)}." if stopped else f"{destination} is not building anything.")
