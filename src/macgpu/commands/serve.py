from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from macgpu.commands.new_channel import create_if_missing
from macgpu.commands.options import channel_option
from macgpu.commands.output import print_warning, say

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _log(line: str) -> None:
    with suppress(OSError):  # A closed terminal or a full disk should not stop the downloads.
        say(line, err=True)


@click.command("serve")
@click.option(
    "--host", default="127.0.0.1", show_default=True, metavar="H", help="0.0.0.0 listens on every network."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    show_default=True,
    metavar="N",
    help="0 takes any free port.",
)
@click.option("--cert", type=_FILE, metavar="F", help="A PEM certificate chain, for HTTPS.")
@click.option("--key", type=_FILE, metavar="F", help="The certificate's private key.")
@channel_option
def command(host: str, port: int, cert: Path | None, key: Path | None, channel: Path) -> None:
    """Serve the channel, read-only, to those who have a token.

    The channel is under /macgpu/. Each request is logged on standard error, without its token.
    SIGHUP reads --cert and --key again.

    \b
    Examples:
      macgpu serve
      macgpu serve --host 0.0.0.0 --port 8443 --cert cert.pem --key key.pem
    """
    if bool(cert) != bool(key):
        raise click.UsageError("--cert and --key go together.")
    if not host.strip():  # To the socket library, that would mean every network.
        raise click.UsageError("--host is empty.")

    from macgpu.channel import open_channel
    from macgpu.channel.access import is_loopback
    from macgpu.serving.server import serve, tls_context
    from macgpu.serving.tokens import TokenStore

    load_tls = partial(tls_context, cert, key) if cert and key else None
    tls = load_tls() if load_tls else None
    opened = open_channel(channel, notify=_log)
    create_if_missing(opened)
    opened.finish_interrupted()
    if all(token.has_expired for token in TokenStore(opened).tokens()):
        print_warning(
            "The channel has no valid token, so nobody can read it yet.", "Run `macgpu token add NAME`."
        )
    if not tls and not is_loopback(host):
        print_warning("Without TLS, anyone on the network can read the tokens.", "Add --cert and --key.")
    serve(opened, host, port, tls, lambda url: say(f"Serving {opened.root} at {url}"), _log, load_tls)
