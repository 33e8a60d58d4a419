"""The files that `connect` writes."""

from pathlib import Path

from macgpu.tools.condarc import is_condarc_name, path_from_environment
from macgpu_doctor.core.conda_settings import CHANNEL


def netrc_path() -> Path:
    return path_from_environment("NETRC") or Path.home() / ".netrc"


def condarc_path() -> Path:
    """$CONDARC, unless it has a name that conda passes over in silence; else ~/.condarc."""
    chosen = path_from_environment("CONDARC")
    if chosen and chosen.is_dir():
        return chosen / f"{CHANNEL}.yml"
    if chosen and is_condarc_name(chosen):
        return chosen
    return Path.home() / ".condarc"
