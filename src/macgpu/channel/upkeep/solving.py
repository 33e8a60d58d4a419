"""Ask a real solver whether each package could be installed on High Sierra."""

from collections.abc import Callable
from functools import cache

from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.entries import Entry
from macgpu.findings import Finding
from macgpu.tools.environments import conda_forge
from macgpu.tools.solver import solve_for_high_sierra

_MAX_REASON_LINES = 12


def solve_all(channel: Channel, notify: Callable[[str], None] = lambda message: None) -> list[Finding]:
    """Solve each offered package alone, for osx-64 on macOS 10.13, from the channel and conda-forge."""
    channels, notify_once = [channel.root.as_uri(), conda_forge()], cache(notify)

    def failures(specs: list[str]) -> dict[str, str]:
        solutions = solve_for_high_sierra(channels, ([spec] for spec in specs), on_stale=notify_once)
        return {spec: each.failure for spec, each in zip(specs, solutions, strict=True) if each.failure}

    entries = {
        f"{entry.name} =={entry.version} {entry.build}": entry for entry in channel.catalog().offered()
    }
    failed = [(entries[spec], reason) for spec, reason in failures(list(entries)).items()]
    missing = failures(sorted({spec for entry, _ in failed for spec in entry.depends}))
    return [
        _finding(entry, reason, [spec for spec in entry.depends if spec in missing])
        for entry, reason in failed
    ]


def _finding(entry: Entry, reason: str, missing: list[str]) -> Finding:
    lines = reason.splitlines()
    explanation = "\n".join(lines[:_MAX_REASON_LINES] + ["..."] * (len(lines) > _MAX_REASON_LINES))
    if missing:
        cause = f"nothing installable provides {'; '.join(missing)}"
        fix = "Publish what is missing, or change the recipe's pins and raise its build number."
    else:
        cause = "its dependencies cannot be installed together"
        fix = "Change the recipe's pins, and raise its build number."
    message = f"This package cannot be installed on macOS 10.13: {cause}.\n{explanation}"
    return Finding("unsolvable", "error", entry.path, message, fix)
