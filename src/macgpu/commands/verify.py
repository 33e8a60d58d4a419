"""macgpu verify"""

from pathlib import Path

import click

from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_notice, report, say


@click.command("verify")
@click.option("--solve", is_flag=True, help="Also solve each package for macOS 10.13, with conda-forge.")
@click.option(
    "--repair", is_flag=True, help="First restore the catalog, and rebuild the indexes, locks and page."
)
@channel_option
@dry_run_option
@json_option
def command(solve: bool, repair: bool, channel: Path, dry_run: bool, as_json: bool) -> None:
    """Find altered, missing and stray files in the channel.

    \b
    Examples:
      macgpu verify
      macgpu verify --solve              can every package be installed on High Sierra?
      macgpu verify --repair --dry-run   what would a repair rewrite?
    """
    from macgpu.channel import open_channel
    from macgpu.channel.upkeep import repairing, solving, verifying

    opened = open_channel(channel, notify=print_notice)
    findings = repairing.repair(opened, dry_run) if repair else []
    findings += verifying.verify(opened, dry_run)
    if solve and verifying.indexes_are_sound(findings):
        findings += solving.solve_all(opened, print_notice)
    elif solve:
        say("Nothing was solved, because the indexes must be repaired first.", err=True)
    solved = ", and every package solves for macOS 10.13" if solve else ""
    report(findings, as_json=as_json, all_clear=f"{channel} is sound{solved}.")
