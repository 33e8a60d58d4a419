"""`verify --repair` as a channel grows, with many versions of each name."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import MACGPU, Result, in_turn, measure
from macgpu.channel import open_channel, publish
from support.packages import make_package


def _channel(folder: Path, size: int) -> Path:
    """Five names, each of which needs the one before it."""
    packages = [
        make_package(
            folder / "built",
            f"p{number % 5}",
            f"1.{number // 5}",
            depends=[f"p{number % 5 - 1} >=1"] if number % 5 else [],
            files={f"share/{number}": b"text"},
        )
        for number in range(size)
    ]
    publish(open_channel(folder / "channel", create=True), packages)
    return folder / "channel"


def run(scratch: Path) -> Iterator[Result]:
    channels = [_channel(scratch / str(size), size) for size in (100, 1000, 10_000)]
    repairs = (partial(measure, [*MACGPU, "verify", "--repair", "--channel", each]) for each in channels)
    small, medium, large = in_turn(*repairs)
    for name, more, fewer in (("1,000", medium, small), ("10,000", large, medium)):
        detail = f"{more.cpu:.2f} s, {fewer.cpu:.2f} s; {more.mib:.0f} MiB, {fewer.mib:.0f} MiB"
        title = f"Repair {name} packages: CPU time over that for a tenth as many"
        yield Result(title, more.cpu / fewer.cpu, detail, at_most=12)
