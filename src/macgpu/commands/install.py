"""`macgpu install`: the same command as `python macgpu-doctor.pyz install`."""

import click

from macgpu.commands.connect import connection_options
from macgpu.commands.options import json_option


@click.command("install")
@click.argument("address")
@click.argument("name", default="")
@click.option(
    "--prefix",
    type=click.Path(readable=False),
    metavar="DIR",
    help="Install into this folder, and not among conda's other environments.",
)
@click.option(
    "--facts",
    type=click.Path(readable=False, allow_dash=True),
    metavar="FILE",
    help="Judge the facts that `macgpu doctor --save-facts` saved, and not this machine.",
)
@click.option("-y", "--yes", is_flag=True, help="Take the default answer to each question.")
@connection_options
@json_option
def command(
    address: str,
    name: str,
    prefix: str | None,
    facts: str | None,
    yes: bool,
    user: str,
    cert: str | None,
    plain_http: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Install a GPU environment on this Mac, from the channel at ADDRESS.

    The command asks for your token, checks the Mac, and offers the environments that fit it. It installs the
    one that you choose, or NAME, connects conda to the channel, and tests the GPU. ADDRESS may be a folder.
    Run the command again to update the environment. A failure leaves an existing environment as it was.

    \b
    Examples:
      macgpu install https://conda.example.org/macgpu
      macgpu install https://conda.example.org/macgpu --cert cert.pem
      macgpu install ./channel pytorch-cuda-10.0 --yes
    """
    from macgpu_doctor.install.command import run
    from macgpu_doctor.install.connection import Request
    from macgpu_doctor.install.installation import Wishes

    request = Request(address, user, cert or "", plain_http, dry_run)
    raise click.exceptions.Exit(run(request, Wishes(name, prefix or "", facts, dry_run), yes, as_json))
