"""Each command's --help."""

import click

from macgpu.cli import cli


def _sections(command: click.Command, name: str, parent: click.Context | None) -> list[str]:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    sections = [f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"]
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            if subcommand := command.get_command(context, child):
                sections += _sections(subcommand, child, context)
    return sections


def files() -> dict[str, str]:
    return {
        "docs/reference/commands.md": "# Every command and option\n" + "".join(_sections(cli, "macgpu", None))
    }
