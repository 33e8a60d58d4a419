"""Find the releases that a stack asks for and that no recipe makes, which would drop out in silence."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from macgpu.building.stacks import NONE, Place, Stack, curly_quote_advice
from macgpu.building.steps import Step
from macgpu.building.yaml_files import read_text, selector_tests


class UnmadeRelease(NamedTuple):
    place: Place
    message: str
    fix: str


class _Release(NamedTuple):
    version: str
    recipe: str
    skip: str


def _releases(folders: Iterable[Path]) -> dict[str, list[_Release]]:
    """By key: a recipe takes its version from a key, and its `skip` names the release that it makes."""
    releases: dict[str, list[_Release]] = defaultdict(list)
    for folder in folders:
        text = read_text(folder / "meta.yaml")
        for key in re.findall(r"""(?m)^ +version: *["']?\{\{ *(\w+) *\}\}""", text):
            for line, test in selector_tests(text):
                versions = (
                    re.findall(rf"""\b{key} *!= *["']([^"']+)""", test) if line.startswith("skip:") else ()
                )
                releases[key] += (_Release(version, folder.name, test) for version in versions)
    return releases


def unmade_releases(
    folders: Iterable[Path], stacks: Sequence[Stack], steps: Sequence[Step]
) -> Iterator[UnmadeRelease]:
    for key, releases in _releases(folders).items():
        for stack in stacks if releases else ():
            wanted = stack.get(key)
            made = (step for step in steps if stack in step.stacks and not step.recipe.is_alias)
            if not wanted or any(key in s.inputs.values and s.recipe.version == wanted for s in made):
                continue
            place = stack.places[key]
            asks = f"{place}: the stack {stack.name} has {key} {wanted}"
            if release := next((release for release in releases if release.version == wanted), None):
                message = f"{asks}, but recipes/{release.recipe} skips a stack with {release.skip}."
                fix = f"Change that value, or set {key} to {NONE} in {stack.files[-1].name}."
            else:
                exist = ", ".join(f"{release.version} (recipes/{release.recipe})" for release in releases)
                message = f"{asks}, which no recipe makes. There are recipes for {exist}."
                fix = (
                    f"Write one of these versions{curly_quote_advice(wanted)}, or {NONE}. Another version "
                    "needs its own recipe."
                )
            yield UnmadeRelease(place, message, fix)
