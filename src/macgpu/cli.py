"""The `macgpu` command: finds each subcommand, and turns expected failures into messages."""

import errno
import gc
import importlib
from typing import Any

import click

from macgpu import __version__
from macgpu.commands.output import print_error
from macgpu.errors import MacgpuError

# Each name is a module of macgpu.commands that defines `command`. In the order that --help shows.
COMMANDS = {
    "sources": "sources",
    "build": "build",
    "clean": "clean",
    "lint": "lint",
    "audit": "audit",
    "import-wheel": "import_wheel",
    "publish": "publish",
    "freeze": "freeze",
    "lock": "lock",
    "list": "list_packages",
    "verify": "verify",
    "yank": "yank",
    "patch": "patch",
    "record": "record",
    "prune": "prune",
    "mirror": "mirror",
    "token": "token",
    "serve": "serve",
    "install": "install",
    "connect": "connect",
    "doctor": "doctor",
    "smoke": "smoke",
    "explain": "explain",
}

INTERRUPTED = 130

_OS_FIXES = {
    errno.ENOSPC: "Free some disk space, then run the command again.",
    errno.EACCES: "Check the owner and the permissions of that path.",
    errno.EROFS: "Choose a folder that can be written to.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"macgpu.commands.{COMMANDS[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MacgpuError as error:
            print_error(error.message, error.fix)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of our output has gone.
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
            print_error(cause, _OS_FIXES.get(error.errno or 0, ""))
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        ctx.exit(1)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="macgpu")
def cli() -> None:
    """Build, check and share CUDA conda packages for macOS 10.13 High Sierra.

    \b
    Examples:
      macgpu build                     build what this machine can, into ./channel
      macgpu build --on me@mac.local   compile the rest on a High Sierra Mac
      macgpu install URL               install an environment from a channel on this Mac

    \b
    Shell completion (bash 4.4 or later; zsh_source and fish_source for those shells):
      eval "$(_MACGPU_COMPLETE=bash_source macgpu)"
    """


def main() -> None:
    # Commands are short and make few cycles. At the default, collecting is a tenth of their time.
    gc.set_threshold(100_000)
    cli(prog_name="macgpu")
