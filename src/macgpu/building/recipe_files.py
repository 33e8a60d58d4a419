"""The files of a recipe that go to conda-build: its own, and those that it shares with other recipes."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from macgpu.building.stacks import doctor_stacks
from macgpu.building.yaml_files import clean_bytes
from macgpu.channel.layout import CATALOG
from macgpu.errors import MacgpuError
from macgpu.project import Project
from macgpu_doctor.stacks import STACKS_FILE, encode_stacks

HELPERS_LINK = "shared"
_DOCTOR_LINK = "macgpu_doctor"
_LITTER = re.compile(
    r"\.DS_Store|\._.*|__pycache__|\.\w+_cache|.*\.py[co]|.*~|\..*\.sw[a-p]|\.?#.*|\.git|\.venv|.*\.egg-info"
)
# Patches and data must keep their line endings.
_SCRIPTS = (".sh", ".py", ".yaml")
_HELPER_CALL = re.compile(rf"RECIPE_DIR\W+{HELPERS_LINK}\b|- {HELPERS_LINK}/".encode())


@dataclass(frozen=True, eq=False)
class RecipeFiles:
    """Each mapping is {relative path: content}. `shared` has the helpers, the license and the doctor."""

    own: Mapping[str, bytes]
    shared: Mapping[str, bytes]

    @property
    def all(self) -> dict[str, bytes]:
        return {**self.shared, **self.own}


def is_left_out(path: Path) -> bool:
    """Whether it is a tool's litter, or the ./channel of a build that was run in the same folder."""
    return bool(_LITTER.fullmatch(path.name)) or (path.is_dir() and (path / CATALOG).exists())


def _walk(folder: Path, above: tuple[Path, ...] = (), start: str = "") -> Iterator[tuple[str, Path]]:
    """Each file, with its path below the first folder."""
    if (real := folder.resolve()) in above:
        raise MacgpuError(f"{folder} links to a folder that holds it.", "Link single files into a recipe.")
    for name in sorted(os.listdir(folder)):
        if is_left_out(path := folder / name):
            continue
        if path.is_file():
            yield start + name, path
        elif not path.is_dir():
            raise MacgpuError(f"{path} does not lead to a file.", "Point the link at a file, or remove it.")
        else:
            yield from _walk(path, (*above, real), f"{start}{name}/")


def _read_folder(folder: Path) -> dict[str, bytes]:
    """With links followed, scripts' line endings made LF, and litter left out."""
    return {
        name: clean_bytes(path.read_bytes()) if path.suffix in _SCRIPTS else path.read_bytes()
        for name, path in _walk(folder)
    }


def read_recipe_files(folder: Path, project: Project) -> RecipeFiles:
    """A wheel holds no links, so what is shared is known by its path. The project adds what is missing."""
    files = _read_folder(folder)
    tops = {_DOCTOR_LINK, "LICENSE"}
    if f"{HELPERS_LINK}/macgpu_error.py" in files:  # Otherwise a folder of that name is the recipe's own.
        tops.add(HELPERS_LINK)
    shared = {name: content for name, content in files.items() if name.partition("/")[0] in tops}
    own = {name: content for name, content in files.items() if name not in shared}
    if not (folder / HELPERS_LINK).exists() and any(
        _HELPER_CALL.search(own.get(name, b"")) for name in ("meta.yaml", "build.sh")
    ):
        shared |= {f"{HELPERS_LINK}/{name}": data for name, data in _read_folder(project.helpers).items()}
    if (stacks := f"{_DOCTOR_LINK}/{STACKS_FILE}") in shared:
        shared[stacks] = encode_stacks(doctor_stacks(project))
    return RecipeFiles(own, shared)


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
