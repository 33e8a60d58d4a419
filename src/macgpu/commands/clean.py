"""macgpu clean"""

import click

from macgpu.commands.options import dry_run_option, json_option
from macgpu.commands.output import print_json, print_table, say
from macgpu.findings import REPORT_VERSION


@click.command("clean", short_help="Free the space of kept compiles and failed builds.")
@click.option("--on", metavar="USER@MAC", help="Clean this Mac, over SSH.")
@dry_run_option
@json_option
def command(on: str | None, dry_run: bool, as_json: bool) -> None:
    """Show the size of each kept compile and failed build, and delete it.

    The next build of each recipe then compiles from the beginning. Folders that a running build uses are not
    deleted, and neither are logs, downloaded sources, or packages that wait to be published.

    \b
    Examples:
      macgpu clean --dry-run
      macgpu clean --on me@mac.local
    """
    from rich.filesize import decimal

    from macgpu.runner.cleaning import clean

    folders = clean(on, dry_run=dry_run)
    total = sum(folder["bytes"] for folder in folders if folder["state"] != "in use")
    if as_json:
        print_json({"version": REPORT_VERSION, "bytes": total, "folders": folders})
    elif not folders:
        say("There is nothing to clean.")
    else:
        rows = ((each["folder"], each["kind"], decimal(each["bytes"]), each["state"]) for each in folders)
        print_table(("Folder", "Holds", "Size", "State"), rows)
        say(f"{'Would free' if dry_run else 'Freed'} {decimal(total)}.")
