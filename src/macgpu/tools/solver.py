"""Solve environments for osx-64 on macOS 10.13.6, on any machine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from macgpu.tools.environments import downloads_folder
from macgpu.tools.rattler_process import RattlerError, run_rattler


@dataclass(frozen=True)
class Solution:
    """The packages of one environment, or else the solver's reason why there is none.

    A record is the package's entry in its channel's repodata.json, with `fn`, `url` and `channel` added.
    Its `url` holds whatever login the channel's did, so redact it before it is shown or stored.
    """

    records: list[dict[str, Any]] = field(default_factory=list, repr=False)
    failure: str = ""


def solve_for_high_sierra(
    channels: Sequence[str | Path],
    requests: Iterable[Sequence[str]],
    *,
    without: Iterable[str] = (),
    on_stale: Callable[[str], None] | None = None,
) -> list[Solution]:
    """One solution for each list of specs, under strict channel priority.

    A channel is a name, a URL or an absolute path. `without` bars builds, each as NAME-VERSION-BUILD.
    If a channel cannot be read, this raises RattlerError. But given `on_stale`, it first tries the
    indexes that an earlier solve left in the cache, and calls `on_stale` with a notice if they serve.
    """
    request = {"requests": [list(specs) for specs in requests], "without": list(without)}
    if not request["requests"]:
        return []
    try:
        answers = run_rattler("solve", channels, downloads_folder(), **request)
    except RattlerError as error:
        failure = RattlerError(f"Could not solve with conda-forge: {error.message}", error.fix)
        if on_stale is None:
            raise failure from None
        try:
            answers = run_rattler("solve", channels, downloads_folder(), offline=True, **request)
        except RattlerError:
            raise failure from None
        cause = error.message.splitlines()[-1].removeprefix("Caused by: ")
        on_stale(f"conda-forge is out of reach ({cause}). Using its cached index, which may be out of date.")
    return [Solution(**answer) for answer in answers]
