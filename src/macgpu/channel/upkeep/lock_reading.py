"""Read locks back from their files, for a channel that has no current catalog."""

import json
import re
from typing import NamedTuple

from macgpu.channel import layout
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.locks import REQUEST_PREFIX, SIGNATURE, Lock
from macgpu.formats.environment_files import specs_in

_PACKAGE_LINE = re.compile(r"^\./(\S+)#([0-9a-f]{32})$", re.MULTILINE)
_FORMAT_2_PIN = re.compile(r"^  - (\S+)=(\S+)=(\S+)$", re.MULTILINE)


class StatedLock(NamedTuple):
    lock: Lock
    md5s: dict[str, str]
    """By path."""


def stated_locks(channel: Channel) -> dict[str, StatedLock | None]:
    """By name. None for a lock whose files no longer say all that it holds."""
    names = set()
    for file in (channel.root / layout.ENVIRONMENTS).glob("*"):
        path = f"{layout.ENVIRONMENTS}/{file.name}"
        if not layout.is_public(path):
            continue
        if path.endswith(layout.EXPLICIT_SUFFIX):
            names.add(file.name.removesuffix(layout.EXPLICIT_SUFFIX))
        elif path.endswith(layout.LOCK_SUFFIX) and SIGNATURE in _text(channel, path):
            names.add(file.name.removesuffix(layout.LOCK_SUFFIX))  # An environment file may be named so too.
    return {name: _read(channel, name) for name in sorted(names)}


def _text(channel: Channel, path: str) -> str:
    return (channel.read(path) or b"").decode(errors="replace")


def _read(channel: Channel, name: str) -> StatedLock | None:
    explicit = _text(channel, layout.explicit_path(name))
    md5s = dict(_PACKAGE_LINE.findall(explicit))
    if not md5s or len(md5s) != explicit.count("\n./") or not all(map(layout.is_package, md5s)):
        return None
    try:
        _, has_request, request = explicit.rpartition(f"\n{REQUEST_PREFIX}")
        row = json.loads(request) if has_request else _format_2_row(channel, name, md5s)
        return StatedLock(Lock.read({**row, "packages": list(md5s)}), md5s)
    except (ValueError, TypeError, RecursionError):
        return None


def _format_2_row(channel: Channel, name: str, md5s: dict[str, str]) -> dict[str, object]:
    """Format 2 did not write the request down. Its two files must agree, since either may have been cut."""
    pinned = _text(channel, layout.lock_path(name))
    stems = {layout.stem_of(path.rpartition("/")[2]) for path in md5s}
    if stems != set(map("-".join, _FORMAT_2_PIN.findall(pinned))):
        raise ValueError("the files disagree")
    environment = json.loads(pinned.partition("\nname: ")[2].partition("\n")[0])
    return {
        "environment": environment,
        "specs": sorted(specs_in(channel.read(layout.environment_path(name)))),
    }
