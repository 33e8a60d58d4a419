"""What the user asked to build."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from macgpu.building.kept_sources import KeptSources
from macgpu.project import Project

Builder = Literal["conda-build", "boa"]


@dataclass(frozen=True)
class Request:
    """No `recipes` means all, and so does no `cuda` and no `stacks`.

    `command` is how the user starts a build, for advice. `with_extras` also puts the doctor and the project's
    environment files in the channel. `fresh` discards what earlier attempts have compiled. With `sources`,
    no source is downloaded. Without `nvidia_files`, only the empty builds of the toolkit and cuDNN are made.
    `fewer_gpus` lets a package be published that outranks one which runs on more GPUs.
    """

    project: Project
    channel: Path
    recipes: tuple[str, ...] = ()
    cuda: tuple[str, ...] = ()
    cudnn: tuple[Path, ...] = ()
    accept_nvidia_license: bool = False
    builder: Builder = "conda-build"
    command: str = "macgpu build"
    with_extras: bool = False
    stacks: tuple[str, ...] = ()
    fresh: bool = False
    sources: KeptSources | None = None
    toolkit: tuple[Path, ...] = ()
    nvidia_files: bool = True
    fewer_gpus: bool = False

    @property
    def channel_option(self) -> tuple[str, ...]:
        return () if self.channel == Path("channel") else ("--channel", str(self.channel))

    def command_line(self, *words: str) -> str:
        """A command that builds into the same channel, from the same sources."""
        sources = ("--sources", str(self.sources.folder)) if self.sources else ()
        empty = () if self.nvidia_files else ("--no-nvidia-files",)
        return f"{self.command} {shlex.join((*words, *sources, *empty, *self.channel_option))}"
