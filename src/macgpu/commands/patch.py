"""macgpu patch"""

from pathlib import Path

import click

from macgpu.commands.channel_edits import print_edit
from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_notice


@click.command("patch")
@click.argument("file")
@click.option(
    "--depends", metavar="SPEC", multiple=True, help="Add a dependency, or replace the one of that name."
)
@click.option(
    "--constrains", metavar="SPEC", multiple=True, help="Add a constraint, or replace the one of that name."
)
@click.option("--drop", metavar="NAME", multiple=True, help="Remove a dependency or a constraint.")
@click.option("--reason", metavar="TEXT", help="The reason, for the channel's page and `macgpu list`.")
@click.option("--undo", is_flag=True, help="Remove all the patches of this package.")
@channel_option
@dry_run_option
@json_option
def command(
    file: str,
    depends: tuple[str, ...],
    constrains: tuple[str, ...],
    drop: tuple[str, ...],
    reason: str | None,
    undo: bool,
    channel: Path,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Correct a published package's dependencies in the index.

    The package file does not change, so nothing has to be compiled again. A second patch adds to
    the first.

    \b
    Examples:
      macgpu patch cudnn-mac-7.4.2-cuda100_2.conda --depends "cudatoolkit-mac 10.0.130" --reason "Too loose"
      macgpu patch cudnn-mac-7.4.2-cuda100_2.conda --undo
    """
    changes = depends or constrains or drop
    if undo and (changes or reason is not None):
        raise click.UsageError("--undo removes every patch of FILE, so it takes no change and no reason.")
    if not undo and not (changes and reason and reason.strip()):
        raise click.UsageError("Give --depends, --constrains or --drop, and --reason TEXT. Or give --undo.")

    from macgpu.channel import open_channel
    from macgpu.channel.upkeep.patching import patch, undo_patches

    opened = open_channel(channel, notify=print_notice)
    if reason is None:
        edit = undo_patches(opened, file, dry_run)
        verb = "Not patched:" if not edit.changed else "Would unpatch" if dry_run else "Unpatched"
    else:
        edit = patch(opened, file, reason, depends=depends, constrains=constrains, drop=drop, dry_run=dry_run)
        verb = "Already patched:" if not edit.changed else "Would patch" if dry_run else "Patched"
    lines = (
        "\n  ".join([f"{verb} {entry.path}", *(each.change for each in entry.patches)])
        for entry in edit.entries
    )
    print_edit(edit, lines, as_json=as_json)
