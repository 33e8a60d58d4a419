"""Options that several commands share."""

from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)

channel_option = click.option(
    "--channel",
    type=FOLDER,
    default="channel",
    show_default=True,
    metavar="DIR",
    help="The channel's folder, which holds osx-64/ and noarch/.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")
cuda_option = click.option(
    "--cuda",
    multiple=True,
    metavar="VERSION",
    help="Use only the stacks (sets of versions) that have this CUDA toolkit. May be repeated.",
)
stack_option = click.option(
    "--stack",
    "stacks",
    multiple=True,
    metavar="NAME",
    help="Use only this stack (set of versions). May be repeated.",
)


def recipe_names(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    from macgpu.project import find_project

    names = (path.parent.name for path in find_project().recipes.glob("*/meta.yaml"))
    return sorted(name for name in names if name.startswith(start))
