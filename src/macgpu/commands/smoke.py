"""`macgpu smoke`."""

import click

from macgpu.commands.options import json_option


@click.command("smoke")
@click.option(
    "--python",
    type=click.Path(),
    metavar="PATH",
    help="A Python, or an environment's folder, to use in place of the active one.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, readable=False),
    default="macgpu-smoke.json",
    show_default=True,
    help="Where to write the report.",
)
@click.option(
    "--timeout",
    type=click.IntRange(min=1),
    default=900,
    show_default=True,
    metavar="SECONDS",
    help="How long each framework may take.",
)
@json_option
def command(python: str | None, report: str, timeout: int, as_json: bool) -> None:
    """Try each installed framework on the GPU, and write a report.

    The test imports PyTorch and TensorFlow in the active environment. It runs a matrix product, a convolution
    and a few training steps on the GPU and on the CPU, compares the results, and prints both times. A crash
    is caught and explained.

    \b
    Examples:
      conda activate NAME && macgpu smoke
      macgpu smoke --python ~/miniforge3/envs/pytorch
    """
    from macgpu_doctor.smoke.command import run

    raise click.exceptions.Exit(run(python, report, timeout, as_json))
