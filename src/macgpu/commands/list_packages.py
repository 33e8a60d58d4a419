"""macgpu list"""

from pathlib import Path

import click

from macgpu.commands.options import channel_option, json_option
from macgpu.commands.output import print_json, print_notice, print_table, say
from macgpu.findings import REPORT_VERSION

_HEADINGS = ("File", "Subdir", "CUDA", "Size", "Audit", "Tested on a Mac", "Notes")


@click.command("list")
@channel_option
@json_option
def command(channel: Path, as_json: bool) -> None:
    """Show the channel's packages, yanked ones included.

    \b
    Examples:
      macgpu list
      macgpu list --channel /srv/macgpu --json
    """
    from rich.filesize import decimal

    from macgpu.channel import open_channel

    opened = open_channel(channel, notify=print_notice)
    opened.finish_interrupted()
    entries = opened.entries()
    if as_json:
        print_json({"version": REPORT_VERSION, "packages": [entry.document() for entry in entries]})
    elif not entries:
        say(f"{channel} has no packages." if opened.exists() else f"There is no channel at {channel} yet.")
    else:
        rows = (
            (
                entry.filename,
                entry.subdir,
                entry.stack or "-",
                decimal(entry.size),
                entry.audit,
                "yes" if entry.tested_on_mac else "no",
                " ".join((f"yanked: {entry.yank_reason}" if entry.yanked else entry.gpus).split()),
            )
            for entry in entries
        )
        print_table(_HEADINGS, rows)
