"""`macgpu build` against plain conda-build: with nothing to do, and packing TensorFlow 1.1.0."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import MACGPU, Result, Sample, in_turn, measure
from macgpu.channel import open_channel
from macgpu.tools import toolchain
from support.cli import REPOSITORY

# What Linux can make. One call of conda-build takes one stack.
SIBLINGS = ("recipes/cudatoolkit", "recipes/cudnn")
STACKS = {
    "8.0": ("-m", "variants/cuda-8.0.yaml", *SIBLINGS, "recipes/tensorflow-1.1", "recipes/tensorflow-alias"),
    "10.0": (*SIBLINGS, "recipes/doctor"),
    "10.1": ("-m", "variants/cuda-10.1.yaml", *SIBLINGS),
    "pytorch-1.7": ("-m", "variants/pytorch-1.7.yaml", *SIBLINGS),
}


def run(scratch: Path) -> Iterator[Result]:
    cctools = toolchain.cctools()
    env = {
        **os.environ,
        "MACGPU_WORK": str(scratch / "work"),
        # The peer gets the same tools, so that it has no build environment to solve either.
        "PATH": f"{cctools}{os.pathsep}{os.environ['PATH']}",
        "MACGPU_INSTALL_NAME_TOOL": str(cctools / "install_name_tool"),
        "CONDA_OVERRIDE_OSX": "10.13.6",
    }
    channel, output = scratch / "channel", scratch / "output"

    def ours(*arguments: str) -> Sample:
        return measure([*MACGPU, "build", "--channel", channel, *arguments], cwd=REPOSITORY, env=env)

    def peer(*arguments: str) -> Sample:
        options = ["--no-test", "--override-channels", "-c", channel.as_uri()]
        folders = ["--croot", str(scratch / "croot"), "--output-folder", str(output)]
        return measure([toolchain.conda_build(), *options, *folders, *arguments], cwd=REPOSITORY, env=env)

    def our_tensorflow() -> Sample:
        shutil.rmtree(channel, ignore_errors=True)
        shutil.copytree(scratch / "siblings", channel)
        return ours("tensorflow-1.1")

    ours("doctor", "cudatoolkit", "--cuda", "8.0")
    measure(
        [*MACGPU, "build", "--channel", channel, "cudnn", "--cuda", "8"], status=1, cwd=REPOSITORY, env=env
    )
    shutil.copytree(channel, scratch / "siblings")
    # The peer takes minutes, so it runs once, between three runs of ours.
    before = our_tensorflow()
    default = peer(*STACKS["8.0"][:2], "recipes/tensorflow-1.1", "recipes/tensorflow-alias")
    packed = sorted([before, our_tensorflow(), our_tensorflow()], key=lambda sample: sample.wall)[1]
    (entry,) = (entry for entry in open_channel(channel).entries() if entry.name == "tensorflow-gpu-mac")
    size = (output / entry.path).stat().st_size
    yield Result(
        "Build TensorFlow 1.1.0, audit and publishing included / conda-build at its defaults, wall time",
        packed.wall / default.wall,
        f"{packed.wall:.1f} s, {default.wall:.1f} s",
        at_most=0.25,
    )
    detail = f"{entry.size / 1e6:.1f} MB, {size / 1e6:.1f} MB"
    yield Result("The same, size of the package", entry.size / size, detail, at_most=1.2)

    skips = [partial(peer, "--skip-existing", *arguments) for arguments in STACKS.values()]
    for make_the_rest in (ours, *skips):
        make_the_rest()
    idle, idle_stack, *skipping = in_turn(ours, partial(ours, "--cuda", "8.0"), *skips, rounds=5)
    total = sum(sample.wall for sample in skipping)
    yield Result(
        "`build` with nothing to do / `conda build --skip-existing`, wall time",
        idle.wall / total,
        f"{idle.wall:.2f} s, {total:.1f} s",
        at_most=0.1,
    )
    detail = f"{idle_stack.wall:.2f} s, {skipping[0].wall:.1f} s"
    yield Result("The same, for the CUDA 8.0 stack alone", idle_stack.wall / skipping[0].wall, detail)
    (helping,) = in_turn(lambda: measure([*MACGPU, "--help"]), rounds=9)
    yield Result("`macgpu --help`, seconds", helping.wall, "median of 9", at_most=0.2)
