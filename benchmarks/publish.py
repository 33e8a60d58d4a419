"""Publish into a large channel, beside conda-index and py-rattler; and publish a large package."""

import hashlib
import itertools
import json
import os
import random
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import zstandard

from benchmarks.measure import MACGPU, Result, Sample, in_turn, measure
from macgpu.channel import open_channel, publish
from support.channels import index
from support.packages import make_package
from support.tools import tool

MIB_LIMIT = 150

# os._exit spares py-rattler the time of the interpreter's exit, and its habit of aborting there.
_RATTLER = """
import asyncio, os, sys
from rattler.index import index_fs
asyncio.run(index_fs(sys.argv[1], write_zst={zst}, write_shards=False))
os._exit(0)
"""


def _small(folder: Path, number: int) -> Path:
    """5 kB, with one dependency that the channel itself has to supply."""
    depends = ["cudatoolkit-mac >=10.0,<10.1.0a0", "numpy >=1.16,<1.20", "python 3.6.*"]
    files = {f"share/{number}": random.Random(number).randbytes(5000)}
    return make_package(
        folder, f"p{number // 10}", f"1.{number % 10}", "cuda100_0", depends=depends, files=files
    )


def _grow(channel: Path, scratch: Path, numbers: range) -> None:
    packages = [_small(scratch / "built", number) for number in numbers]
    toolkit = make_package(scratch / "built", "cudatoolkit-mac", "10.0")
    publish(open_channel(channel, create=True), [toolkit, *packages])
    shutil.rmtree(scratch / "built")


def _publish(package: Path, channel: Path, scratch: Path) -> Sample:
    """An installed macgpu has its bytecode, as the peers do. A checkout may be set never to write any."""
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    return measure([*MACGPU, "publish", package, "--channel", channel], env=env)


def _publisher(channel: Path, scratch: Path, first: int) -> Callable[[], Sample]:
    numbers = itertools.count(first)
    return lambda: _publish(_small(scratch / "new", next(numbers)), channel, scratch)


def _indexer(command: list[str | Path], ours: Path, folder: Path, first: int) -> Callable[[], Sample]:
    """The peer gets the same packages, a warm cache, and no work but the index: not even the copy."""
    shutil.copytree(ours / "osx-64", folder / "osx-64", ignore=shutil.ignore_patterns("repodata.json"))
    (folder / "noarch").mkdir()
    measure([*command, folder])
    numbers = itertools.count(first)

    def add_one() -> Sample:
        package = _small(folder / "osx-64", next(numbers))
        sample = measure([*command, folder])
        assert package.name in index(folder)["packages.conda"]
        return sample

    return add_one


def _large(folder: Path, megabytes: int) -> Path:
    """A package of one file that does not compress, written without holding it in memory."""
    folder.mkdir(exist_ok=True)
    payload, digest, noise = folder / "payload", hashlib.sha256(), random.Random(megabytes)
    with payload.open("wb") as stream:
        for _ in range(megabytes):
            stream.write(block := noise.randbytes(10**6))
            digest.update(block)
    listed = {"_path": "share/payload", "sha256": digest.hexdigest(), "size_in_bytes": megabytes * 10**6}
    paths = json.dumps({"paths_version": 1, "paths": [{**listed, "path_type": "hardlink"}]}).encode()
    shell = make_package(folder / "shell", "large", str(megabytes), info={"paths.json": paths})
    with zipfile.ZipFile(shell) as source, zipfile.ZipFile(folder / shell.name, "w") as target:
        for name in source.namelist():
            if not name.startswith("pkg-"):
                target.writestr(name, source.read(name))
        with (
            target.open(f"pkg-{shell.stem}.tar.zst", "w") as member,
            zstandard.ZstdCompressor(level=1).stream_writer(member) as packed,
            tarfile.open(fileobj=packed, mode="w|") as archive,
        ):
            archive.add(payload, "share/payload")
    payload.unlink()
    return folder / shell.name


def _publish_large(scratch: Path, megabytes: int) -> Sample:
    package = _large(scratch / "large", megabytes)
    sample = _publish(package, scratch / "large" / "channel", scratch)
    shutil.rmtree(scratch / "large")
    return sample


def run(scratch: Path) -> Iterator[Result]:
    channel = scratch / "channel"
    _grow(channel, scratch, range(1, 2000))
    conda_index = [tool("conda-build", "python"), "-m", "conda_index", "--zst", "--no-write-shards"]
    # Both peers normally write repodata.json.zst too, which macgpu leaves out on purpose. py-rattler spends
    # most of its time on that file, so it is also timed without.
    peers: dict[str, tuple[list[str | Path], float | None]] = {
        "conda-index's": (conda_index, 0.5),
        "py-rattler's": ([sys.executable, "-c", _RATTLER.format(zst=True)], 0.75),
        "py-rattler's with no .zst": ([sys.executable, "-c", _RATTLER.format(zst=False)], None),
    }
    indexers = [_indexer(command, channel, scratch / name, 100_000) for name, (command, _) in peers.items()]
    ours, *samples = in_turn(_publisher(channel, scratch, 100_000), *indexers, rounds=7)
    for (name, (_, target)), peer in zip(peers.items(), samples, strict=True):
        detail = f"{ours.cpu:.2f} s against {peer.cpu:.2f} s"
        yield Result(
            f"Publish one package into 2,000: CPU time over {name}", ours.cpu / peer.cpu, detail, target
        )

    _grow(channel, scratch, range(2000, 20_000))
    (tenfold,) = in_turn(_publisher(channel, scratch, 200_000))
    detail = f"{tenfold.cpu:.2f} s against {ours.cpu:.2f} s"
    yield Result("Publish into 20,000: CPU time over that into 2,000", tenfold.cpu / ours.cpu, detail, 10)
    yield Result("Publish into 20,000: peak MiB", tenfold.mib, f"{ours.mib:.0f} MiB into 2,000", MIB_LIMIT)

    small, large = (_publish_large(scratch, megabytes) for megabytes in (60, 600))
    yield Result("Publish a 600 MB package: peak MiB", large.mib, f"{small.mib:.0f} MiB for 60 MB", MIB_LIMIT)
    detail = f"{large.cpu:.2f} s against {small.cpu:.2f} s"
    yield Result("Publish a 600 MB package: CPU time over that for 60 MB", large.cpu / small.cpu, detail, 10)
