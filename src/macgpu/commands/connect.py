"""`macgpu connect`."""

from collections.abc import Callable

import click

from macgpu.commands.options import dry_run_option


def connection_options(function: Callable[..., None]) -> Callable[..., None]:
    """The options that `connect` and `install` share."""
    options = [
        click.option(
            "--user",
            default="",
            metavar="NAME",
            help="Your name on the server. `macgpu serve` does not need it.",
        ),
        click.option(
            "--cert",
            type=click.Path(readable=False),
            metavar="FILE",
            help="Trust the channel owner's own certificate, now and in conda afterwards.",
        ),
        click.option("--plain-http", is_flag=True, help="Allow an unencrypted http:// address on a network."),
        dry_run_option,
    ]
    for option in reversed(options):
        function = option(function)
    return function


@click.command("connect")
@click.argument("url")
@connection_options
def command(url: str, user: str, cert: str | None, plain_http: bool, dry_run: bool) -> None:
    """Make `conda install -c macgpu` use the channel at URL.

    The command asks for your token, or reads it from standard input, and checks it. It stores the token in
    ~/.netrc, and the address in ~/.conda/condarc.d/macgpu.yml in place of any earlier address. URL may be a
    folder. If another of conda's settings blocks the channel, the command names that setting and fails.

    \b
    Examples:
      macgpu connect https://conda.example.org/macgpu
      macgpu connect https://conda.example.org/macgpu --cert cert.pem < token.txt
      macgpu connect ./channel
    """
    from macgpu_doctor.install.connect import run
    from macgpu_doctor.install.connection import Request

    run(Request(url, user, cert or "", plain_http, dry_run))
