import sys
from typing import TYPE_CHECKING

import click

from macgpu.commands.options import dry_run_option
from macgpu.commands.output import print_warning, say
from macgpu.errors import MacgpuError

if TYPE_CHECKING:
    from macgpu.connecting.asking import Clients
    from macgpu.connecting.connection import Connection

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
    Last, it asks conda whether another setting is in the way, and fails if one is.

    \b
    Examples:
      macgpu connect https://conda.example.org/macgpu
      macgpu connect https://conda.example.org/macgpu < token.txt
      macgpu connect ./channel
    """
    from macgpu.connecting.address import folder_of, parse_address
    from macgpu.connecting.asking import ask_clients
    from macgpu.connecting.connection import plan_connection
    from macgpu_doctor.core.conda_settings import CHANNEL, describe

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
    clients = ask_clients(connection.condarc if dry_run else None)
    if obstacles := clients.obstacles(CHANNEL, connection.url):
        causes, fixes = zip(*map(describe, obstacles), strict=True)
        message = (
            f"The channel at {connection.url} answers, but conda {'would' if dry_run else 'will'} not use it."
        )
        raise MacgpuError("\n".join([message, *causes]), "\n".join(dict.fromkeys(fixes)))
    if dry_run:
        say(f"The channel at {connection.url} answers. Nothing was changed.")
    else:
        say(f"`-c macgpu` means {connection.url}.")
    if clients.program == "micromamba" and " " in str(folder_of(connection.url) or ""):
        print_warning(
            "micromamba cannot use a channel's folder that has a space in its path.",
            "Rename the disk or the folder, and connect again. Or install from an "
            "environments/NAME.explicit.txt, which works from any folder.",
        )
    _suggest(connection, clients)


def _suggest(connection: "Connection", clients: "Clients") -> None:
    from macgpu.channel.layout import FROZEN, PAGE
    from macgpu.connecting.suggestions import install_lines
    from macgpu_doctor.core.conda_settings import FROZEN_CHANNEL, describe

    url, catalog = connection.url, connection.catalog
    if not clients.program:
        say(f"No conda was found here. {url}/{PAGE} says how to get one.")
    if catalog is None:
        say("To see what it has: conda search --override-channels -c macgpu")
        return
    against_locks = clients.obstacles(FROZEN_CHANNEL, f"{url}/{FROZEN}") if catalog.locks else []
    lines = install_lines(catalog, url, with_locks=not against_locks)
    against_names = (
        clients.obstacles("conda-forge") if any("-c conda-forge" in line for line in lines) else []
    )
    for way, obstacles in (("from a lock", against_locks), ("by name", against_names)):
        for cause, fix in map(describe, obstacles):
            print_warning(f"An install {way} may fail. {cause}", fix)
    if lines:
        say("Install one whose cudatoolkit-mac is the CUDA version on your Mac:")
        say("\n".join(f"  {line}" for line in lines))
    else:
        say("The channel has no PyTorch or TensorFlow to install yet.")
