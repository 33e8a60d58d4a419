"""A lock: every package of one environment, and the two files from which conda installs it.

`verify` compares those files with what is made here, so their text is part of the channel's format.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from macgpu.channel import layout
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.fields import mapping, number, read_row, stored, text, texts, write_row
from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL

SIGNATURE = "Written by `macgpu freeze`."
REQUEST_PREFIX = "# request: "


@dataclass(frozen=True)
class Lock:
    """One revision of a lock. Two revisions are equal if they hold the same packages for the same request."""

    environment: str = stored("", text)
    """The name that conda gives the environment."""
    specs: tuple[str, ...] = stored((), texts)
    """The conda packages that were asked for."""
    packages: tuple[str, ...] = stored((), texts)
    """Paths in the channel, in the order of installing."""
    request: Mapping[str, Any] = stored({}, mapping)
    """The rest of what was asked for, as JSON that only `macgpu.freezing` interprets."""
    environment_file: str = stored("", text, compare=False)
    """The text that NAME.yml had. Empty for a lock of format 2."""
    revision: int = stored(1, number, compare=False)

    @classmethod
    def read(cls, row: Mapping[str, Any]) -> "Lock":
        return cls(**read_row(cls, row))


def pin(entry: Entry) -> str:
    """A spec that only this file meets.

    With a single `=`, micromamba takes the version as a prefix. With `sha256`, conda 4.9 matches nothing.
    """
    return f"{entry.name}=={entry.version}={entry.build}[md5={entry.md5}]"


def lock_files(name: str, lock: Lock, members: Sequence[Entry]) -> dict[str, bytes]:
    """By path. Neither holds an address, so both serve wherever the channel is copied."""
    title = f"# Every package of {name}.yml for macOS 10.13, revision {lock.revision}. {SIGNATURE}"
    environment_file = [
        title,
        "# Connect conda to the macgpu channel before you use this file. Each line has a checksum, so conda",
        "# refuses a package of the same name from any other channel.",
        *_pinned(lock, (f'"{pin(entry)}"' for entry in members)),
    ]
    request = {key: value for key, value in write_row(lock).items() if key != "packages"}
    explicit_file = [
        title,
        "# Use this file from the top of the channel's folder:",
        *_explicit(name, members),
        # Last, so that a repair with no catalog can tell that the file is whole.
        REQUEST_PREFIX + json.dumps(request, sort_keys=True),
    ]
    return _files(name, environment_file, explicit_file)


def format_2_lock_files(name: str, lock: Lock, members: Sequence[Entry]) -> dict[str, bytes]:
    """What a channel of format 2 holds until its next change."""
    environment_file = [
        f"# Every package of {name}.yml, for macOS 10.13. {SIGNATURE}",
        "# Tell conda where the macgpu channel is first, or the name means a channel on conda's public host.",
        *_pinned(lock, (f"{entry.name}={entry.version}={entry.build}" for entry in members)),
    ]
    explicit_file = [f"# {SIGNATURE} Use it from the top of the channel's folder:", *_explicit(name, members)]
    return _files(name, environment_file, explicit_file)


def _pinned(lock: Lock, pins: Iterable[str]) -> list[str]:
    return [
        f"name: {json.dumps(lock.environment)}",
        "channels:",
        *(f"  - {channel}" for channel in (CHANNEL, FROZEN_CHANNEL, "nodefaults")),
        "dependencies:",
        *sorted(f"  - {each}" for each in pins),
    ]


def _explicit(name: str, members: Sequence[Entry]) -> list[str]:
    return [
        f"#   conda create --name NAME --file {layout.explicit_path(name)}",
        "# platform: osx-64",
        "@EXPLICIT",
        *(f"./{entry.path}#{entry.md5}" for entry in members),  # conda 4.9 knows no other hash.
    ]


def _files(name: str, environment_file: list[str], explicit_file: list[str]) -> dict[str, bytes]:
    files = {layout.lock_path(name): environment_file, layout.explicit_path(name): explicit_file}
    return {path: "".join(f"{line}\n" for line in lines).encode() for path, lines in files.items()}
