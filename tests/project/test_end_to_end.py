"""The main job, from a fresh checkout to a real CUDA TensorFlow that real conda installs."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from macgpu.channel import open_channel
from macgpu.formats.conda_package import read_info
from support.cli import macgpu
from support.clients import Client, installed
from support.hosting import served, shell
from support.packages import stub_channel
from support.projects import copy_checkout, offline
from support.standin_toolkit import toolkit_folder
from support.tools import tool

pytestmark = pytest.mark.slow

THIRD_PARTY = {
    "python": "3.6.15",
    "python_abi": ("3.6", "2_cp36m"),
    "numpy": "1.16.6",
    "protobuf": "3.18.0",
    "six": "1.16.0",
    "werkzeug": "2.0.2",
    "wheel": "0.37.1",
}
TOOLKIT = "/Developer/NVIDIA/CUDA-8.0/lib"


def run(*command, cwd, **variables):
    env = {**os.environ, **variables}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("checkout") / "my macgpu").root


@pytest.fixture(scope="module")
def shown(checkout):
    return run("scripts/build-channel", cwd=checkout, MACGPU_WORK=str(checkout.parent / "work"))


@pytest.fixture
def channels(checkout, shown, tmp_path):
    return [checkout / "channel", stub_channel(tmp_path / "stubs", THIRD_PARTY)]


def test_it_builds_what_it_can_and_says_what_waits(checkout, shown):
    entries = open_channel(checkout / "channel").entries()
    assert sorted((entry.name, entry.stack or "") for entry in entries) == [
        *(("cudatoolkit-mac", cuda) for cuda in ("10.0", "10.1", "8.0")),
        *(("cudnn-mac", cuda) for cuda in ("10.0", "10.1", "10.1", "8.0")),
        ("macgpu-doctor", ""),
        ("tensorflow", ""),
        ("tensorflow-gpu-mac", "8.0"),
    ]
    assert {entry.audit for entry in entries} == {"passed"}
    assert "scripts/build-channel pytorch --cuda 10.0 --on USER@MAC" in shown
    assert "scripts/build-channel cudatoolkit --cuda 10.0 --toolkit PATH" in shown
    assert "scripts/build-channel cudnn --cuda 10.0 --cudnn PATH" in shown
    assert "macgpu-doctor.pyz" in (checkout / "channel/index.html").read_text()
    assert sorted(os.listdir(checkout / "channel/environments")) == sorted(
        os.listdir(checkout / "environments")
    )
    macgpu("verify", cwd=checkout)
    for entry in entries:
        info = b"".join(read_info(checkout / "channel" / entry.path).files.values())
        assert bytes(checkout) not in info and bytes(Path.home()) + b"/" not in info


def test_a_second_run_changes_nothing(checkout, shown):
    def files():
        return {path: path.stat().st_mtime_ns for path in checkout.glob("channel/**/*") if path.is_file()}

    before = files()
    steps = json.loads(run("scripts/build-channel", "--json", cwd=checkout))["steps"]
    assert {step["state"] for step in steps} == {"published", "waiting"}
    assert files() == before


def test_conda_installs_tensorflow_and_each_cuda_library_is_on_an_rpath(channels, tmp_path):
    prefix = tmp_path / "env"
    Client(tmp_path / "home").create(prefix, channels, "tensorflow-gpu-mac=1.1.0")
    assert {"tensorflow-gpu-mac", "cudatoolkit-mac", "cudnn-mac"} <= set(installed(prefix))

    linked = set()
    for library in prefix.rglob("*.so"):
        commands = run(tool("llvm", "llvm-otool"), "-l", library, cwd=tmp_path)
        words = [line.split()[:2] for line in commands.splitlines()]
        cuda = {line[1] for line in words if line[:1] == ["name"] and line[1].startswith("@rpath/libcu")}
        rpaths = [line[1] for line in words if line[:1] == ["path"]]
        folders = [os.path.normpath(rpath.replace("@loader_path", str(library.parent))) for rpath in rpaths]
        assert not cuda or folders[:3] == [str(prefix / "lib"), TOOLKIT, "/usr/local/cuda/lib"]
        linked |= cuda
    toolkit = {f"@rpath/lib{name}.8.0.dylib" for name in ("cublas", "cudart", "cufft", "curand")}
    assert linked == toolkit | {"@rpath/libcudnn.5.dylib"}

    report = json.loads(macgpu("audit", "--json", prefix).stdout)
    assert len(report["binaries"]) == 19
    assert {tuple(binary["sm"]) for binary in report["binaries"]} == {(), (30, 35, 52)}


@pytest.mark.optin
@pytest.mark.parametrize("kind", ["conda-4.9", "micromamba"])
def test_other_clients_unpack_it_too(checkout, shown, tmp_path, kind):
    channel = shutil.copytree(
        checkout / "channel", tmp_path / "channel"
    )  # micromamba takes no space in a path.
    channels = [channel, stub_channel(tmp_path / "stubs", THIRD_PARTY)]
    Client(tmp_path / "home", kind).create(tmp_path / "env", channels, "tensorflow-gpu-mac=1.1.0")
    (library,) = (tmp_path / "env").rglob("_pywrap_tensorflow_internal.so")
    assert library.stat().st_size > 200_000_000


def test_conda_refuses_it_for_mojave(channels, tmp_path):
    mojave = Client(tmp_path / "home", macos="10.14.6")
    result = mojave.create(tmp_path / "env", channels, "tensorflow-gpu-mac=1.1.0", check=False)
    assert result.returncode and "__osx" in result.stdout + result.stderr


def test_the_wheel_carries_the_same_recipes(checkout, shown, tmp_path):
    hatchling = [sys.executable, "-m", "hatchling", "build", "-d", tmp_path, "-t"]
    run(*hatchling, "sdist", cwd=checkout)
    run("tar", "-xf", *tmp_path.glob("*.tar.gz"), cwd=tmp_path)
    run(*hatchling, "wheel", cwd=next(tmp_path.glob("*/pyproject.toml")).parent)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    elsewhere = {"cwd": tmp_path, "PYTHONPATH": str(tmp_path / "site"), **offline(tmp_path)}
    where = run(sys.executable, "-c", "from macgpu.project import *; print(find_project().root)", **elsewhere)
    assert where.strip() == str(tmp_path / "site/macgpu/_project")
    rules = "from macgpu.linting.rules import *; from macgpu.project import *"
    assert run(sys.executable, "-c", f"{rules}; print(own_findings(find_project()))", **elsewhere) == "[]\n"

    # Each fingerprint agrees with the checkout's, or this would stop and ask for a bump.
    build = [sys.executable, "-m", "macgpu", "build"]
    assert run(*build, "--channel", checkout / "channel", **elsewhere).count("up to date") == 10
    run(*build, "doctor", "tensorflow-1.1", "--dry-run", **elsewhere)
    # The full toolkit needs the helpers, whose link an sdist cannot hold.
    run(*build, "doctor", "--toolkit", toolkit_folder(tmp_path / "toolkit"), **elsewhere)
    assert [(entry.name, entry.holds_toolkit) for entry in open_channel(tmp_path / "channel").entries()] == [
        ("cudatoolkit-mac", True),
        ("macgpu-doctor", False),
    ]
    pyz = "channel/macgpu-doctor.pyz"
    assert (tmp_path / pyz).read_bytes() == (checkout / pyz).read_bytes()


def test_the_readme_from_serving_to_mirroring(checkout, shown, tmp_path):
    channel = shutil.copytree(checkout / "channel", tmp_path / "copy" / "channel")
    lines = re.findall(r"(?m)^macgpu [^#\n]*", (checkout / "README.md").read_text())

    def line(word):
        (found,) = (line for line in lines if word in line)
        return found

    assert "tensorflow-gpu-mac" in shell(line("list"), channel.parent).stdout
    token, client = shell(line("token add"), channel.parent).stdout, Client(tmp_path / "home")
    with served(channel) as server:
        shell(f"macgpu connect {server.url}", tmp_path, typed=token, HOME=client.home)
        client.shell("conda create -n cuda --override-channels -c macgpu cudnn-mac cudatoolkit-mac=8.0")
        assert installed(client.home / "envs/cuda")["cudnn-mac"]["url"].startswith(server.url)
    shell(line("mirror"), channel.parent)
    mirrored = open_channel(channel.parent.parent / "channel-backup").entries()
    assert [entry.sha256 for entry in mirrored] == [entry.sha256 for entry in open_channel(channel).entries()]
