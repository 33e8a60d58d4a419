"""macgpu import-wheel"""

import re
from pathlib import Path

import click

from macgpu.commands.build import nvidia_files_option
from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_json, say
from macgpu.findings import REPORT_VERSION


def _version(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,2}\.\d{1,2})(\.\d+)?", value.strip(), re.ASCII)):
        raise click.BadParameter("give a major and a minor version, such as 3.7 or 10.1.")
    return match[1]


@click.command("import-wheel", short_help="Turn a CUDA wheel of PyTorch or TensorFlow into a package.")
@click.argument("wheel", type=click.Path(path_type=Path))
@click.option(
    "--python",
    metavar="VERSION",
    callback=_version,
    help="The wheel's Python version, if macgpu cannot detect it.",
)
@click.option(
    "--cuda",
    metavar="VERSION",
    callback=_version,
    help="The wheel's CUDA version, if macgpu cannot detect it.",
)
@click.option("--without", multiple=True, metavar="NAME", help="Leave a dependency out. May be repeated.")
@click.option(
    "--fewer-gpus",
    is_flag=True,
    help="Import the wheel even if solvers would prefer it to a build that runs on more GPUs.",
)
@nvidia_files_option
@channel_option
@dry_run_option
@json_option
def command(
    wheel: Path,
    python: str | None,
    cuda: str | None,
    without: tuple[str, ...],
    fewer_gpus: bool,
    nvidia_files: bool,
    channel: Path,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Relink WHEEL, audit it, and publish it as pytorch-cuda-mac or tensorflow-gpu-mac.

    The command also makes an environment file, the alias that add-ons depend on, and cudatoolkit-mac and
    cudnn-mac if the channel lacks them. After importing PyTorch, you can import the torchvision wheel that
    goes with it. The wheel file is never changed.

    \b
    Examples:
      macgpu import-wheel torch-1.4.0-cp37-cp37m-macosx_10_13_x86_64.whl --dry-run
      macgpu import-wheel tensorflow-2.2.0-cp37-cp37m-macosx_10_13_x86_64.whl --cuda 10.1
    """
    from macgpu.commands.build_progress import build_progress, outcome_document, print_outcomes
    from macgpu.importing.importer import import_wheel
    from macgpu.importing.package import Choices
    from macgpu.project import find_project

    with build_progress() as progress:
        choices = Choices(python, cuda, without, fewer_gpus, nvidia_files)
        result = import_wheel(wheel, channel, find_project(), choices, progress, dry_run=dry_run)
    package = result.package
    if as_json:
        print_json(
            {
                "version": REPORT_VERSION,
                "package": result.outcomes[-1].step.stem,
                "python": package.python,
                "cuda": package.stack.cuda,
                "cudnn": package.stack.cudnn,
                "gpus": package.wheel.gpus,
                "depends": package.depends,
                "environment": result.environment,
                "notes": package.notes,
                "steps": [outcome_document(outcome) for outcome in result.outcomes],
            }
        )
    else:
        versions = f"Python {package.python}, CUDA {package.stack.cuda} and cuDNN {package.stack.cudnn}"
        say(
            f"{package.wheel.framework.title} {package.version} for {versions}: "
            f"{package.wheel.gpus or 'no GPU code of its own'}"
        )
        say(f"From conda-forge: {'; '.join(package.third_party) or 'only Python'}")
        for note in package.notes:
            say(f"note: {note}")
        say()
        print_outcomes(result.outcomes)
        if result.environment:
            say(f"\nThe environment file is {channel / result.environment}")
    if not result.succeeded:
        raise click.exceptions.Exit(1)
