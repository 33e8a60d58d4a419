"""`macgpu explain`."""

import click

from macgpu.commands.options import json_option


@click.command()
@click.argument("log", type=click.Path(allow_dash=True, readable=False))
@json_option
def command(log: str, as_json: bool) -> None:
    """Name the cause of a failed build, install or import.

    LOG is a file, or - for standard input. The log may be pasted text, and may be of any size. The exit
    status is 1 if a known cause is found. Otherwise the first real error in the log is shown.

    \b
    Examples:
      macgpu explain build.log
      python -c "import torch" 2>&1 | macgpu explain -
    """
    from macgpu.building.stacks import doctor_stacks
    from macgpu.errors import MacgpuError
    from macgpu.project import find_project
    from macgpu_doctor.explain.command import run

    try:
        stacks = doctor_stacks(find_project())
    except MacgpuError:  # A faulty stack file must not stop a log from being read.
        stacks = []
    raise click.exceptions.Exit(run(log, as_json, stacks))
