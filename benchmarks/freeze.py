"""Freeze real osx-64 environments, beside `micromamba create --download-only`. Both use conda-forge."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import MACGPU, Result, Sample, in_turn, measure
from macgpu.channel import open_channel
from macgpu.tools.environments import conda_forge
from support.bare_names import assert_names_stay_here
from support.clients import Client

MIB_LIMIT = 200
SETS = {"Python 3.7": ["python=3.7", "typing_extensions"], "Jupyter": ["python=3.7", "jupyter"]}


def _compare(name: str, specs: list[str], scratch: Path) -> Iterator[Result]:
    file, channel, mamba = scratch / "set.yml", scratch / "channel", Client(scratch / "home", "micromamba")
    file.write_text(f"dependencies: [{', '.join(specs)}]\n")
    del mamba.env["CONDA_CHANNEL_ALIAS"], mamba.env["MAMBA_CHANNEL_ALIAS"]  # The real conda-forge.
    env = {
        **mamba.env,
        "MACGPU_CACHE": str(scratch / "cache"),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
    }

    def again() -> Sample:
        return measure([*MACGPU, "freeze", file, "--channel", channel], env=env)

    def ours() -> Sample:
        shutil.rmtree(channel, ignore_errors=True)
        return again()

    def theirs() -> Sample:
        for path in (mamba.home / "pkgs").glob("*/"):
            if path.is_dir() and path.name != "cache":  # That one holds the indexes.
                shutil.rmtree(path)
        places = ["--no-rc", "--name", "set", "--platform", "osx-64"]
        words = ["create", "--download-only", "--yes", *places, "--override-channels", "-c", conda_forge()]
        assert_names_stay_here(mamba.program, env, " ".join(words))
        return measure([mamba.program, *words, *pins], env=env)

    ours()  # These two fill the caches of the indexes.
    catalog = open_channel(channel).catalog()
    members = catalog.members(catalog.locks["set"])
    pins = [f"{entry.name}={entry.version}={entry.build}" for entry in members]
    theirs()
    macgpu, micromamba = in_turn(ours, theirs)
    size = f"{len(members)} packages, {sum(entry.size for entry in members) / 1e6:.0f} MB"
    detail = f"{macgpu.cpu:.2f} and {micromamba.cpu:.2f} CPU s; {size}"
    yield Result(f"Freeze {name}, against micromamba", macgpu.cpu / micromamba.cpu, detail, at_most=2)
    yield Result(f"Freeze {name}, MiB", macgpu.mib, f"micromamba: {micromamba.mib:.0f}", at_most=MIB_LIMIT)
    yield Result(f"Freeze {name} again, CPU s", in_turn(again)[0].cpu, "Every file is hashed")


def run(scratch: Path) -> Iterator[Result]:
    for name, specs in SETS.items():
        yield from _compare(name, specs, scratch)
