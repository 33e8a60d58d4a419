import shutil
import sys

import pytest

from support.channels import run
from support.machos import gpu_library
from support.mock_conda_forge import Upstream
from support.packages import index_folder, make_package

# A Mac's Python cannot run here, so the environment's `python` hands over to this one.
PYTHON = (
    f'#!/bin/sh\nPYTHONPATH=$(echo "${{0%/bin/*}}"/lib/python3.?/site-packages) exec {sys.executable} "$@"\n'
)
FRAMEWORKS = [  # Package, alias, version, Python, CUDA, and what else it needs.
    ("pytorch-cuda-mac", "pytorch", "1.0.1", "3.6", "10.0", "numpy <1.20"),
    ("pytorch-cuda-mac", "pytorch", "1.7.1", "3.7", "10.1", "numpy"),
    ("torchvision-cuda-mac", "torchvision", "0.8.2", "3.7", "10.1", "pytorch-cuda-mac 1.7.1.*"),
    ("tensorflow-gpu-mac", "tensorflow", "1.12.0", "3.6", "10.0", "numpy <1.17"),
]


@pytest.fixture
def upstream(tmp_path):
    return Upstream(tmp_path)


@pytest.fixture(scope="session")
def first_freeze(tmp_path_factory):
    upstream = Upstream(tmp_path_factory.mktemp("first"))
    upstream.freeze(upstream.file("app"), channel=upstream.folder / "channel")
    return upstream.folder / "channel"


@pytest.fixture
def channel(tmp_path, first_freeze):
    """A channel in which `lab` is frozen from the upstream as it starts."""
    return shutil.copytree(first_freeze, tmp_path / "my channel")


@pytest.fixture(scope="session")
def python_world(tmp_path_factory):
    """An upstream with two Pythons and conda-forge's CPU builds, beside a channel of GPU builds."""
    upstream = Upstream(tmp_path_factory.mktemp("world"))
    theirs, ours = upstream.root / "osx-64", upstream.folder / "built"

    def module(name, version, *depends, metadata=""):
        path = f"lib/python3.7/site-packages/{name}-{version}.dist-info/METADATA"
        files = {path: f"Name: {name}\n{metadata}".encode()}
        make_package(theirs, name, version, depends=["python", *depends], files=files)

    for version in ("3.6.8", "3.6.15", "3.7.12"):
        make_package(theirs, "python", version, files={"bin/python": PYTHON.encode()})
    for name, versions in {
        "pip": ["21.0"],
        "numpy": ["1.16.5", "1.19.5", "1.21.0"],
        "tqdm": ["4.60.0"],
    }.items():
        for version in versions:
            module(name, version)
    module("requests", "2.0", metadata='Requires-Dist: pysocks; extra == "socks"\n')
    module("pytorch", "1.7.1")
    module("torchvision", "0.8.2", "pytorch")
    module("ignite", "0.4", "pytorch >=1.3")
    make_package(theirs, "graphviz", "2.40", files={"share/graphviz": b"A C library"})
    index_folder(upstream.root)

    for cuda, cudnn in (("10.0", "7.4.2"), ("10.1", "7.6.5")):
        make_package(ours, "cudatoolkit-mac", cuda)
        make_package(ours, "cudnn-mac", cudnn, "external_0", depends=[f"cudatoolkit-mac {cuda}.*"])
    for package, alias, version, python, cuda, other in FRAMEWORKS:
        depends = [f"python {python}.*", f"cudatoolkit-mac {cuda}.*", "cudnn-mac", other]
        constrains, files = (
            [f"{alias} {version} macgpu_*", "keras <2.3"],
            {f"lib/lib{alias}.dylib": gpu_library()},
        )
        make_package(ours, package, version, depends=depends, constrains=constrains, files=files)
        make_package(ours, alias, version, "macgpu_0", depends=[f"{package} =={version}"])
    run("publish", *ours.iterdir(), channel=upstream.folder / "channel")
    upstream.freeze(upstream.file("base", name="first"), channel=upstream.folder / "channel")
    return upstream


@pytest.fixture
def forge(tmp_path, python_world):
    return Upstream(tmp_path, start=python_world)


@pytest.fixture
def gpu_channel(tmp_path, python_world):
    return shutil.copytree(python_world.folder / "channel", tmp_path / "gpu")
