"""Where wheels are looked for: what the file says, over pip's own settings."""

import configparser
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import site_config_dir, user_config_path

from macgpu.errors import MacgpuError

PYPI = "https://pypi.org/simple"

# It has only PyTorch's own wheels, and macgpu's packages take their place.
_PYTORCH_INDEX = re.compile(r"https?://download\.pytorch\.org/")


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
        elif value.rstrip("/") == PYPI or _PYTORCH_INDEX.match(value):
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
        settings = _pip_settings()

        def listed(name: str) -> list[str]:
            return [as_url(each, Path.cwd()) for each in settings.get(name, "").split()]

        indexes = [*([self.index] if self.index else listed("index-url") or [PYPI])]
        indexes += (
            [] if self.index else listed("extra-index-url")
        )  # The file's index replaces them, as in pip.
        no_index = self.no_index or settings.get("no-index", "").lower() in ("1", "true", "yes", "on")
        return [] if no_index else [*indexes, *self.extra_indexes], [*self.find_links, *listed("find-links")]


def as_url(place: str, folder: Path) -> str:
    if re.match(r"[\w+]+://", place):
        return place
    return Path(os.path.abspath(folder / os.path.expanduser(place.removeprefix("file:")))).as_uri()


def _pip_settings() -> dict[str, str]:
    """From pip's files, the weakest first, and then from the PIP_ variables."""
    chosen, parser = os.environ.get("PIP_CONFIG_FILE"), configparser.RawConfigParser(strict=False)
    folders = [
        *map(Path, site_config_dir("pip", multipath=True).split(os.pathsep)),
        *(Path("/etc"), Path.home() / ".pip", Path.home() / ".config/pip"),
        *(user_config_path("pip"), Path(sys.prefix)),
    ]
    files = [] if chosen == os.devnull else [*(str(folder / "pip.conf") for folder in folders), chosen or ""]
    for file in files:
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            raise MacgpuError(f"pip's settings in {file} cannot be read.", "Correct that file.") from None
    pairs = [
        pair for name in ("global", "install") if parser.has_section(name) for pair in parser.items(name)
    ]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_") and value]
    return {name.lower().replace("_", "-"): value for name, value in pairs}
