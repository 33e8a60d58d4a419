"""Solve environments for osx-64 on macOS 10.13.6, on any machine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from macgpu.tools.environments import downloads_folder
from macgpu.tools.rattler_process import RattlerError, run_rattler

_FAILED = "Could not solve with conda-forge: "


@dataclass(frozen=True)
class Solution:
    """The packages of one environment, or else the solver's reason why there is none.

    A record is the package's entry in its channel's repodata.json, with `fn`, `url` and `channel` added.
    Its `url` holds whatever login the channel's did, so redact it before it is shown or stored.
    """

    records: list[dict[str, Any]] = field(default_factory=list, repr=False)
    failure: str = ""
    choices: dict[str, str] = field(default_factory=dict)


class Limits(NamedTuple):
    """What a solve may choose from."""

    without: Sequence[str] = ()
    """Builds that are barred, each as NAME-VERSION-BUILD."""
    constraints: Sequence[str] = ()
    """Specs that a package must meet if it is installed."""
    spare: Sequence[Mapping[str, Any]] = ()
    """Records, with `fn`, `url` and `subdir`, that serve where the channels no longer list that build."""


class Build(NamedTuple):
    name: str
    version: str
    build: str
    build_number: int
    url: str  # It holds whatever login the channel's did.


def solve_for_high_sierra(
    channels: Sequence[str | Path],
    requests: Iterable[Sequence[str]],
    limits: Limits = Limits(),  # noqa: B008
    *,
    wishes: Sequence[str] = (),
    on_stale: Callable[[str], None] | None = None,
) -> list[Solution]:
    """One solution for each list of specs, under strict channel priority.

    A channel is a name, a URL or an absolute path. `wishes` are constraints that give way if they must, the
    last ones first. If a channel cannot be read, this raises RattlerError. But given `on_stale`, it first
    tries the indexes that an earlier solve left in the cache, and calls `on_stale` if they serve.
    """
    request = {"requests": [list(specs) for specs in requests], "wishes": wishes, **limits._asdict()}
    if not request["requests"]:
        return []
    try:
        answers = _run("solve", channels, **request)
    except RattlerError as failure:
        if on_stale is None:
            raise
        try:
            answers = _run("solve", channels, offline=True, **request)
        except RattlerError:
            raise failure from None
        cause = failure.message.splitlines()[-1].removeprefix(_FAILED).removeprefix("Caused by: ")
        on_stale(f"conda-forge is out of reach ({cause}). Using its cached index, which may be out of date.")
    return [Solution(**answer) for answer in answers]


def fit_for_high_sierra(
    channels: Sequence[str | Path], stages: Sequence[Mapping[str, Sequence[str]]], limits: Limits
) -> Solution:
    """Solve with as much of a request as can be had.

    Each stage gives, under keys of the caller's choice, specs to try in turn. A spec is accepted if it can be
    installed with all that were accepted before it. Its key is then settled, and is passed over in later
    stages. The solution's `choices` has the accepted spec of each settled key.
    """
    return Solution(**_run("fit", channels, stages=stages, **limits._asdict()))


def find_builds(
    channels: Sequence[str | Path], specs: Sequence[str], subdirs: Sequence[str] = ("osx-64", "noarch")
) -> list[Build]:
    """Every build that meets one of the specs, whether or not it can be installed."""
    return [Build(*row) for row in _run("find", channels, specs=specs, subdirs=subdirs)] if specs else []


def _run(job: str, channels: Sequence[str | Path], **arguments: Any) -> Any:
    try:
        return run_rattler(job, channels, downloads_folder(), **arguments)
    except RattlerError as error:
        raise RattlerError(_FAILED + error.message, error.fix) from None
