"""Where wheels are looked for: what the file says, over pip's own settings."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from macgpu.errors import MacgpuError

# PyTorch's own index has only its wheels, and macgpu's packages take their place.
_PYTORCH_INDEX = re.compile(r"https?://(?:[\w-]+\.)*pytorch\.org/")
# pip has no public way to show what its files and variables add up to. pip-tools asks its parser too.
_ASK_PIP = """
import sys
sys.path[:] = filter(None, sys.path)  # The working folder may have a json.py of its own.
import json
from pip._internal.commands import create_command
options = vars(create_command("install").parse_args([])[0])
print(json.dumps({key: options[key] for key in ("index_url", "extra_index_urls", "find_links", "no_index")}))
"""


@dataclass(repr=False)
class Sources:
    """An address may hold a login."""

    index: str = ""
    extra_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    no_index: bool = False

    def take(self, option: str, value: str, folder: Path) -> bool:
        """Apply one of pip's options. False if it is not about sources."""
        if option == "--no-index":
            self.no_index = True
        elif option not in ("--index-url", "--extra-index-url", "--find-links") or not value:
            return False
        elif _is_public(value):
            pass
        elif option == "--index-url":
            self.index = as_url(value, folder)
        else:
            (self.find_links if option == "--find-links" else self.extra_indexes).append(
                as_url(value, folder)
            )
        return True

    def places(self) -> tuple[list[str], list[str]]:
        """The package indexes, and the folders or pages of links."""
        settings, here = _pip_settings(), Path.cwd()
        usual = [as_url(each, here) for each in (settings["index_url"], *settings["extra_index_urls"])]
        indexes = [self.index] if self.index else usual  # The file's index replaces them all, as in pip.
        links = [*self.find_links, *(as_url(each, here) for each in settings["find_links"])]
        return [] if self.no_index or settings["no_index"] else [*indexes, *self.extra_indexes], links


def _is_public(address: str) -> bool:
    from pip._internal.models.index import PyPI  # Most files name no source.

    return address.rstrip("/") == PyPI.simple_url or bool(_PYTORCH_INDEX.match(address))


def as_url(place: str, folder: Path) -> str:
    if re.match(r"[\w+]+://", place):
        return place
    return Path(os.path.abspath(folder / os.path.expanduser(place.removeprefix("file:")))).as_uri()


def _pip_settings() -> dict[str, Any]:
    child = subprocess.run([sys.executable, "-c", _ASK_PIP], capture_output=True, text=True, errors="replace")
    if child.returncode:
        raise MacgpuError(
            "pip cannot read its settings.",
            f"Run `{sys.executable} -m pip download --help`, and correct the file or variable that it names.",
        )
    return dict(json.loads(child.stdout.splitlines()[-1]))
