"""A step is one package to make: a recipe, for the stacks that share the result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from macgpu.building.fingerprint import Fingerprint, Inputs, shared_digest
from macgpu.building.local_sources import sources_digest
from macgpu.building.nvidia_copies import EMPTY_BUILD, NvidiaCopy
from macgpu.building.recipe_files import RecipeFiles
from macgpu.building.recipes import Recipe
from macgpu.building.stacks import Stack
from macgpu.findings import Finding
from macgpu.formats.specs import satisfies, spec_name
from macgpu_doctor.core.frameworks import BY_PACKAGE

# `planned` and `planned-on-mac` are what a dry run reports; `published` means that it was there already.
State = Literal["planned", "planned-on-mac", "built", "published", "yanked", "waiting", "failed", "skipped"]


class Package(NamedTuple):
    """A package that is not built yet, as a spec sees it."""

    name: str
    version: str
    build: str
    build_number: int


@dataclass(frozen=True, eq=False)
class Step:
    """`nvidia` is set for a full build of the toolkit or of cuDNN. It is the copy to repackage."""

    recipe: Recipe
    stacks: tuple[Stack, ...]
    files: RecipeFiles = field(repr=False)
    inputs: Inputs = field(repr=False)
    nvidia: NvidiaCopy | None = None

    @property
    def stack(self) -> Stack:
        """The one that conda-build is given. The others would make the same package."""
        return self.stacks[0]

    @property
    def stem(self) -> str:
        return self.recipe.stem

    @property
    def environ(self) -> Mapping[str, str]:
        return self.nvidia.environ if self.nvidia else EMPTY_BUILD

    @property
    def given_copy(self) -> Path | None:
        return self.nvidia.path if self.nvidia else None

    @cached_property
    def fingerprint(self) -> Fingerprint:
        nvidia = self.nvidia.digest if self.nvidia else ""
        return Fingerprint(self.inputs.digest, shared_digest(self.files), nvidia, sources_digest(self.recipe))

    def specs_for(self, package: str) -> list[str]:
        return [spec for spec in self.recipe.specs if spec_name(spec) == package]

    def needs(self, other: "Step") -> bool:
        """Whether `other` makes a package that this one requires."""
        made = other.recipe
        if other is self or made.package not in self.recipe.requirements:
            return False
        if other.nvidia and not (self.recipe.needs_mac or self.recipe.package in BY_PACKAGE):
            return False  # The empty build serves it, so it need not wait for a Mac or a download.
        if self.recipe.is_noarch:  # It is in every stack, so only its specs can tell.
            package = Package(made.package, made.version, made.build_string, int(made.number))
            return all(satisfies(package, spec) for spec in self.specs_for(made.package))
        return made.is_noarch or not set(self.stacks).isdisjoint(other.stacks)


@dataclass(frozen=True)
class StepOutcome:
    """What became of a step. `fix` is the way on; a failure keeps its `log` and its `folder`.

    `needs_bump` marks the failure of a package that is published, and whose recipe has changed since.
    """

    step: Step
    state: State
    reason: str = ""
    fix: str = ""
    file: Path | None = None
    seconds: float = 0.0
    log: Path | None = None
    folder: str = ""
    findings: tuple[Finding, ...] = ()
    needs_bump: bool = False

    @property
    def is_available(self) -> bool:
        """Whether other packages can count on it."""
        return self.needs_bump or self.state in ("planned", "planned-on-mac", "built", "published")


class Progress(Protocol):
    """How a build tells its caller what is going on."""

    def notice(self, text: str) -> None: ...

    def warning(self, text: str) -> None: ...

    def started(self, step: Step, where: str, elapsed: float = 0.0) -> None: ...

    def output(self, line: str) -> None: ...

    def finished(self, outcome: StepOutcome) -> None: ...
