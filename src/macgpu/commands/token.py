from pathlib import Path
from typing import TYPE_CHECKING

import click

from macgpu.commands.new_channel import create_if_missing
from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_json, print_notice, print_table, say
from macgpu.errors import MacgpuError
from macgpu.findings import REPORT_VERSION

if TYPE_CHECKING:
    from macgpu.channel import Channel
    from macgpu.serving.tokens import Token, TokenStore

_INVITATION = """\
The token for {name} is shown only once. Send it with the message below, and replace ADDRESS with the
address of your server, such as https://conda.example.org:8443/macgpu. If you made the server's
certificate yourself, send cert.pem too.

    You can now install PyTorch or TensorFlow with CUDA on your Mac.
    1. Open ADDRESS in a browser. Sign in with the name {name}, and your token as the password.
    2. Download macgpu-doctor.pyz from that page, and copy the page's install command into Terminal:
       python ~/Downloads/macgpu-doctor.pyz install ADDRESS
    Keep the token private.{validity}"""


def _open(folder: Path) -> tuple["Channel", "TokenStore"]:
    from macgpu.channel import open_channel
    from macgpu.serving.tokens import TokenStore

    channel = open_channel(folder, notify=print_notice)
    return channel, TokenStore(channel)


def _expiry(context: click.Context, option: click.Parameter, text: str | None) -> str:
    from macgpu.serving.tokens import parse_expiry

    try:
        return "" if text is None else parse_expiry(text)
    except MacgpuError as error:
        raise click.BadParameter(f"{error.message} {error.fix}") from None


@click.group("token")
def command() -> None:
    """Manage who may read the channel through `macgpu serve`.

    \b
    Examples:
      macgpu token add alice
      macgpu token list
      macgpu token revoke alice
    """


@command.command()
@click.argument("name")
@click.option(
    "--expires",
    metavar="DATE",
    callback=_expiry,
    help="The last day on which the token works, as YYYY-MM-DD in UTC. By default it never expires.",
)
@channel_option
@dry_run_option
def add(name: str, expires: str, channel: Path, dry_run: bool) -> None:
    """Create a token for NAME, and print it.

    The channel keeps only a hash, so the token cannot be shown again. A message that you can send to the
    new user is printed on standard error.

    \b
    Examples:
      macgpu token add alice
      macgpu token add bob --expires 2040-06-30
    """
    opened, store = _open(channel)
    store.check_new(name)
    create_if_missing(opened, dry_run=dry_run)
    validity = f" It is valid until {expires}." if expires else ""
    if dry_run:
        say(f"Would add a token for {name}.{validity}", err=True)
        return
    say(store.add(name, expires))
    say(_INVITATION.format(name=name, validity=validity), err=True)


def _document(token: "Token") -> dict[str, str | bool]:
    expiry: dict[str, str | bool] = {"expires": token.expires, "expired": token.has_expired}
    return {"name": token.name, "created": token.created, **(expiry if token.expires else {})}


def _row(token: "Token") -> list[str]:
    return [token.name, token.created, (token.expires or "never") + " (expired)" * token.has_expired]


@command.command("list")
@channel_option
@json_option
def list_tokens(channel: Path, as_json: bool) -> None:
    """List each token's name and dates.

    \b
    Example:
      macgpu token list --json
    """
    opened, store = _open(channel)
    tokens = store.tokens()
    if not opened.exists():
        say(f"There is no channel at {opened.root}. Give its folder with --channel.", err=as_json)
    if as_json:
        print_json({"version": REPORT_VERSION, "tokens": list(map(_document, tokens))})
    elif tokens:
        print_table(["Name", "Created", "Expires"], map(_row, tokens))
    elif opened.exists():
        say("There are no tokens. Add one with `macgpu token add NAME`.")


@command.command()
@click.argument("name")
@channel_option
@dry_run_option
def revoke(name: str, channel: Path, dry_run: bool) -> None:
    """Revoke NAME's token.

    A running `macgpu serve` refuses the token from its next request on. Other servers, such as nginx, have
    their own passwords and are not affected.

    \b
    Example:
      macgpu token revoke alice
    """
    opened, store = _open(channel)
    opened.require()
    token = store.find(name) if dry_run else store.revoke(name)
    say(f"{'Would revoke' if dry_run else 'Revoked'} the token of {token.name}.")
    print_notice(
        "This affects only `macgpu serve`. If you also share the channel through nginx or a mirror, "
        f"remove {token.name}'s access there too."
    )
