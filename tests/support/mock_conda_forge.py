"""A conda-forge of a few small packages, which a test may change between two freezes."""

import json
import os
import re
import shutil
from pathlib import Path
from unittest.mock import patch

from support import warm_python
from support.channels import run
from support.machos import assemble
from support.packages import index_folder, make_package
from support.wheels import make_wheel


def library(name, **options):
    """The `files` of a package that holds lib/NAME.dylib."""
    options = {"install_name": f"@rpath/{name}.dylib", "rpaths": ["@loader_path"], **options}
    return {f"lib/{name}.dylib": assemble(**options)}


class Upstream:
    """It starts with `app`, which links to `base`, and with a micromamba, or as a copy of `start`.

    pip looks only in the folder `wheels`.
    """

    def __init__(self, folder, start=None):
        self.folder, self.root = Path(folder), Path(folder, "forge")
        self.env = {"MACGPU_CONDA_FORGE": str(self.root), "MACGPU_CACHE": str(self.folder / "cache")}
        self.wheels = self.folder / "wheels"
        self.wheels.mkdir(parents=True, exist_ok=True)
        self.env |= {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": self.wheels.as_uri(),
        }
        self.env |= {"PIP_INDEX_URL": "", "PIP_EXTRA_INDEX_URL": ""}
        if start:
            shutil.copytree(start.root, self.root)
            return
        self.add("base", files=library("libbase"))
        self.add("app", depends=["base"], files=library("libapp", needs=["@rpath/libbase.dylib"]))
        self.add("micromamba", "2.5.0", suffix=".tar.bz2", files={"bin/micromamba": assemble(kind="execute")})

    def add(self, name, version="1.0", build="0", subdir="osx-64", **options):
        path = make_package(self.root / subdir, name, version, build, subdir=subdir, **options)
        index_folder(self.root)
        return path

    def wheel(self, name, version="1.0", requires=(), files=None, tag="py3-none-any", folder=None, **options):
        files = {f"{name.replace('-', '_')}.py": f"VERSION = {version!r}\n"} if files is None else files
        return make_wheel(folder or self.wheels, name, version, files, tag=tag, requires=requires, **options)

    def remove(self, filename):
        (self.root / "osx-64" / filename).unlink()
        index_folder(self.root)

    def patch_record(self, filename, **changes):
        """As conda-forge's repodata patches do. It lasts until the next `add` or `remove`."""
        path = self.root / "osx-64" / "repodata.json"
        document = json.loads(path.read_text())
        document["packages.conda"][filename].update(changes)
        path.write_text(json.dumps(document))

    def file(self, *specs, name="lab", pip=(), path=None, **sections):
        """Write an environment file."""
        path = self.folder / (path or f"{name}.yml")
        path.parent.mkdir(parents=True, exist_ok=True)
        dependencies = [*specs, *[{"pip": list(pip)}] * bool(pip)]
        path.write_text(json.dumps({"name": name, "dependencies": dependencies, **sections}))
        return path

    def freeze(self, *arguments, channel, status=0):
        with (
            patch.dict(os.environ, self.env),
            patch("macgpu.tools.rattler_process.subprocess", warm_python),
            patch("macgpu.freezing.pip.sources.subprocess", warm_python),
        ):
            return run("freeze", *arguments, channel=channel, status=status)

    def report(self, *arguments, channel, status=0):
        return json.loads(self.freeze(*arguments, "--json", channel=channel, status=status).stdout)


def pins(channel, name="lab"):
    """The lines of a lock, as NAME=VERSION=BUILD."""
    text = Path(channel, "environments", f"{name}.lock.yml").read_text()
    return ["=".join(parts) for parts in re.findall(r'- "(.+)==(.+)=(.+)\[md5=\w+\]"', text)]


def versions(channel, name="lab"):
    return dict(pin.split("=")[:2] for pin in pins(channel, name))


def explicit_lines(channel, name="lab"):
    lines = Path(channel, "environments", f"{name}.explicit.txt").read_text().splitlines()
    return [line for line in lines if line.startswith("./")]


def said(report, code):
    """The messages and fixes of a report's findings with this code."""
    return "\n".join(
        f"{each['message']}\n{each['fix']}" for each in report["findings"] if each["code"] == code
    )


def codes(report):
    return [(finding["code"], finding["subject"]) for finding in report["findings"]]
