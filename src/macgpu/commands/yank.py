"""macgpu yank"""

from pathlib import Path

import click

from macgpu.commands.channel_edits import print_edit
from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_notice


@click.command("yank")
@click.argument("file")
@click.option("--reason", metavar="TEXT", help="The reason, for the channel's page and `macgpu list`.")
@click.option("--undo", is_flag=True, help="Put the package back in the index.")
@channel_option
@dry_run_option
@json_option
def command(file: str, reason: str | None, undo: bool, channel: Path, dry_run: bool, as_json: bool) -> None:
    """Take a package out of the index, or put it back.

    No solver will choose a yanked package. Its file stays, so installs that are pinned to its URL still
    work, and its name can never be used for other bytes.

    \b
    Examples:
      macgpu yank cudnn-mac-7.4.2-cuda100_2.conda --reason "Made from the wrong archive"
      macgpu yank cudnn-mac-7.4.2-cuda100_2.conda --undo
    """
    if undo == (reason is not None):
        raise click.UsageError("Give either --reason TEXT or --undo.")
    if reason is not None and not reason.strip():
        raise click.UsageError("--reason must say why.")

    from macgpu.channel import open_channel
    from macgpu.channel.upkeep.yanking import undo_yank, yank

    opened = open_channel(channel, notify=print_notice)
    result = undo_yank(opened, file, dry_run) if reason is None else yank(opened, file, reason, dry_run)
    if not result.changed:
        verb = "Not yanked:" if undo else "Already yanked:"
    elif dry_run:
        verb = "Would put back" if undo else "Would yank"
    else:
        verb = "Put back" if undo else "Yanked"
    print_edit(result, (f"{verb} {entry.path}" for entry in result.entries), as_json=as_json)
