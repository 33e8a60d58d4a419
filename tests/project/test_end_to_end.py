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


@pytest.mark.parametrize("kind", [pytest.param("conda-4.9", marks=pytest.mark.optin), "micromamba"])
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
    copied = shutil.copytree(checkout / "recipes/cudatoolkit", tmp_path / "my recipes/toolkit")
    run(*build, "doctor", copied, "--cuda", "8.0", **elsewhere)
    assert [entry.name for entry in open_channel(tmp_path / "channel").entries()] == [
        "cudatoolkit-mac",
        "macgpu-doctor",
    ]
    pyz = "channel/macgpu-doctor.pyz"
    assert (tmp_path / pyz).read_bytes() == (checkout / pyz).read_bytes()


def test_the_readme_from_serving_to_mirroring(checkout, shown, tmp_path):
    channel = shutil.copytree(checkout / "channel", tmp_path / "copy" / "channel")
    lines = re.findall(r"(?m)^(?:macgpu|conda|export) [^#\n]*", (checkout / "README.md").read_text())
    client = Client(tmp_path / "home")
    del client.env["CONDA_SUBDIR"], client.env["CONDA_OVERRIDE_OSX"]

    def line(word):
        (found,) = (line for line in lines if word in line)
        return found

    token = shell(line("token add"), channel.parent).stdout
    with served(channel) as server:
        connect = line("connect").replace("http://127.0.0.1:8080/macgpu", server.url)
        shell(connect, tmp_path, typed=token, HOME=client.home)
        info = json.loads(client.run("config", "--show", "custom_channels", "--json").stdout)
        assert info["custom_channels"]["macgpu"]["location"] == f"127.0.0.1:{server.port}"
        (client.home / "channel").symlink_to(channel)
        client.shell("\n".join(map(line, ("export", "conda create -n cuda", "conda create -n tf"))))
        assert installed(client.home / "envs/cuda")["cudnn-mac"]["url"].startswith(server.url)
        assert list(installed(client.home / "envs/tf")) == ["tensorflow-gpu-mac"]
    shell(line("yank") + "\n" + line("mirror"), channel.parent)
    mirrored = open_channel(channel.parent.parent / "channel-backup").entries()
    assert [entry.name for entry in mirrored if entry.yanked] == ["tensorflow-gpu-mac"]
