"""Decide everything about the package that a wheel becomes. Nothing is read or written here."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from macgpu.building.stacks import Stack
from macgpu.channel import Entry
from macgpu.importing import versions
from macgpu.importing.partner import Build, find_partner
from macgpu.importing.requirements import third_party_needs
from macgpu.importing.wheel import Wheel
from macgpu_doctor.core.frameworks import ALIAS_BUILD, CUDNN_PACKAGE, TENSORFLOW, TOOLKIT_PACKAGE


@dataclass(frozen=True)
class Choices:
    """The options of `macgpu import-wheel`."""

    python: str | None = None
    cuda: str | None = None
    without: tuple[str, ...] = ()
    fewer_gpus: bool = False
    nvidia_files: bool = True


@dataclass(frozen=True)
class WheelPackage:
    """`partner` is the PyTorch that a torchvision goes with."""

    wheel: Wheel
    python: str
    stack: Stack
    third_party: list[str]
    constrains: list[str]
    excluded: list[str]
    notes: list[str]
    partner: Build | None

    @property
    def name(self) -> str:
        return self.wheel.framework.package

    @property
    def version(self) -> str:
        return self.wheel.version.public

    @property
    def siblings(self) -> dict[str, str]:
        """{recipe: spec} of the channel's own packages that it needs."""
        if self.partner:
            return {}
        return {
            "cudatoolkit": f"{TOOLKIT_PACKAGE} {self.stack.cuda}.*",
            "cudnn": f"{CUDNN_PACKAGE} {self.stack.cudnn}.* {self._cuda_tag}_*",
        }

    @property
    def alias(self) -> str:
        """The spec of the empty package by which add-ons know it."""
        return f"{self.wheel.framework.name} {self.version} {ALIAS_BUILD}*"

    @property
    def track_features(self) -> list[str]:
        """Where the user names no toolkit, solvers then take the preferred toolkit's build."""
        return [] if self.stack.get("preferred_cuda") in (None, self.stack.cuda) else ["macgpu_other_toolkit"]

    @property
    def run_exports(self) -> list[str]:
        """What an extension that is compiled against it will depend on."""
        return [f"{self.name} {self.version} {self._cuda_tag}_*", f"{TOOLKIT_PACKAGE} {self.stack.cuda}.*"]

    @property
    def depends(self) -> list[str]:
        python = [f"python {self.python}.*"]
        release = tuple(map(int, self.python.split(".")))
        if release >= (3, 6):
            python.append(f"python_abi {self.python}.* *_cp{self._digits}{'m' if release < (3, 8) else ''}")
        ours = list(self.siblings.values())
        if self.partner:
            pytorch = self.partner.entry
            ours += [
                f"{pytorch.name} {pytorch.version} {self._cuda_tag}_*",
                f"{TOOLKIT_PACKAGE} {self.stack.cuda}.*",
            ]
        return [*python, *ours, *self.third_party]

    @property
    def build_prefix(self) -> str:
        """The build string, less its number. The hash keeps wheels apart, and from our recipes' builds."""
        digest = hashlib.sha256(json.dumps([self.wheel.sha256, self.depends]).encode()).hexdigest()
        return f"{self._cuda_tag}_py{self._digits}_h{digest[:7]}"

    def imported_as(self, entries: Sequence[Entry]) -> Entry | None:
        """The latest package that was made from this wheel."""
        own = (entry for entry in self._rivals(entries) if entry.build.startswith(f"{self.build_prefix}_"))
        return max(own, key=lambda entry: entry.build_number, default=None)

    def next_build_number(self, entries: Sequence[Entry]) -> int:
        """One more than any build that it competes with, so that a solver takes the latest import."""
        return max((entry.build_number for entry in self._rivals(entries)), default=-1) + 1

    def _rivals(self, entries: Sequence[Entry]) -> list[Entry]:
        kind = f"{self.name}-{self.version}-{self._cuda_tag}_py{self._digits}_"
        return [entry for entry in entries if entry.stem.startswith(kind)]

    @property
    def _cuda_tag(self) -> str:
        return f"cuda{self.stack.cuda.replace('.', '')}"

    @property
    def _digits(self) -> str:
        return self.python.replace(".", "")


def design_package(
    wheel: Wheel, stacks: Sequence[Stack], choices: Choices, published: Sequence[Entry] = ()
) -> WheelPackage:
    framework, partner = wheel.framework, None
    if framework.has_gpu_code:
        python = versions.python_version(wheel, choices.python)
        cuda = versions.cuda_version(wheel, choices.cuda)
        cudnn, note = versions.cudnn_version(wheel, [stack.cudnn for stack in stacks if stack.cuda == cuda])
    else:
        partner = find_partner(wheel, published, choices.python, choices.cuda)
        _, python, cuda, cudnn = partner
        note = f"It goes with PyTorch {partner}."
    chosen = {"cuda_version": cuda, "cudnn_version": cudnn, f"{framework.name}_version": wheel.version.public}
    # The other keys stay, so that a sibling comes out just as `macgpu build` would make it.
    nearest = max(stacks, key=lambda stack: (stack.cuda == cuda, stack.cuda == cuda and stack.cudnn == cudnn))
    stack = Stack((), {**nearest.values, **chosen})

    needs = third_party_needs(wheel, python, choices.without)
    conflicts, excluded = list(framework.conflicts), []
    if framework == TENSORFLOW:
        # Before 1.3 TensorBoard is a part of it. Later wheels still declare a script of that name.
        if wheel.version.release < (1, 3):
            conflicts.append("tensorboard")
        else:
            excluded.append("bin/tensorboard")
    constrains = [*(f"{name} <0a0" for name in conflicts if name not in needs.bounds), *needs.constraints]

    notes = [note, *needs.notes]
    if wheel.version.local:
        notes.append(f"The label +{wheel.version.local} is left out of the package's version.")
    return WheelPackage(
        wheel, python, stack, needs.specs, constrains, excluded, list(filter(None, notes)), partner
    )
