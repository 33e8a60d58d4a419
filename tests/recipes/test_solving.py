"""What real clients choose from our recipes' names and pins, with conda-forge's rivals at hand."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from macgpu.building.recipes import render
from macgpu.building.stacks import load_stacks
from macgpu.tools.environments import cache_folder, conda_forge
from support.clients import Client, installed
from support.lookalikes import PROJECT, TORCH, make_lookalikes
from support.packages import index_folder, make_package
from support.tools import tool

pytestmark = pytest.mark.slow

CLIENTS = ["conda", "conda-4.9", "micromamba", "pixi"]
# As on conda-forge. Keras 2.6 does not name TensorFlow, but imports a part that 1.12 lacks.
THIRD_PARTY = [
    ("tensorflow", "1.13.1", []),
    ("ignite", "0.2.1", ["pytorch"]),
    ("keras", "2.2.4", ["tensorflow"]),
    ("keras", "2.6.0", []),
    ("libgfortran5", "14.2.0", []),
    ("libgfortran5", "16.2.0", []),
]
WITH_ADD_ONS = {"pytorch-cuda-mac": "1.0.1", "tensorflow-gpu-mac": "1.12.0", "ignite": "*", "keras": "*"}


@pytest.fixture(scope="module")
def channels(tmp_path_factory):
    """[ours, conda-forge's]"""
    lookalikes = make_lookalikes(tmp_path_factory.mktemp("solving"))
    for name, version, depends in THIRD_PARTY:
        make_package(lookalikes.conda_forge / "osx-64", name, version, depends=depends)
    return [lookalikes.channel.root, index_folder(lookalikes.conda_forge)]


def solve(folder, kind, channels, wanted, strict=False):
    """{name: "version-build"}, or None if the client finds no solution."""
    client, urls = Client(folder, kind), [channel.as_uri() for channel in channels]
    if kind == "pixi":
        manifest = f'[workspace]\nchannels = {json.dumps(urls)}\nplatforms = ["osx-64"]\n'
        manifest += f'channel-priority = "{"strict" if strict else "disabled"}"\n'
        manifest += '[system-requirements]\nmacos = "10.13"\n[dependencies]\n'
        manifest += "".join(f'{name} = "{version.rstrip("*")}*"\n' for name, version in wanted.items())
        (folder / "pixi.toml").write_text(manifest)
        result = client.run("lock", cwd=folder, check=False)
        if result.returncode:
            assert "Cannot solve" in result.stderr, result.stderr
            return None
        files = (each["conda"] for each in yaml.safe_load((folder / "pixi.lock").read_text())["packages"])
        parts = (os.path.basename(file).removesuffix(".conda").rsplit("-", 2) for file in files)
        return {name: f"{version}-{build}" for name, version, build in parts}
    sources = ["--override-channels", *(word for url in urls for word in ("-c", url))]
    specs = [f"{name}={version}" for name, version in wanted.items()]
    client.env["CONDA_CHANNEL_PRIORITY"] = client.env["MAMBA_CHANNEL_PRIORITY"] = (
        "strict" if strict else "flexible"
    )
    result = client.run("create", "--dry-run", "--json", "-n", "x", *sources, *specs, check=False)
    if result.returncode:
        assert "priority" in result.stdout + result.stderr or "Unsatisfiable" in result.stdout, result.stdout
        return None
    linked = json.loads(result.stdout)["actions"]["LINK"]
    return {each["name"]: f"{each['version']}-{each['build_string']}" for each in linked}


@pytest.mark.parametrize(
    ("order", "strict"),
    [
        pytest.param(1, True, id="ours-first-strict"),
        pytest.param(-1, False, id="conda-forge-first-flexible"),
        pytest.param(1, False, id="ours-first-flexible", marks=pytest.mark.optin),
        pytest.param(-1, True, id="conda-forge-first-strict", marks=pytest.mark.optin),
    ],
)
@pytest.mark.parametrize("kind", CLIENTS)
def test_add_ons_go_on_the_gpu_build_and_never_bring_the_cpu_build(tmp_path, channels, kind, order, strict):
    chosen = solve(tmp_path, kind, channels[::order], WITH_ADD_ONS, strict)
    if strict and order == -1:  # conda-forge's `pytorch` then hides ours.
        assert chosen is None
    else:
        assert [chosen[name] for name in ("pytorch", "tensorflow", "keras")] == [
            "1.0.1-macgpu_0",
            "1.12.0-macgpu_0",
            "2.2.4-0",
        ]


@pytest.mark.parametrize("package", ["pytorch-cuda-mac", "tensorflow-gpu-mac"])
@pytest.mark.parametrize("kind", CLIENTS)
def test_which_clients_give_a_bare_name_the_default_toolkit(tmp_path, channels, kind, package):
    chosen = solve(tmp_path, kind, channels, {package: "*", "libgfortran5": "*"})
    # conda 4.9 takes the newest version before it looks at track_features.
    prefers = (kind, package) != ("conda-4.9", "pytorch-cuda-mac")
    assert ("-cuda100_" if prefers else "-cuda101_") in chosen[package]
    assert chosen["libgfortran5"] == "14.2.0-0"


@pytest.mark.parametrize("kind", CLIENTS)
def test_naming_another_toolkit_gets_its_build(tmp_path, channels, kind):
    chosen = solve(tmp_path, kind, channels, {"pytorch-cuda-mac": "*", "cudatoolkit-mac": "10.1"})
    assert chosen["pytorch-cuda-mac"].startswith("1.7.1-cuda101_")


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The empty builds and the PyTorch that macgpu 0.1 published, under today's empty and full builds."""
    folder = tmp_path_factory.mktemp("upgraded") / "osx-64"
    toolkit, cudnn = "cudatoolkit-mac 10.0.*", "cudnn-mac 7.4.2.* cuda100_*"
    old = {"build_number": 1, "timestamp": 1_600_000_000_000}
    make_package(folder, "cudatoolkit-mac", "10.0", "cuda100_1", **old)
    external = {"depends": [toolkit], "track_features": "cudnn_mac_external"}
    make_package(folder, "cudnn-mac", "7.4.2", "cuda100_external_1", **external, **old)
    make_package(
        folder, "pytorch-cuda-mac", "1.0.1", "cuda100_py36_cudnn742_1", depends=[toolkit, cudnn], **old
    )
    for name in ("cudatoolkit", "cudnn"):
        for order, wish in enumerate("10"):  # The empty build is the later one, which breaks a solver's tie.
            recipe = render(
                PROJECT.recipes / name, load_stacks(PROJECT)[0], {"MACGPU_NVIDIA_FILES": wish}, ""
            )
            features = recipe.items("build", "track_features")
            make_package(
                folder,
                *recipe.stem.rsplit("-", 2),
                build_number=int(recipe.number),
                timestamp=1_700_000_000_000 + order * 60_000,
                depends=recipe.items("requirements", "run"),
                # With no feature, the key is left out as conda-build does. pixi takes "" for a feature.
                **({"track_features": " ".join(features)} if features else {}),
            )
    return index_folder(folder.parent)


@pytest.mark.parametrize("kind", CLIENTS)
def test_the_full_builds_win_over_new_and_old_empty_ones(tmp_path, upgraded, kind):
    for wanted in ({"pytorch-cuda-mac": "*"}, {"cudnn-mac": "7.4", "cudatoolkit-mac": "10.0"}):
        (tmp_path / "pixi.lock").unlink(missing_ok=True)
        chosen = solve(tmp_path, kind, [upgraded], wanted)
        assert (chosen["cudatoolkit-mac"], chosen["cudnn-mac"]) == ("10.0.130-cuda100_2", "7.4.2-cuda100_2")


@pytest.mark.optin
def test_a_real_add_on_installs_on_our_pytorch(tmp_path, channels):
    packages = cache_folder() / "test-packages"
    download = ["create", "-y", "-q", "--no-rc", "--download-only", "--no-deps", "-r", tmp_path, "-n", "x"]
    download += ["--override-channels", "-c", conda_forge(), "efficientnet-pytorch=0.7.1=pyhd8ed1ab_1"]
    if not (found := list(packages.rglob("efficientnet-pytorch-*.tar.bz2"))):
        subprocess.run([tool("micromamba"), *download], env={**os.environ, "CONDA_PKGS_DIRS": packages})
        found = list(packages.rglob("efficientnet-pytorch-*.tar.bz2"))
    add_ons = tmp_path / "add-ons"
    (add_ons / "noarch").mkdir(parents=True)
    shutil.copy(found[0], add_ons / "noarch")
    subprocess.run([tool("conda-build", "python"), "-m", "conda_index", add_ons], check=True)

    prefix = tmp_path / "env"
    Client(tmp_path / "home").create(prefix, [*channels, add_ons], "pytorch-cuda-mac", "efficientnet-pytorch")
    assert installed(prefix)["pytorch"]["build"] == "macgpu_0"
    assert (prefix / TORCH).read_bytes() == b"ours"
    assert (prefix / "lib/python3.6/site-packages/efficientnet_pytorch/model.py").exists()
