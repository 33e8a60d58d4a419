from pathlib import Path

import click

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

    Packages go first, then the indexes, then the locks, so the copy can be used throughout, and an
    interrupted run can be run again. A channel that lacks a change which DEST has is refused. Tokens are
    never copied: DEST needs access rules of its own.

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
        if mirror.holds_cudnn:
            print_warning(
                "This channel holds NVIDIA's cuDNN, so it should stay private.",
                f"Make sure that {destination.shown} cannot be read by the public.",
            )
        if mirror.compared_by_size:
            print_warning(
                f"{destination.shown} has no checksums for some packages: only their sizes were compared.",
                "To check their bytes, run `macgpu verify` on the copy.",
            )
        new = [entry.path for entry in mirror.new]
        for path in new:
            say(f"{'Would copy' if dry_run else 'Copying'} {path}", err=as_json)
        if not dry_run:
            mirror.copy()
    if as_json:
        facts = {"destination": destination.shown, "new": new, "holds_cudnn": mirror.holds_cudnn}
        print_json({"version": REPORT_VERSION, **facts})
    else:
        counts = f"{len(new)} of {len(mirror.entries)} packages new, then the page and the indexes"
        say(f"{'Would mirror' if dry_run else 'Mirrored'} to {destination.shown}: {counts}.")
