"""A conda-forge of a few small packages, which a test may change between two freezes."""

import json
import os
import re
from pathlib import Path
from unittest.mock import patch

from support.channels import run
from support.machos import assemble
from support.packages import index_folder, make_package


def library(name, **options):
    """The `files` of a package that holds lib/NAME.dylib."""
    options = {"install_name": f"@rpath/{name}.dylib", "rpaths": ["@loader_path"], **options}
    return {f"lib/{name}.dylib": assemble(**options)}


class Upstream:
    """It starts with `app`, which links to `base`, and with a micromamba."""

    def __init__(self, folder):
        self.folder, self.root = Path(folder), Path(folder, "forge")
        self.env = {"MACGPU_CONDA_FORGE": str(self.root), "MACGPU_CACHE": str(self.folder / "cache")}
        self.add("base", files=library("libbase"))
        self.add("app", depends=["base"], files=library("libapp", needs=["@rpath/libbase.dylib"]))
        self.add("micromamba", "2.5.0", suffix=".tar.bz2", files={"bin/micromamba": assemble(kind="execute")})

    def add(self, name, version="1.0", build="0", subdir="osx-64", **options):
        path = make_package(self.root / subdir, name, version, build, subdir=subdir, **options)
        index_folder(self.root)
        return path

    def remove(self, filename):
        (self.root / "osx-64" / filename).unlink()
        index_folder(self.root)

    def patch_record(self, filename, **changes):
        """As conda-forge's repodata patches do. It lasts until the next `add` or `remove`."""
        path = self.root / "osx-64" / "repodata.json"
        document = json.loads(path.read_text())
        document["packages.conda"][filename].update(changes)
        path.write_text(json.dumps(document))

    def file(self, *specs, name="lab"):
        """Write an environment file."""
        path = self.folder / f"{name}.yml"
        path.write_text(f"name: {name}\ndependencies:\n" + "".join(f"  - {spec}\n" for spec in specs))
        return path

    def freeze(self, *arguments, channel, status=0):
        with patch.dict(os.environ, self.env):
            return run("freeze", *arguments, channel=channel, status=status)

    def report(self, *arguments, channel, status=0):
        return json.loads(self.freeze(*arguments, "--json", channel=channel, status=status).stdout)


def pins(channel, name="lab"):
    """The lines of a lock, as NAME=VERSION=BUILD."""
    text = Path(channel, "environments", f"{name}.lock.yml").read_text()
    return ["=".join(parts) for parts in re.findall(r'- "(.+)==(.+)=(.+)\[md5=\w+\]"', text)]


def codes(report):
    return [(finding["code"], finding["subject"]) for finding in report["findings"]]
