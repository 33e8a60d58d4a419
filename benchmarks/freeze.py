"""Freeze real osx-64 environments, beside `micromamba create --download-only` and `pip download`."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import MACGPU, Result, Sample, in_turn, measure
from macgpu.channel import open_channel
from macgpu.freezing.packages import is_made
from macgpu.tools.environments import conda_forge
from support.bare_names import assert_names_stay_here
from support.clients import Client

MIB_LIMIT = 200
CPU_LIMIT = 1.5
JUPYTER = ["python=3.7", "jupyter"]
# Four of these have compiled code.
WHEELS = [
    *("numpy==1.21.6", "pillow==9.5.0", "pyyaml==6.0.1", "regex==2023.12.25", "einops==0.6.1"),
    *("humanize==4.6.0", "tabulate==0.9.0", "termcolor==2.3.0", "toolz==0.12.1", "tqdm==4.66.1"),
]
SETS = {"Jupyter": [], "Jupyter and ten wheels": WHEELS}


def _compare(name: str, wheels: list[str], scratch: Path) -> Iterator[Result]:
    file, channel, mamba = scratch / "set.yml", scratch / "channel", Client(scratch / "home", "micromamba")
    file.write_text(json.dumps({"dependencies": [*JUPYTER, {"pip": wheels}]}))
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
        conda = measure([mamba.program, *words, *pins], env=env)
        if not wheels:
            return conda
        shutil.rmtree(scratch / "wheels", ignore_errors=True)
        target = ["--platform", "macosx_10_13_x86_64", "--python-version", "3.7", "--only-binary=:all:"]
        download = [sys.executable, "-m", "pip", "download", "--no-cache-dir", "--dest", scratch / "wheels"]
        pip = measure([*download, *target, *wheels], env=env)
        return Sample(conda.cpu + pip.cpu, conda.wall + pip.wall, max(conda.mib, pip.mib))

    ours()  # These two fill the caches of the indexes.
    catalog = open_channel(channel).catalog()
    members = catalog.members(catalog.locks["set"])
    pins = [f"{entry.name}={entry.version}={entry.build}" for entry in members if not is_made(entry)]
    theirs()
    macgpu, peers = in_turn(ours, theirs)
    who = "micromamba and pip" if wheels else "micromamba"
    size = f"{len(members)} packages, {sum(entry.size for entry in members) / 1e6:.0f} MB"
    detail = f"{macgpu.cpu:.2f} and {peers.cpu:.2f} CPU s; {size}"
    yield Result(f"Freeze {name}, against {who}", macgpu.cpu / peers.cpu, detail, at_most=CPU_LIMIT)
    yield Result(f"Freeze {name}, MiB", macgpu.mib, f"{who}: {peers.mib:.0f}", at_most=MIB_LIMIT)
    yield Result(f"Freeze {name} again, CPU s", in_turn(again)[0].cpu, "Every file is hashed")


def run(scratch: Path) -> Iterator[Result]:
    for name, wheels in SETS.items():
        yield from _compare(name, wheels, scratch)
