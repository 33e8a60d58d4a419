"""macgpu publish"""

from pathlib import Path

import click

from macgpu.commands.options import channel_option, dry_run_option, json_option
from macgpu.commands.output import print_findings, print_json, print_notice, say
from macgpu.findings import report_document

_DONE = {"published": "Published", "restored": "Restored", "unchanged": "Already published:"}
_PLANNED = {**_DONE, "published": "Would publish", "restored": "Would restore"}


@click.command("publish")
@click.argument("packages", metavar="PACKAGE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--fewer-gpus",
    is_flag=True,
    help="Accept a build that solvers would prefer to one that runs on more GPUs.",
)
@channel_option
@dry_run_option
@json_option
def command(
    packages: tuple[Path, ...], fewer_gpus: bool, channel: Path, dry_run: bool, as_json: bool
) -> None:
    """Audit conda packages and add them to the channel.

    If one package is refused, none is published. Publishing the same file again changes nothing, and a
    different file under a published name is refused.

    \b
    Examples:
      macgpu publish pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2.conda
      macgpu publish built/*.conda --channel /srv/macgpu --dry-run
    """

    from macgpu.channel import PublishRefused, open_channel, publish
    from macgpu.channel.upkeep.verifying import quick_check

    opened = open_channel(channel, create=not dry_run, notify=print_notice)
    try:
        outcomes = publish(opened, packages, dry_run, fewer_gpus)
    except PublishRefused as refusal:
        if as_json:
            print_json(report_document(refusal.findings, packages=[]))
        else:
            print_findings(refusal.findings, err=True)
            say("Nothing was published.", err=True)
        raise click.exceptions.Exit(1) from None

    findings = [finding for outcome in outcomes for finding in outcome.findings]
    if not dry_run:  # Faults elsewhere in the channel are worth a word, but this command has not failed.
        findings += (finding._replace(severity="warning") for finding in quick_check(opened))
    if as_json:
        rows = [{**outcome.entry.document(), "action": outcome.action} for outcome in outcomes]
        print_json(report_document(findings, packages=rows))
        return
    print_findings(findings, err=True)
    for outcome in outcomes:
        say(f"{(_PLANNED if dry_run else _DONE)[outcome.action]} {outcome.entry.path}")
