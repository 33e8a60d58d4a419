"""Free what builds have kept, on this machine or on a Mac."""

import json
import os
from typing import Any

from macgpu.building.workspace import work_folder
from macgpu.runner.link import connect, program_source
from macgpu.runner.on_mac import cleaner


def clean(destination: str | None, *, dry_run: bool) -> list[dict[str, Any]]:
    """The `folder`, `kind`, `bytes` and `state` of each thing that was kept."""
    cache, state = os.environ.get("MACGPU_BAZEL_CACHE", ""), "kept" if dry_run else "freed"
    if destination is None:
        return cleaner.clean(str(work_folder()), os.path.expanduser(cache), state)
    with connect(destination) as link:
        link.call("enter")
        return list(json.loads(link.exchange("clean", cache, state, data=program_source("cleaner"))[1]))
