"""What `macgpu build --sources` asks of a kept folder, before it builds anything."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from macgpu.building.steps import Step
from macgpu.errors import MacgpuError
from macgpu.sources.recipe_sources import Fetcher, with_other_sources
from macgpu.sources.store import Store


@dataclass(frozen=True)
class KeptFolder:
    folder: Path

    def require(self, steps: Sequence[Step], warn: Callable[[str], None]) -> list[str]:
        """The files that `steps` read, each checked. Only a download of Bazel's may be missing."""
        fetcher = Fetcher(Store(self.folder, read_only=True))
        sources = [
            source for step in with_other_sources(steps) for source in fetcher.sources_of(step).sources
        ]
        missing = [source for source in sources if source.state == "missing"]
        if needed := [f"{each.address} ({each.recipe})" for each in missing if each.kind != "bazel"]:
            raise MacgpuError(
                "\n".join([f"{self.folder} lacks these sources, or has damaged copies:", *needed]),
                f"Run: macgpu sources --to {shlex.quote(str(self.folder))}",
            )
        if missing:  # Bazel fetches only what the target needs, so the build may well do without.
            names = ", ".join(source.name for source in missing)
            warn(f"{self.folder} lacks {names}. Bazel will download any of these that it needs.")
        places = [self.folder / source.path for source in sources if source.path]
        files = (path for place in places for path in [place, *sorted(place.rglob("*"))] if path.is_file())
        return list(dict.fromkeys(path.relative_to(self.folder).as_posix() for path in files))
