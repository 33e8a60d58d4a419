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
@click.option("--on", "destination", metavar="USER@MAC", help="Check that Mac, over ssh.")
@click.option("--facts", type=_FILE, metavar="FILE", help="Judge saved facts; - reads standard input.")
@click.option("--save-facts", type=_FILE, metavar="FILE", help="Also save the facts; - prints only them.")
@json_option
def command(
    purpose: str,
    stacks: tuple[str, ...],
    cuda: tuple[str, ...],
    destination: str | None,
    facts: str | None,
    save_facts: str | None,
    as_json: bool,
) -> None:
    """Check whether a Mac is ready for CUDA, and list what to do.

    One stack that fits is enough, unless --stack or --cuda names those that must. It changes nothing and
    needs no sudo. Saved facts hold no personal details: attach them to a bug report.

    \b
    Examples:
      macgpu doctor                                  check this Mac
      macgpu doctor --stack pytorch-1.7              check it for that stack
      macgpu doctor --for build --on me@mac.local    check a build Mac over ssh
      macgpu doctor --save-facts facts.json          keep what it found
      macgpu doctor --facts facts.json               judge that anywhere
    """
    if destination is not None and facts is not None:
        raise click.UsageError("--on and --facts each say where the facts come from. Give one of them.")

    from macgpu.building.stacks import doctor_stacks
    from macgpu.project import find_project
    from macgpu_doctor.command import choose, load_facts, origin, report
    from macgpu_doctor.facts_file import read_facts

    known = doctor_stacks(find_project())
    chosen = choose(known, cuda, stacks)
    if destination is None:
        found = load_facts(facts)
    else:
        from macgpu.runner.remote_doctor import gather_facts

        found = read_facts(gather_facts(destination, purpose), f"The answer of {destination}")
    host = destination or origin(facts)
    raise click.exceptions.Exit(report(found, purpose, known, save_facts, as_json, chosen, host))
