"""macgpu record"""

from pathlib import Path

import click

from macgpu.commands.channel_edits import print_edit
from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_notice


@click.command("record")
@click.argument("report", metavar="SMOKE-REPORT", type=click.Path(path_type=Path))
@channel_option
@dry_run_option
@json_option
def command(report: Path, channel: Path, dry_run: bool, as_json: bool) -> None:
    """Record the GPU and macOS on which a build passed or failed.

    Give the report that `macgpu smoke` wrote on an owner's Mac. The channel's page and `macgpu list` then
    show the result beside the exact builds that were tested.

    \b
    Examples:
      macgpu record macgpu-smoke.json
    """
    from macgpu.channel import open_channel
    from macgpu.channel.upkeep.recording import record

    edit = record(open_channel(channel, notify=print_notice), report, dry_run)
    verb = "Already recorded:" if not edit.changed else "Would record" if dry_run else "Recorded"
    lines = (f"{verb} {entry.path} {entry.smoke_results[0].summary}" for entry in edit.entries)
    print_edit(edit, lines, as_json=as_json)
