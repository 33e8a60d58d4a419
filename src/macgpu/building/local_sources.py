"""The sources of a recipe that are on this machine, outside the recipe's own folder."""

import os
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from macgpu.building.recipe_files import is_left_out
from macgpu.building.recipes import Recipe
from macgpu.building.yaml_files import MAX_BYTES, clean_bytes
from macgpu.checksums import digest, file_digest
from macgpu.tools.toolchain import system_program


def sources_digest(recipe: Recipe) -> str:
    """Of each `path` folder's content and each local `git_url`'s commit. Empty if the recipe has neither."""
    parts: list[str] = []
    for number, path in recipe.outside_sources.items():
        source = recipe.sources[number]
        if not path.exists():  # conda-build says so, if the package is to be built.
            return ""
        if "path" not in source:
            parts.append(_commit(path, source.get("git_rev") or source.get("git_tag") or "HEAD"))
            continue
        # The recipe's files have a digest of their own, in which a change to its run pins can be told apart.
        files = (file for file in _files(path) if not file.is_relative_to(recipe.folder.resolve()))
        parts += (f"{file.relative_to(path)} {_content(file)}" for file in files)
    return digest(os.fsencode("\n".join(parts)))[:16] if parts else ""


def pack_source(recipe: Recipe, number: int, archive: IO[bytes]) -> None:
    """Write one of the recipe's `outside_sources` as a tar archive, for a runner."""
    path = recipe.outside_sources[number]
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.PAX_FORMAT) as tar:
        for each in _files(path) if "path" in recipe.sources[number] else [path]:
            tar.add(each, each.relative_to(path.parent))


def _files(path: Path) -> Iterator[Path]:
    """Files and links, in order. conda-build copies a link as it is."""
    if path.is_symlink() or path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not is_left_out(child):
                yield from _files(child)


def _content(file: Path) -> str:
    if not file.is_file():
        return os.readlink(file)
    is_small = file.stat().st_size <= MAX_BYTES  # git may change the line endings of text in a checkout.
    return digest(clean_bytes(file.read_bytes())) if is_small else file_digest(file)


def _commit(repository: Path, revision: str) -> str:
    if not (git := system_program("git")):
        return revision
    command = [git, "-C", str(repository), "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
