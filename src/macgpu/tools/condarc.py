"""conda's settings files, found and read without conda."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_NAMES = (".condarc", "condarc")
_SUFFIXES = (".yml", ".yaml")
_INSTALLATIONS = ("miniforge3", "miniconda3", "anaconda3", "opt/miniconda3", "opt/anaconda3")
_SYSTEM_FOLDERS = (Path("/etc/conda"), Path("/var/lib/conda"))


def path_from_environment(name: str) -> Path | None:
    return Path(os.path.expanduser(os.environ[name])) if os.environ.get(name) else None


def find_conda() -> Path | None:
    """The conda that this user runs. A new installation is not on PATH until its shell is set up."""
    installed = (Path.home() / name / "bin" / "conda" for name in _INSTALLATIONS)
    programs = (os.environ.get("CONDA_EXE") or "conda", "conda", *map(str, installed))
    return next((Path(found) for found in map(shutil.which, programs) if found), None)


def is_condarc_name(path: Path) -> bool:
    """conda passes over a file of any other name in silence."""
    return path.name in _NAMES or path.suffix in _SUFFIXES


def _in_folder(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix in _SUFFIXES)


def search_path() -> Iterator[Path]:
    """The files that conda looks for, the weakest first."""

    def inside(folder: Path | None) -> list[Path]:
        return [*(folder / name for name in _NAMES), *_in_folder(folder / "condarc.d")] if folder else []

    program, xdg = (
        path_from_environment("CONDA_EXE") or find_conda(),
        path_from_environment("XDG_CONFIG_HOME"),
    )
    for folder in (*_SYSTEM_FOLDERS, program and program.resolve().parent.parent, xdg and xdg / "conda"):
        yield from inside(folder)
    for name in (".config/conda", ".conda"):
        yield from inside(Path.home() / name)
    yield Path.home() / ".condarc"
    yield from inside(path_from_environment("CONDA_PREFIX"))
    if chosen := path_from_environment("CONDARC"):
        yield from _in_folder(chosen) if chosen.is_dir() else filter(is_condarc_name, [chosen])


def all_settings() -> Iterator[tuple[Path, dict[Any, Any]]]:
    """Each file with its settings, the weakest first."""
    for path in filter(os.path.isfile, search_path()):
        import yaml  # Each of the solver's processes comes here, and many users have no such file.

        try:
            settings = yaml.safe_load(path.read_bytes())
        except (OSError, yaml.YAMLError, ValueError, RecursionError):
            continue  # conda will name a broken file itself.
        if isinstance(settings, dict):
            yield path, settings
