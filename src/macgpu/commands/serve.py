from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from macgpu.commands.new_channel import create_if_missing
from macgpu.commands.options import channel_option
from macgpu.commands.output import print_warning, say
from macgpu.errors import MacgpuError

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _log(line: str) -> None:
    with suppress(OSError):  # A closed terminal or a full disk should not stop the downloads.
        say(line, err=True)


@click.command("serve")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The address to listen on. 0.0.0.0 listens on every network.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    show_default=True,
    metavar="N",
    help="The port to listen on. 0 picks a free port.",
)
@click.option("--cert", type=_FILE, metavar="FILE", help="A PEM certificate chain, which turns on HTTPS.")
@click.option("--key", type=_FILE, metavar="FILE", help="The certificate's private key.")
@click.option(
    "--plain-http",
    is_flag=True,
    help="Allow serving to a network without HTTPS. Anyone on that network can then read the tokens.",
)
@channel_option
def command(
    host: str, port: int, cert: Path | None, key: Path | None, plain_http: bool, channel: Path
) -> None:
    """Serve the channel, read-only, to people who have a token.

    The channel and its page are at /macgpu/. By default, only this machine can connect. To serve other
    machines, pass --host with --cert and --key. Each request is logged on standard error, without its
    token. Send SIGHUP to reload the certificate and its key.

    \b
    Examples:
      macgpu serve
      macgpu serve --host 0.0.0.0 --port 8443 --cert cert.pem --key key.pem
    """
    if bool(cert) != bool(key):
        raise click.UsageError("--cert and --key must be used together.")
    if not host.strip():  # To the socket library, that would mean every network.
        raise click.UsageError("--host is empty.")

    from macgpu.channel import open_channel
    from macgpu.serving.server import serve, tls_context
    from macgpu.serving.tokens import TokenStore
    from macgpu_doctor.core.access import is_loopback

    exposes_tokens = not cert and not is_loopback(host)
    if exposes_tokens and not plain_http:
        raise MacgpuError(
            f"Serving on {host} without HTTPS would let anyone on the network read the tokens.",
            "Add --cert and --key; docs/hosting.md shows how to make a certificate. "
            "If you trust everyone on the network, add --plain-http instead.",
        )
    load_tls = partial(tls_context, cert, key) if cert and key else None
    tls = load_tls() if load_tls else None
    opened = open_channel(channel, notify=_log)
    create_if_missing(opened)
    opened.finish_interrupted()
    if all(token.has_expired for token in TokenStore(opened).tokens()):
        print_warning(
            "The channel has no valid token, so nobody can read it yet.", "Run `macgpu token add NAME`."
        )
    if exposes_tokens:
        print_warning(
            "Without HTTPS, anyone on the network can read the tokens.",
            "Your users must also add --plain-http to their `install` or `connect` command.",
        )
    serve(opened, host, port, tls, lambda url: say(f"Serving {opened.root} at {url}"), _log, load_tls)
