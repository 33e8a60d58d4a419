"""A lock: every package of one environment, and the two files from which conda installs it.

`verify` compares those files with what is made here, so their text is part of the channel's format.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from macgpu.channel import layout
from macgpu.channel.storage.entries import Entry
from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL

SIGNATURE = "Written by `macgpu freeze`."


@dataclass(frozen=True)
class Lock:
    """`specs` are what was asked for. `packages` are paths in the channel, in the order of installing."""

    environment: str
    """The name that conda gives the environment."""
    specs: tuple[str, ...]
    packages: tuple[str, ...]


def lock_files(name: str, lock: Lock, members: Sequence[Entry]) -> dict[str, bytes]:
    """By path. Neither holds an address, so both serve wherever the channel is copied."""
    environment_file = [
        f"# Every package of {name}.yml, for macOS 10.13. {SIGNATURE}",
        "# Tell conda where the macgpu channel is first, or the name means a channel on conda's public host.",
        f"name: {json.dumps(lock.environment)}",
        "channels:",
        *(f"  - {channel}" for channel in (CHANNEL, FROZEN_CHANNEL, "nodefaults")),
        "dependencies:",
        *sorted(f"  - {entry.name}={entry.version}={entry.build}" for entry in members),
    ]
    explicit_file = [
        f"# {SIGNATURE} Use it from the top of the channel's folder:",
        f"#   conda create --name NAME --file {layout.explicit_path(name)}",
        "# platform: osx-64",
        "@EXPLICIT",
        *(f"./{entry.path}#{entry.record['md5']}" for entry in members),  # conda 4.9 knows no other hash.
    ]
    texts = {layout.lock_path(name): environment_file, layout.explicit_path(name): explicit_file}
    return {path: "".join(f"{line}\n" for line in lines).encode() for path, lines in texts.items()}
