"""`macgpu doctor`: the pyz's doctor, with the project's own stacks and a way to reach a Mac over ssh."""

import click

from macgpu.commands.options import cuda_option, json_option, stack_option

_FILE = click.Path(dir_okay=False, allow_dash=True, readable=False)


@click.command("doctor")
@click.option(
    "--for",
    "purpose",
    type=click.Choice(["install", "build"], case_sensitive=False),
    default="install",
    show_default=True,
    help="Whether the Mac is to install the packages or to build them.",
)
@stack_option
@cuda_option
@click.option(
    "--channel",
    metavar="PATH",
    help="A channel's folder or its macgpu-channel.json, to see whether its packages include the toolkit and "
    "cuDNN. Without it, the doctor goes by the installed packages, or else assumes that they do.",
)
@click.option("--on", "destination", metavar="USER@MAC", help="Check that Mac, over ssh.")
@click.option("--facts", type=_FILE, metavar="FILE", help="Check saved facts; - reads standard input.")
@click.option(
    "--save-facts", type=_FILE, metavar="FILE", help="Also save the facts; - prints only the facts."
)
@json_option
def command(
    purpose: str,
    stacks: tuple[str, ...],
    cuda: tuple[str, ...],
    channel: str | None,
    destination: str | None,
    facts: str | None,
    save_facts: str | None,
    as_json: bool,
) -> None:
    """Check whether a Mac is ready for CUDA, and list what to do.

    The Mac passes if it suits any one stack, which is a set of CUDA, cuDNN and framework versions that work
    together. Use --stack or --cuda to require particular stacks. The doctor changes nothing and needs no
    sudo. Saved facts hold no personal details, so you can attach them to a bug report.

    \b
    Examples:
      macgpu doctor                                  check this Mac
      macgpu doctor --stack pytorch-1.7              check it for that stack
      macgpu doctor --channel channel                check it for that channel's builds
      macgpu doctor --for build --on me@mac.local    check a build Mac over ssh
      macgpu doctor --save-facts facts.json          save what the doctor found
      macgpu doctor --facts facts.json               check saved facts on any machine
    """
    if destination is not None and facts is not None:
        raise click.UsageError("Give either --on or --facts, because both say which Mac to check.")

    from macgpu.building.stacks import doctor_stacks
    from macgpu.project import find_project
    from macgpu_doctor.command import choose, load_facts, origin, report
    from macgpu_doctor.facts_file import read_facts
    from macgpu_doctor.offer import NO_OFFER, read_offer

    known = doctor_stacks(find_project())
    chosen = choose(known, cuda, stacks)
    offer = NO_OFFER if channel is None else read_offer(channel)
    if destination is None:
        found = load_facts(facts)
    else:
        from macgpu.runner.remote_doctor import gather_facts

        found = read_facts(gather_facts(destination, purpose), f"The answer of {destination}")
    host = destination or origin(facts)
    raise click.exceptions.Exit(report(found, purpose, known, save_facts, as_json, chosen, host, offer))
