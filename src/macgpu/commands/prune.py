"""macgpu prune"""

from pathlib import Path

import click

from macgpu.commands.channel_edits import print_edit
from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_notice


@click.command("prune")
@channel_option
@dry_run_option
@json_option
def command(channel: Path, dry_run: bool, as_json: bool) -> None:
    """Delete the files of yanked and frozen packages that no lock names.

    A package is kept while any revision of a lock names it: see `macgpu lock drop`. Installs that are pinned
    to a deleted file's URL stop working, and its name can never be used for other bytes.

    \b
    Examples:
      macgpu prune --dry-run
      macgpu prune
    """
    from rich.filesize import decimal

    from macgpu.channel import open_channel
    from macgpu.channel.upkeep.pruning import prune

    edit = prune(open_channel(channel, notify=print_notice), dry_run)
    lines = [f"{'Would delete' if dry_run else 'Deleted'} {entry.path}" for entry in edit.entries]
    total = f"{decimal(sum(entry.size for entry in edit.entries))} in all."
    print_edit(edit, [*lines, total if lines else "There is nothing to prune."], as_json=as_json)
