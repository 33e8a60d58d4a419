"""macgpu freeze"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_findings, print_json, print_notice, say
from macgpu.findings import report_document

if TYPE_CHECKING:
    from macgpu.freezing import Outcome, Result

_DONE = {"frozen": "Froze", "updated": "Updated", "unchanged": "Already frozen:"}
_PLANNED = {**_DONE, "frozen": "Would freeze", "updated": "Would update"}


@click.command("freeze")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--name", default="", metavar="NAME", help="Give the lock this name.")
@click.option(
    "--relax",
    is_flag=True,
    help="Take the nearest version for each pin that cannot be met, and drop packages that a Mac does not "
    "use.",
)
@click.option(
    "--without", multiple=True, metavar="NAME", help="Leave out this package or variable. May be repeated."
)
@click.option("--update", is_flag=True, help="Move every package to the newest version that fits.")
@click.option(
    "--update-package",
    "update_packages",
    multiple=True,
    metavar="NAME",
    help="Move only this package, and what its new version requires. May be repeated.",
)
@channel_option
@dry_run_option
@json_option
def command(files: tuple[Path, ...], channel: Path, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Lock an environment on the GPU builds, and keep all its packages in the channel.

    FILE is an environment.yml, or the output of `conda list --export` or `--explicit`. Its conda packages and
    pip wheels are solved for macOS 10.13 and audited together. The lock then installs from the channel alone,
    even from a copy on a Mac with no network. With no FILE, each environment file that the channel can serve
    is frozen.

    \b
    Examples:
      macgpu freeze
      macgpu freeze ~/src/vision/environment.yml --relax --dry-run
      macgpu freeze lab.yml --without WANDB_API_KEY
      macgpu freeze lab.yml --update-package pandas
    """
    if options["update"] and options["update_packages"]:
        raise click.UsageError("--update moves every package. Give either it or --update-package.")
    if options["name"] and len(files) != 1:
        raise click.UsageError("--name goes with exactly one FILE.")

    from macgpu.channel import open_channel
    from macgpu.commands.freeze_progress import FreezeProgress
    from macgpu.freezing import FreezeRefused, freeze

    opened = open_channel(channel, notify=print_notice)
    try:
        result = freeze(opened, files, dry_run=dry_run, progress=FreezeProgress(), **options)
    except FreezeRefused as refusal:
        if as_json:
            print_json(report_document(refusal.findings, environments=[], restored=[], micromamba=None))
        else:
            print_findings(refusal.findings, err=True)
            say("Nothing was frozen.", err=True)
        raise click.exceptions.Exit(1) from None

    if as_json:
        facts = {"restored": result.restored, "micromamba": result.micromamba or None}
        print_json(report_document(result.findings, environments=list(map(_row, result.outcomes)), **facts))
    else:
        print_findings(result.findings, err=True)
        _print_result(result, opened.root, dry_run)


def _row(outcome: "Outcome") -> dict[str, Any]:
    from macgpu.channel import layout

    return {
        "name": outcome.name,
        "environment": outcome.environment,
        "action": outcome.action,
        "lock": layout.lock_path(outcome.name),
        "explicit": layout.explicit_path(outcome.name),
        "size": sum(entry.size for entry in outcome.members),
        "packages": [entry.path for entry in outcome.members],
        "added": [entry.path for entry in outcome.added],
        "removed": [entry.path for entry in outcome.removed],
    }


def _print_result(result: "Result", root: Path, dry_run: bool) -> None:
    from rich.filesize import decimal

    for path in result.restored:
        say(f"{'Would restore' if dry_run else 'Restored'} {path}")
    for outcome in result.outcomes:
        row, count = _row(outcome), len(outcome.members)
        size = f"{count} package{'s' * (count != 1)}, {decimal(row['size'])}"
        say(f"{(_PLANNED if dry_run else _DONE)[outcome.action]} {outcome.name} ({size})")
        signed = [*(("-", entry) for entry in outcome.removed), *(("+", entry) for entry in outcome.added)]
        for sign, entry in sorted(signed, key=lambda pair: pair[1].name):
            say(f"  {sign} {entry.stem}")
        if outcome.action == "frozen" and not dry_run:
            say(f"  {root / row['lock']}\n  {root / row['explicit']}")
