"""macgpu sources"""

import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from macgpu.commands.options import (
    FOLDER,
    cuda_option,
    dry_run_option,
    json_option,
    recipe_names,
    stack_option,
)
from macgpu.commands.output import print_notice, print_table, report

if TYPE_CHECKING:
    from macgpu.sources import SourcesReport


@click.command("sources", short_help="Download and check every source, on any machine.")
@click.argument("recipes", nargs=-1, metavar="[RECIPE]...", shell_complete=recipe_names)
@cuda_option
@stack_option
@click.option(
    "--to", type=FOLDER, metavar="DIR", help="Keep the sources in DIR, for `macgpu build --sources`."
)
@dry_run_option
@json_option
def command(
    recipes: tuple[str, ...],
    cuda: tuple[str, ...],
    stacks: tuple[str, ...],
    to: Path | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Download the sources of each RECIPE (default: all), check their hashes, try the source edits, and
    solve the environments for macOS 10.13. One run reports every problem.

    With --to, a second run downloads only what is missing. If a download fails, you can put a copy of the
    file in DIR under any name, and it is used if its hash is right.

    \b
    Examples:
      macgpu sources
      macgpu sources tensorflow --cuda 10.0 --to ~/macgpu-sources
      macgpu sources --to ~/macgpu-sources --dry-run    list what the folder has and lacks
    """
    from macgpu.building.request import Request
    from macgpu.project import find_project
    from macgpu.sources import check_sources

    folder = to and to.expanduser()
    request = Request(find_project(), Path("channel"), recipes, cuda=cuda, stacks=stacks)
    result = check_sources(request, folder, print_notice, dry_run=dry_run)
    if dry_run and not as_json:
        rows = ((each.recipe, each.name, each.state, each.address) for each in result.sources)
        print_table(("Recipe", "Source", "State", "Address"), rows)
    report(
        result.findings,
        as_json=as_json,
        all_clear="Nothing was downloaded or solved." if dry_run else _summary(result, folder),
        sources=[asdict(source) for source in result.sources],
        edits=result.edits,
        environments=result.environments,
    )


def _summary(result: "SourcesReport", folder: Path | None) -> str:
    states = Counter(source.state for source in result.sources)
    counts = ", ".join(f"{count} {state}" for state, count in sorted(states.items())) or "none"
    text = f"Sources: {counts}. Edits that match: {result.edits}. Environments solved: {result.environments}."
    return f"{text}\nTo use them: macgpu build --sources {shlex.quote(str(folder))}" if folder else text
