"""`publish` and `verify` in a channel whose lock has fifty revisions, beside one whose lock has one."""

import itertools
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import MACGPU, Result, Sample, in_turn, measure
from macgpu.channel import open_channel
from macgpu.channel.storage.locks import Lock
from support.locks import freeze_file
from support.packages import make_package

PACKAGES = 150  # About as many as a framework with Jupyter has.
UPDATED = 3
NOTICEABLE = 1.25


def _package(folder: Path, name: str, version: int) -> Path:
    files = {f"share/{name}": random.Random(f"{name}{version}").randbytes(50_000)}
    return make_package(folder, name, f"1.{version}", "h0123abc_0", files=files)


def _channel(folder: Path, revisions: int) -> Path:
    """Each revision after the first updates a few of the packages."""
    channel, members = open_channel(folder / "channel", create=True), {}
    for revision in range(revisions):
        numbers = random.Random(revision).sample(range(PACKAGES), UPDATED) if revision else range(PACKAGES)
        with channel.transaction() as change:
            for number in numbers:
                members[number] = freeze_file(change, _package(folder, f"library-{number}", revision))
            lock = Lock("lab", ("library-0",), tuple(entry.path for entry in members.values()))
            channel.save(change, channel.catalog().with_frozen(members.values()).with_lock("lab", lock))
    assert channel.catalog().locks["lab"].revision == revisions
    return channel.root


def _publisher(channel: Path) -> Callable[[], Sample]:
    packages = (_package(channel.parent, "own", version) for version in itertools.count())
    return lambda: measure([*MACGPU, "publish", next(packages), "--channel", channel])


def run(scratch: Path) -> Iterator[Result]:
    channels = [_channel(scratch / str(revisions), revisions) for revisions in (1, 50)]
    commands = {
        "Publish": [_publisher(each) for each in channels],
        "Verify": [partial(measure, [*MACGPU, "verify", "--channel", each]) for each in channels],
    }
    for name, contenders in commands.items():
        one, fifty = in_turn(*contenders, rounds=7)
        title = f"{name} with 50 revisions of a lock of {PACKAGES} packages: CPU time over that with one"
        yield Result(title, fifty.cpu / one.cpu, f"{fifty.cpu:.2f} s against {one.cpu:.2f} s", NOTICEABLE)
