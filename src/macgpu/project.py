"""Where the recipes, the variant files and the environment files are."""

from dataclasses import dataclass
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_PACKED = _PACKAGE / "_project"


@dataclass(frozen=True)
class Project:
    """A tree laid out as this repository is."""

    root: Path

    @property
    def recipes(self) -> Path:
        return self.root / "recipes"

    @property
    def base_config(self) -> Path:
        return self.root / "conda_build_config.yaml"

    @property
    def variants(self) -> Path:
        return self.root / "variants"

    @property
    def environments(self) -> Path:
        return self.root / "environments"

    @property
    def helpers(self) -> Path:
        return self.root / "scripts" / "helpers"

    @property
    def has_links(self) -> bool:
        """A wheel can hold none."""
        return self.root != _PACKED

    def is_checkout(self) -> bool:
        return self.base_config.is_file() and self.recipes.is_dir() and self.helpers.is_dir()


def bundled_project() -> Project:
    """The recipes that came with this copy of macgpu: in its wheel, or in the checkout that it runs from."""
    packed = Project(_PACKED)
    return packed if packed.is_checkout() else Project(_PACKAGE.parent.parent)


def find_project() -> Project:
    """The checkout that holds the working folder, or else the recipes that came with macgpu."""
    here = Path.cwd()
    candidates = (Project(folder) for folder in (here, *here.parents))
    return next((project for project in candidates if project.is_checkout()), bundled_project())
