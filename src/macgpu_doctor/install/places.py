"""The files that `connect` and `install` write in the user's home folder."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.conda_settings import CHANNEL
from macgpu_doctor.install import disk
from macgpu_doctor.tables.conda import MICROMAMBA_PROGRAM


def home(path=""):
    # type: (str) -> str
    return disk.absolute("~/" + path)


def own(name):
    # type: (str) -> str
    """A path in the folder that only macgpu uses."""
    return home(".conda/macgpu/" + name)


def settings_file():
    # type: () -> str
    return home(".conda/condarc.d/{}.yml".format(CHANNEL))


def micromamba():
    # type: () -> str
    return home(MICROMAMBA_PROGRAM)


def micromamba_root():
    # type: () -> str
    """Where the channel's micromamba keeps its environments."""
    return disk.absolute(disk.variable("MAMBA_ROOT_PREFIX") or home(MICROMAMBA_PROGRAM.partition("/")[0]))


def netrc():
    # type: () -> str
    return disk.absolute(disk.variable("NETRC") or "~/.netrc")


def user_settings_files():
    # type: () -> list[str]
    """The files that outrank `settings_file`, and in which macgpu 0.1 or `conda config` stored an address."""
    paths = [home(".condarc"), home(".mambarc")]
    if disk.variable("CONDARC"):
        chosen = disk.absolute(disk.variable("CONDARC"))
        paths.append("{}/{}.yml".format(chosen, CHANNEL) if disk.is_folder(chosen) else chosen)
    by_target = {disk.real(path): path for path in reversed(paths) if disk.is_file(path)}
    by_target.pop(disk.real(settings_file()), None)
    return sorted(by_target.values())
