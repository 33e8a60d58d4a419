"""`serve` and `token add` may come before the first build. More often, they are run in the wrong folder."""

from typing import TYPE_CHECKING

from macgpu.commands.output import print_warning

if TYPE_CHECKING:
    from macgpu.channel import Channel


def create_if_missing(channel: "Channel", *, dry_run: bool = False) -> None:
    from macgpu.channel import open_channel

    if channel.exists():
        return
    if not dry_run:
        open_channel(channel.root, create=True, notify=channel.notify)
    print_warning(
        f"{'Would make' if dry_run else 'Made'} a new, empty channel at {channel.root}.",
        "If you meant an existing channel, give its folder with --channel.",
    )
