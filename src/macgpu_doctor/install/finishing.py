"""After the packages are in: the Jupyter kernel, the smoke test, and how to activate the environment."""

from __future__ import absolute_import, unicode_literals

import os
import re

from macgpu_doctor.compat import TYPE_CHECKING, quote
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk, micromamba, places
from macgpu_doctor.install.clients import root_variables
from macgpu_doctor.install.linking import run_program
from macgpu_doctor.smoke import command as smoke

if TYPE_CHECKING:
    from macgpu_doctor.install.clients import Client  # noqa: F401
    from macgpu_doctor.install.terminal import Terminal  # noqa: F401


def register_kernel(prefix, terminal):
    # type: (str, Terminal) -> str | None
    """The kernel's name. It starts with `macgpu-`, so that it replaces none of the user's own."""
    title = os.path.basename(prefix)
    name = "macgpu-" + re.sub(r"[^a-z0-9._-]", "-", title.lower())
    words = ["-m", "ipykernel", "install", "--user", "--name", name, "--display-name", title + " (CUDA)"]
    command = [prefix + "/bin/python"] + words
    status, printed = run_program(command, {})
    if status:
        fix = "To try again: " + " ".join(map(quote, command))
        terminal.warn("The Jupyter kernel could not be registered.\n" + printed, fix)
        return None
    terminal.say('Jupyter now lists the kernel "{} (CUDA)".'.format(title))
    return name


def smoke_test(prefix, terminal):
    # type: (str, Terminal) -> bool
    terminal.say("\nTrying the environment on the GPU.")
    try:
        return smoke.run(prefix, places.home(smoke.REPORT), smoke.TIMEOUT, False) == 0
    except MacgpuError as error:
        terminal.warn("The smoke test could not run. " + error.message, error.fix)
        return False


def offer_shell_set_up(client, terminal):
    # type: (Client, Terminal) -> None
    question = "Add micromamba to {}, so that it works in every new Terminal window?"
    try:
        is_wanted = terminal.confirm(question.format(micromamba.start_up_file()), default=False)
    except MacgpuError:  # The input has ended. That is no reason to fail an install.
        is_wanted = False
    failure = micromamba.add_to_shell(client) if is_wanted else ""
    if failure:
        terminal.warn("micromamba could not change the file.\n" + failure)


def activation(client, prefix):
    # type: (Client, str) -> list[str]
    """Lines that work in this very Terminal window, whether or not its shell is set up for the client."""
    is_named = os.path.dirname(prefix) in map(disk.real, client.folders("envs_dirs"))
    target = quote(os.path.basename(prefix) if is_named else prefix)
    if disk.real(disk.variable("CONDA_EXE" if client.is_conda else "MAMBA_EXE")) == disk.real(client.program):
        return ["{} activate {}".format(client.kind, target)]
    hook = "shell.{} hook" if client.is_conda else "shell hook --shell {}"
    variables = root_variables(client.program).items()
    return ["export {}={}".format(name, quote(value)) for name, value in variables] + [
        'eval "$({} {})"'.format(quote(client.program), hook.format(micromamba.shell())),
        "{} activate {}".format(client.kind, target),
    ]
