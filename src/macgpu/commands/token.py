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
    """Say who may read the channel through `macgpu serve`.

    \b
    Examples:
      macgpu token add alice
      macgpu token list
      macgpu token revoke alice
    """


@command.command()
@click.argument("name")
@click.option(
    "--expires", metavar="DATE", callback=_expiry, help="The token's last day, as YYYY-MM-DD, in UTC."
)
@channel_option
@dry_run_option
def add(name: str, expires: str, channel: Path, dry_run: bool) -> None:
    """Make a token for NAME, and print its secret. Only a hash is kept.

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
    say(f"Give this token to {name}, for `macgpu connect`. It cannot be shown again.{validity}", err=True)


def _document(token: "Token") -> dict[str, str | bool]:
    expiry: dict[str, str | bool] = {"expires": token.expires, "expired": token.has_expired}
    return {"name": token.name, "created": token.created, **(expiry if token.expires else {})}


def _row(token: "Token") -> list[str]:
    return [token.name, token.created, (token.expires or "never") + " (expired)" * token.has_expired]


@command.command("list")
@channel_option
@json_option
def list_tokens(channel: Path, as_json: bool) -> None:
    """List the tokens by name.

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
    """End NAME's access, with no restart of the server.

    \b
    Example:
      macgpu token revoke alice
    """
    opened, store = _open(channel)
    opened.require()
    if dry_run:
        say(f"Would revoke the token of {store.find(name).name}.")
    else:
        say(f"Revoked the token of {store.revoke(name).name}.")
