"""The real conda and conda-build, with the stub channel for conda-forge and the stand-in sources."""

import hashlib
import json
import os
import re
import tempfile
from pathlib import Path

from support.clients import QUICK_CONDA
from support.standins.machine import STATE, require, setting

# The checksum of each upstream file, and the file that stands for it.
SOURCES = {
    "3c87b81e37d4ed7f3da6200474fa5e656ffd20d8811068572f43610cae97ca92": "v1.12.0.tar.gz",
    "6f07346c72d9eaea0561386a1dc49ae0b8a60f39b180cbbab930e705f3d7a3c4": (
        "bazel-0.18.0-installer-darwin-x86_64.sh"
    ),
}


def recipe_sources(recipe):
    import jinja2
    import yaml

    values = {"environ": os.environ, "python": "3.6", "tensorflow_version": "1.12.0"}
    return yaml.safe_load(jinja2.Template(recipe).render(values)).get("source", [])


def stand_in(source):
    """An address on this machine is kept, so with MACGPU_SOURCES only the checksum changes."""
    is_local = source["url"].startswith(("file://", "http://127.0.0.1:"))
    paths = {sha256: STATE / "sources" / name for sha256, name in SOURCES.items()}
    own = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in paths.values()}
    path = {**paths, **own}.get(source["sha256"])
    if not path:
        require(is_local, f"stand-in: no upstream file has the checksum {source['sha256']}")
        return source
    require(source["url"].endswith("/" + path.name), f"stand-in: {source['url']} is not {path.name}")
    (sha256,) = (sha256 for sha256 in own if own[sha256] == path)
    return {**source, "url": source["url"] if is_local else path.as_uri(), "sha256": sha256}


def rehearsal_options(recipe):
    """Swap each source for its stand-in, in the folder that the recipe chose."""
    # The recipe's tests import the framework, and Linux cannot load it.
    options = ["--no-test"]
    sources = list(map(stand_in, recipe_sources(recipe))) if re.search(r"(?m)^ +sha256:", recipe) else []
    if sources:
        with tempfile.NamedTemporaryFile("w", dir=STATE, suffix=".yaml", delete=False) as clobber:
            json.dump({"source": sources}, clobber)
        options += ["--clobber-file", clobber.name]
    return options


def main(program, *words):
    if (program, *words[:1]) == ("conda", "build"):
        program, words = "conda-build", words[1:]
    if program == "conda-build":
        for path in [Path(word, "meta.yaml") for word in words]:
            if os.path.isfile(path) and "macgpu-needs-mac" in path.read_text():
                words = (*words, *rehearsal_options(path.read_text()))
    environment = {
        "CONDA_CHANNELS": "conda-forge",
        **QUICK_CONDA,
        **os.environ,
        "CONDA_CHANNEL_ALIAS": (STATE / "channels").as_uri(),
        "CONDA_PKGS_DIRS": str(STATE / "pkgs"),
        "CONDA_OVERRIDE_OSX": (STATE / "macos").read_text().split()[0],
        "CONDA_NUMBER_CHANNEL_NOTICES": "0",
    }
    real = Path(setting("conda"), "bin", program)
    os.execve(real, [real, *words], environment)
