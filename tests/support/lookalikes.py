"""A channel of tiny packages with the recipes' real names, dependencies and constraints."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from macgpu.building.recipes import recipe_folders, render
from macgpu.building.stacks import load_stacks
from macgpu.channel import Channel, add_extras, open_channel, publish
from macgpu.formats.specs import spec_name
from macgpu.project import Project
from support.cli import REPOSITORY
from support.machos import fatbin, make_macho
from support.packages import index_folder, make_package

PROJECT = Project(REPOSITORY)
ENVIRONMENT_FILES = sorted(PROJECT.environments.glob("*.yml"))

TORCH = "lib/python3.6/site-packages/torch/__init__.py"
PIP_INSPECT = b"#!/bin/sh\necho '{}'\n"  # micromamba asks an environment's Python what pip has installed.
DOCTOR = b'print("the doctor ran")\n'


@dataclass(frozen=True)
class Lookalikes:
    """Our channel, and a stand-in for conda-forge that has our dependencies and a CPU `pytorch`."""

    channel: Channel
    conda_forge: Path

    def furnish(self, client):
        """Let `client` find conda-forge. It has no public `macgpu` to fall back on."""
        client.offer_publicly("conda-forge", self.conda_forge)
        client.offer_publicly("defaults", index_folder(client.home / "nothing"))
        return client


def _stub_for(folder, spec):
    """A stub at the lowest version that `spec` allows."""
    name = spec_name(spec)
    version, build = [*re.split(r"\s+|(?<=[\w*])=", spec[len(name) :].strip()), "0"][:2]
    lowest = re.search(r"(?:^=*|>=)(\d+(?:\.\d+)*)", version)
    files = {"bin/python": PIP_INSPECT} if name == "python" else {}
    version = lowest[1] if lowest else "0.1"
    version += ".0" * (name == "python" and version.count(".") == 1)  # conda 4.9 reads its fourth character.
    make_package(folder, name, version, build.replace("*", "0"), files=files)


def _files_of(recipe, folder):
    files = {TORCH: b"ours"} if recipe.package == "pytorch-cuda-mac" else {}
    if architectures := recipe.value("extra", "macgpu-cuda-architectures"):  # The audit looks for GPU code.
        gpus = [int(each.replace(".", "")) for each in architectures.split()]
        code = fatbin(gpus, ptx=gpus)  # Google's TensorFlow 1.1 has PTX too, and so runs on later GPUs.
        library = make_macho(folder / f"lib{recipe.package}.dylib", device_code=code)
        files[f"lib/{library.name}"] = library.read_bytes()
    return files


def make_lookalikes(folder):
    recipes = {
        recipe.stem: recipe
        for stack in load_stacks(PROJECT)
        for path in recipe_folders(PROJECT)
        if (recipe := render(path, stack, {}, "osx-64")) and not recipe.is_set("build", "noarch")
    }
    packages, specs = [], {"pip"}
    for recipe in recipes.values():
        depends = recipe.items("requirements", "run")
        specs.update(depends)
        features = " ".join(recipe.items("build", "track_features"))
        packages.append(
            make_package(
                folder / "built",
                recipe.package,
                recipe.version,
                recipe.value("build", "string"),
                files=_files_of(recipe, folder),
                build_number=int(recipe.number),
                depends=depends,
                constrains=recipe.items("requirements", "run_constrained"),
                **({"track_features": features} if features else {}),  # pixi takes "" for one feature.
            )
        )
    packages.append(
        make_package(folder / "built", "macgpu-doctor", "0.1.0", subdir="noarch", noarch="generic")
    )
    channel = open_channel(folder / "channel", create=True)
    ours = {outcome.entry.name for outcome in publish(channel, packages)}
    extras = {f"environments/{path.name}": path.read_bytes() for path in ENVIRONMENT_FILES}
    add_extras(channel, {**extras, "macgpu-doctor.pyz": DOCTOR})

    for path in ENVIRONMENT_FILES:
        specs.update(spec.split("::")[-1] for spec in yaml.safe_load(path.read_text())["dependencies"])
    stubs = folder / "conda-forge" / "osx-64"
    for spec in specs:
        if spec_name(spec) not in {*ours, "__osx"}:
            _stub_for(stubs, spec)
    make_package(stubs, "pytorch", "1.4.0", "cpu_0", files={TORCH: b"theirs"})
    return Lookalikes(channel, index_folder(stubs.parent))
