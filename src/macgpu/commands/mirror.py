"""macgpu mirror"""

from pathlib import Path

import click

from macgpu.commands.channel_edits import privacy_warning
from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_json, print_notice, print_warning, say
from macgpu.findings import REPORT_VERSION


@click.command("mirror")
@click.argument("dest")
@channel_option
@dry_run_option
@json_option
def command(dest: str, channel: Path, dry_run: bool, as_json: bool) -> None:
    """Copy the channel to a folder, S3 or SFTP, through rclone.

    The copy stays usable while it is updated, and an interrupted run can be repeated. The command stops if
    DEST has changes that this channel lacks. Tokens are never copied, so DEST needs its own access rules.

    \b
    Examples:
      macgpu mirror /Volumes/Backup/macgpu
      macgpu mirror s3://bucket/macgpu            keys and endpoint from AWS_ variables
      macgpu mirror sftp://me@host/srv/macgpu     through your own ssh
      macgpu mirror remote:macgpu                 any remote of `rclone config`
    """
    from macgpu.channel import open_channel
    from macgpu.serving.destinations import parse_destination
    from macgpu.serving.mirror import prepare_mirror

    destination = parse_destination(dest)
    with prepare_mirror(open_channel(channel, notify=print_notice), destination, print_notice) as mirror:
        if warning := privacy_warning(mirror.entries):
            print_warning(warning, f"Make sure that {destination.shown} cannot be read by the public.")
        for entry in mirror.unyanked:
            print_warning(
                f"{entry.filename} is yanked at {destination.shown} ({entry.yank_reason}). This channel has "
                "undone that yank, so the mirror will offer the package again.",
                "If it should stay yanked, yank it in this channel and mirror again.",
            )
        if mirror.compared_by_size:
            print_warning(
                f"{destination.shown} has no checksums for some packages, so only their sizes were compared.",
                "To check their bytes, run `macgpu verify` on the copy.",
            )
        new = [entry.path for entry in mirror.new]
        for path in new:
            say(f"{'Would copy' if dry_run else 'Copying'} {path}", err=as_json)
        if not dry_run:
            mirror.copy()
    if as_json:
        facts = {"holds_cudnn": mirror.holds_cudnn, "holds_toolkit": mirror.holds_toolkit}
        print_json({"version": REPORT_VERSION, "destination": destination.shown, "new": new, **facts})
    else:
        counts = f"{len(new)} of {len(mirror.entries)} packages new, then the page and the indexes"
        say(f"{'Would mirror' if dry_run else 'Mirrored'} to {destination.shown}: {counts}.")
