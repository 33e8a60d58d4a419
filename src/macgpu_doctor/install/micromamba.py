"""Set up the channel's micromamba in the user's home folder, for a Mac with no conda that is new enough."""

from __future__ import absolute_import, unicode_literals

import os
import tarfile

from macgpu_doctor.compat import TYPE_CHECKING, native
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import clients, disk, places
from macgpu_doctor.install.linking import run_program
from macgpu_doctor.probes.conda import client_version
from macgpu_doctor.probes.machine import Machine
from macgpu_doctor.tables.conda import FIRST_SOUND, MINIFORGE_INSTALLER, MINIFORGE_URL

if TYPE_CHECKING:
    from macgpu_doctor.install.catalog import Catalog, Package  # noqa: F401

_GET_CONDA = (
    "Install Miniforge, and run the command again:\n  curl -fLO {}\n  bash {} -b -p ~/miniforge3"
).format(MINIFORGE_URL, MINIFORGE_INSTALLER)
_START_UP_FILES = {"bash": "~/.bash_profile", "zsh": "~/.zshrc"}


def package_in(catalog):
    # type: (Catalog) -> Package
    if not catalog.micromamba:
        message = "There is no conda {} or later here, and the channel has no micromamba to use in its place."
        raise MacgpuError(message.format(FIRST_SOUND), _GET_CONDA)
    return catalog.micromamba


def set_up(archive_path):
    # type: (str) -> clients.Client
    """Unpack the one program. An older one in its place is kept beside it."""
    try:
        with tarfile.open(native(archive_path), native("r:bz2")) as archive:
            member = archive.extractfile(native("bin/micromamba"))
            data = member.read() if member else b""
    except (tarfile.TarError, KeyError):
        raise MacgpuError("The channel's micromamba package does not hold the program.", _GET_CONDA)
    with disk.scratch(os.path.dirname(archive_path)) as folder:
        disk.write(folder + "/micromamba", data, 0o755, durable=False)
        version = client_version(Machine(), folder + "/micromamba")
    if not version:
        raise MacgpuError(
            "The channel's micromamba, which is made for macOS, does not start here.", _GET_CONDA
        )
    if disk.exists(places.micromamba()):
        disk.rename(places.micromamba(), disk.unused_name(places.micromamba() + ".before-macgpu"))
    disk.write(places.micromamba(), data, 0o755)
    return clients.open_client(clients.MICROMAMBA, places.micromamba(), version)


def shell():
    # type: () -> str
    name = os.path.basename(disk.variable("SHELL"))
    return name if name in _START_UP_FILES else "bash"


def start_up_file():
    # type: () -> str
    """The file that micromamba changes on a Mac."""
    return _START_UP_FILES[shell()]


def add_to_shell(client):
    # type: (clients.Client) -> str
    """Returns what micromamba printed if it failed, and otherwise nothing."""
    command = [client.program, "shell", "init", "--shell", shell(), "--root-prefix", client.root]
    status, printed = run_program(command, {})
    return (printed or "It failed.") if status else ""
