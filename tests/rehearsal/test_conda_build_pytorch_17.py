"""The stack pytorch-1.7 under real conda-build, through to an audited environment."""

import json
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from macgpu.formats.conda_package import read_info
from macgpu.tools.environments import ensure_environment
from support.cli import REPOSITORY, macgpu
from support.clients import Client, installed
from support.direct_build import MACS
from support.plain_conda_build import CondaBuild
from support.standin_mac import StandInMac
from support.standins.dependencies import add_empty_runtime, let_linux_import_torch
from support.wheels import wheel

pytestmark = pytest.mark.slow

# The Python, and whether the "compile" yields the whole official wheel or a sample of it.
WHOLE = [pytest.param((python, True), id=python, marks=pytest.mark.optin) for python in ("3.6", "3.7", "3.8")]


@dataclass
class Stack:
    python: str
    mac: StandInMac
    options: list
    channel: Path
    pytorch: Path
    torchvision: Path
    prefix: Path


@pytest.fixture(scope="module", params=[pytest.param(("3.7", False), id="sample"), *WHOLE])
def stack(request, tmp_path_factory):
    (python, is_whole), folder = request.param, tmp_path_factory.mktemp("pytorch-1.7")
    variant, environment = folder / "variant.yaml", REPOSITORY / "environments/pytorch-1.7.yml"
    variant.write_text((REPOSITORY / "variants/pytorch-1.7.yaml").read_text().replace('"3.7"', f'"{python}"'))
    mac = StandInMac(folder / "mac", **MACS["pytorch-1.7"], whole_wheels=is_whole)
    mac.publish_pytorch_17(python)
    channel, options = folder / "croot", ["--no-test", "--zstd-compression-level", "1", "-m", variant]
    add_empty_runtime(channel, "10.1", "7.6.5")
    result = mac.run("conda", "build", "recipes/pytorch-1.7", "--croot", channel, *options, cwd=REPOSITORY)
    assert result.returncode == 0, result.stdout
    on_linux = CondaBuild(folder / "linux")
    on_linux("recipes/torchvision-0.8", *options)

    specs = yaml.safe_load(environment.read_text().replace("=3.7", f"={python}"))["dependencies"]
    Client(folder / "home", "micromamba").create(
        folder / "env", [on_linux.channel, channel, mac.dependencies], *specs
    )
    tag = "cuda101_py" + python.replace(".", "")
    pytorch = channel / f"osx-64/pytorch-cuda-mac-1.7.1-{tag}_cudnn765_2.conda"
    torchvision = on_linux.package(f"torchvision-cuda-mac-0.8.2-{tag}_2.conda")
    return Stack(python, mac, options, channel, pytorch, torchvision, folder / "env")


def audit(stack, package):
    """(the report, the codes of its warnings)"""
    report = json.loads(macgpu("audit", package, "--channel", stack.channel, "--json").stdout)
    return report, [finding["code"] for finding in report["findings"] if finding["severity"] != "info"]


def test_pytorch_passes_the_audit_with_every_architecture(stack):
    report, warnings = audit(stack, stack.pytorch)
    binaries = report["binaries"]

    assert warnings == []
    assert [binary["sm"] for binary in binaries if binary["sm"]] == [[30, 35, 50, 52, 61]]
    users = [each for each in binaries if any(name.startswith("@rpath/libcu") for name in each["needs"])]
    assert len(users) >= 2
    assert all("/Developer/NVIDIA/CUDA-10.1/lib" in binary["rpaths"] for binary in users)
    assert not [name for binary in binaries for name in binary["needs"] if "mkl" in name]


@pytest.mark.parametrize("stack", WHOLE, indirect=True)
def test_torchvisions_imports_bind_to_our_pytorch(stack):
    report, warnings = audit(stack, stack.torchvision)

    assert warnings == ["builder-rpath"]  # In the copy of libc++ that the official wheel carries.
    assert report["symbols"]["bound"] > 100 and report["symbols"]["missing"] == 0


def test_the_environment_file_installs_both_with_the_pinned_dependencies(stack):
    records = installed(stack.prefix)

    assert records["python"]["version"].startswith(stack.python)
    assert records["numpy"]["version"] == "1.19.5"
    assert ("dataclasses" in records) == (stack.python == "3.6")
    assert f"lib/python{stack.python}/site-packages/torch/__init__.py" in records["pytorch-cuda-mac"]["files"]
    files = [path for record in records.values() for path in record["files"]]
    assert len(files) == len(set(files))
    assert len(list(stack.prefix.glob("condarc.d/*-cuda-mac.yml"))) == 2
    assert "licenses/LICENSE" in read_info(stack.pytorch).files


@pytest.mark.optin
@pytest.mark.parametrize("stack", WHOLE[:1], indirect=True)  # Of the tests' Pythons, 3.6 has setuptools.
def test_the_example_extension_is_tied_to_this_pytorch(stack):
    let_linux_import_torch(stack.mac.dependencies)
    command = ["conda", "build", "examples/pytorch-extension", "--croot", stack.channel, *stack.options]

    result = stack.mac.run(*command, cwd=REPOSITORY)

    assert result.returncode == 0, result.stdout
    (package,) = stack.channel.glob("osx-64/cuda-axpy-*.conda")
    assert {"pytorch-cuda-mac 1.7.1 cuda101_*", "cudatoolkit-mac 10.1.*"} <= set(read_info(package).depends)
    assert audit(stack, package)[1] == []


@pytest.mark.optin
@pytest.mark.parametrize("stack", WHOLE[1:2], indirect=True)
def test_torchvisions_own_test_passes_on_the_official_linux_builds(stack, tmp_path):
    """Among Linux's builds of what the two packages pin."""
    pins = {*read_info(stack.pytorch).depends, *read_info(stack.torchvision).depends}
    shared = sorted(pin for pin in pins if "-mac " not in pin)
    python = ensure_environment("run-pins-torchvision-0.8", shared) / "bin/python"
    for requirement in ("torch==1.7.1", "torchvision==0.8.2"):
        with zipfile.ZipFile(wheel(requirement, "manylinux1_x86_64", stack.python)) as archive:
            archive.extractall(tmp_path)
    (tmp_path / "run_test.py").write_bytes(read_info(stack.torchvision).files["test/run_test.py"])

    result = subprocess.run([python, "-Es", "run_test.py"], cwd=tmp_path, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert "takes a gradient" in result.stdout
