"""macgpu list"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from macgpu.commands.channel_edits import privacy_warning
from macgpu.commands.options import channel_option, json_option
from macgpu.commands.output import print_json, print_notice, print_table, say
from macgpu.findings import REPORT_VERSION

if TYPE_CHECKING:
    from macgpu.channel import Entry

_HEADINGS = ("File", "Subdir", "CUDA", "Size", "Audit", "Tested on a Mac", "Notes")


def _notes(entry: "Entry", left_out: str) -> Iterator[str]:
    if entry.yanked:
        yield f"{'pruned and ' * entry.pruned}yanked: {entry.yank_reason}"
    elif entry.gpus:
        yield entry.gpus
        if left_out:
            yield f"unlike another build, it leaves out {left_out}"
    if entry.holds_nvidia_files and not entry.pruned:
        yield "holds NVIDIA's files"
    yield from (f"patched ({patch.change}): {patch.reason}" for patch in entry.patches)
    yield from dict.fromkeys(result.summary for result in entry.smoke_results)


@click.command("list")
@channel_option
@json_option
def command(channel: Path, as_json: bool) -> None:
    """Show the channel's packages, yanked ones included.

    Among the builds of a package, the one that runs on the most GPUs comes first.

    \b
    Examples:
      macgpu list
      macgpu list --channel /srv/macgpu --json
    """
    from rich.filesize import decimal

    from macgpu.channel import open_channel
    from macgpu.channel.storage.coverage import widest_first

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
                " ".join("; ".join(_notes(entry, left_out)).split()),
            )
            for entry, left_out in widest_first(entries)
        )
        print_table(_HEADINGS, rows)
        if warning := privacy_warning(entries):
            say(warning)
