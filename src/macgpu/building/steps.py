"""A step is one package to make: a recipe, for the stacks that share the result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from macgpu.building.cudnn_inputs import CudnnInput
from macgpu.building.fingerprint import Fingerprint, Inputs, shared_digest
from macgpu.building.recipe_files import RecipeFiles
from macgpu.building.recipes import Recipe
from macgpu.building.stacks import Stack
from macgpu.findings import Finding
from macgpu.formats.specs import satisfies, spec_name

# `planned` and `planned-on-mac` are what a dry run reports; `published` means that it was there already.
State = Literal["planned", "planned-on-mac", "built", "published", "yanked", "waiting", "failed", "skipped"]


class _Package(NamedTuple):
    name: str
    version: str
    build: str
    build_number: int


@dataclass(frozen=True, eq=False)
class Step:
    """`cudnn` is the copy that it repackages. `lacks_cudnn` says that it needs one, and was given none."""

    recipe: Recipe
    stacks: tuple[Stack, ...]
    files: RecipeFiles = field(repr=False)
    inputs: Inputs = field(repr=False)
    cudnn: CudnnInput | None = None
    lacks_cudnn: bool = False

    @property
    def stack(self) -> Stack:
        """The one that conda-build is given. The others would make the same package."""
        return self.stacks[0]

    @property
    def stem(self) -> str:
        return self.recipe.stem

    @property
    def environ(self) -> Mapping[str, str]:
        return self.cudnn.environ if self.cudnn else {}

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(
            self.inputs.digest, shared_digest(self.files), self.cudnn.digest if self.cudnn else ""
        )

    def specs_for(self, package: str) -> list[str]:
        return [spec for spec in self.recipe.specs if spec_name(spec) == package]

    def needs(self, other: "Step") -> bool:
        """Whether `other` makes a package that this one requires."""
        made = other.recipe
        if other is self or made.package not in self.recipe.requirements:
            return False
        if self.recipe.is_noarch:  # It is in every stack, so only its specs can tell.
            package = _Package(made.package, made.version, made.build_string, int(made.number))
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
