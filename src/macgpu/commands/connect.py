import sys

import click

from macgpu.commands.options import dry_run_option
from macgpu.commands.output import print_warning, say

_LONGEST_LINE = 4096


def _ask_token() -> str:
    if sys.stdin is None:
        return ""
    if not sys.stdin.isatty():
        return sys.stdin.buffer.readline(_LONGEST_LINE).decode("utf-8-sig", errors="replace")
    token: str = click.prompt("Token", hide_input=True, default="", show_default=False, err=True)
    return token


@click.command("connect")
@click.argument("url")
@click.option("--user", default="", metavar="NAME", help="Your name there. `macgpu serve` does not need it.")
@dry_run_option
def command(url: str, user: str, dry_run: bool) -> None:
    """Make `conda install -c macgpu` use the channel at URL.

    Asks for your token, or reads it from standard input, and checks it. Then writes the address to
    ~/.condarc and the token to ~/.netrc, and keeps everything else in both. URL may be a folder.

    \b
    Examples:
      macgpu connect https://conda.example.org/macgpu
      macgpu connect https://conda.example.org/macgpu < token.txt
      macgpu connect ./channel
    """
    from macgpu.connecting.address import parse_address
    from macgpu.connecting.connection import plan_connection

    address = parse_address(url)
    if address.is_exposed:
        print_warning(
            f"{address.url} is plain HTTP: others on the network can read your token and alter the packages.",
            "Ask the channel's owner for an https:// address.",
        )
    connection = plan_connection(address, user, _ask_token)
    for warning in connection.warnings:
        print_warning(warning)
    if not dry_run:
        connection.save()
    for edit in connection.edits:
        say(f"{'Would store' if dry_run else 'Stored'} {edit.description} in {edit.path}.")
    if dry_run:
        say(f"The channel at {connection.url} answers. Nothing was changed.")
    else:
        say(f"`-c macgpu` means {connection.url}. Next, for example:")
        say("  conda create -n pytorch -c macgpu -c conda-forge pytorch-cuda-mac")
