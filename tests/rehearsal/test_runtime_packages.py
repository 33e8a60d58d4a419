"""The toolkit's and cuDNN's recipes under plain conda-build, and their packages in real clients."""

import os
import shutil

import pytest

from macgpu.audit import audit_paths
from macgpu.formats.conda_package import read_info, read_package
from macgpu.tools.environments import conda_forge
from support.clients import Client, installed
from support.logs import explain
from support.packages import index_folder, make_package
from support.plain_conda_build import CondaBuild
from support.standin_cudnn import LICENSE, cudnn_folder
from support.standin_toolkit import EULA, payload, toolkit_folder, toolkit_image

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("by-the-readme")]

EMPTY_TOOLKIT, TOOLKIT = "cudatoolkit-mac-10.0-cuda100_2.conda", "cudatoolkit-mac-10.0.130-cuda100_2.conda"
EXTERNAL, CUDNN = "cudnn-mac-7.4.2-cuda100_external_2.conda", "cudnn-mac-7.4.2-cuda100_2.conda"
BUILTINS = "lib/libnvrtc-builtins.dylib"


@pytest.fixture(scope="module")
def channel(tmp_path_factory, by_the_readme):
    """What the README's lines made, and the empty builds from a machine that has no CUDA."""
    build = CondaBuild(tmp_path_factory.mktemp("build"))
    build("recipes/cudatoolkit", "recipes/cudnn", "--no-test")
    for package in by_the_readme.made:
        shutil.copy(package, build.channel / "osx-64")
    return index_folder(build.channel)


def test_the_readme_builds_pytorch_and_its_runtime_on_a_fresh_mac(by_the_readme):
    made = [path.name for path in by_the_readme.made]
    assert made == [TOOLKIT, CUDNN, "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2.conda"]


def test_explain_finds_no_fault_in_a_build_that_goes_well(by_the_readme):
    assert explain(by_the_readme.log) == ([], None)


def test_the_packages_say_what_they_need_and_export(channel):
    info = {name: read_info(channel / "osx-64" / name) for name in (EMPTY_TOOLKIT, TOOLKIT, EXTERNAL, CUDNN)}
    for toolkit in (info[EMPTY_TOOLKIT], info[TOOLKIT]):
        assert toolkit.depends == ["__osx >=10.13,<10.14"]
        assert b'"cudatoolkit-mac 10.0.*"' in toolkit.files["run_exports.json"]
    for cudnn in (info[EXTERNAL], info[CUDNN]):
        assert cudnn.depends == ["cudatoolkit-mac 10.0.*"]
        assert b'"cudnn-mac 7.4.2.*"' in cudnn.files["run_exports.json"]
    assert list(info[EMPTY_TOOLKIT].paths) == ["bin/.cudatoolkit-mac-post-link.sh"]
    assert list(info[EXTERNAL].paths) == ["bin/.cudnn-mac-post-link.sh"]
    assert audit_paths(channel.glob("osx-64/cud*.conda")).findings == []


def test_the_full_builds_have_nvidias_licenses_and_not_the_users_path(channel):
    assert read_info(channel / "osx-64" / CUDNN).files["licenses/LICENSE-cuDNN.txt"].decode() == LICENSE
    assert read_info(channel / "osx-64" / TOOLKIT).files["licenses/LICENSE-CUDA.txt"].decode() == EULA

    def check(member):
        assert b"/Users/builder/Downloads" not in b"".join(member.content.chunks()), member.path
        assert "__pycache__" not in member.path

    for name in (TOOLKIT, CUDNN):
        read_package(channel / "osx-64" / name, check)


def assert_holds_the_runtime(prefix, by_the_readme):
    toolkit, cudnn = by_the_readme.mac.path("/Developer/NVIDIA/CUDA-10.0"), by_the_readme.cudnn
    originals = [*toolkit.rglob("lib*.dylib"), *cudnn.glob("lib/*.dylib")]
    expected = {path.name: path.read_bytes() for path in originals if "npp" not in path.name}
    assert {path.name: path.read_bytes() for path in (prefix / "lib").iterdir()} == expected
    assert os.readlink(prefix / "lib/libcupti.dylib") == "libcupti.10.0.dylib"
    assert (prefix / "include/cudnn.h").read_bytes() == (cudnn / "include/cudnn.h").read_bytes()


def test_pixi_which_runs_no_script_installs_the_whole_runtime(tmp_path, channel, by_the_readme):
    manifest = f'[workspace]\nchannels = ["{channel.as_uri()}"]\nplatforms = ["osx-64"]\n'
    manifest += '[system-requirements]\nmacos = "10.13"\n[dependencies]\ncudnn-mac = "*"\n'
    (tmp_path / "pixi.toml").write_text(manifest)
    Client(tmp_path / "home", "pixi").run("install", cwd=tmp_path)
    assert_holds_the_runtime(tmp_path / ".pixi/envs/default", by_the_readme)


@pytest.mark.parametrize("kind", ["conda", "micromamba", pytest.param("conda-4.9", marks=pytest.mark.optin)])
def test_an_environment_of_macgpu_01_moves_to_the_full_builds(tmp_path, channel, by_the_readme, kind):
    """Its PyTorch made a link into /Developer, and deletes any link of that name when it is removed."""
    scripts = {
        "bin/.old-torch-post-link.sh": f'mkdir -p "$PREFIX/lib"; ln -sf /Developer/gone "$PREFIX/{BUILTINS}"',
        "bin/.old-torch-pre-unlink.sh": f'[ ! -L "$PREFIX/{BUILTINS}" ] || rm "$PREFIX/{BUILTINS}"',
    }
    files = {name: f"#!/bin/sh\n{script}\n".encode() for name, script in scripts.items()}
    make_package(tmp_path / "old/osx-64", "old-torch", files=files, depends=["cudnn-mac 7.4.2.* cuda100_*"])
    client, prefix, channels = (
        Client(tmp_path, kind),
        tmp_path / "env",
        [channel, index_folder(tmp_path / "old")],
    )
    result = client.create(prefix, channels, "old-torch", "cudnn-mac=*=*external*", "cudatoolkit-mac==10.0")
    assert (prefix / BUILTINS).is_symlink() and installed(prefix)["cudatoolkit-mac"]["version"] == "10.0"
    if kind == "conda":
        assert "CUDA 10.0 toolkit is not in" in result.stdout and "cuDNN 7.4.2 for CUDA 10.0" in result.stdout

    where = ["-y", "-q", "-p", prefix, "--override-channels"]
    where += [word for each in channels for word in ("-c", each.as_uri())]
    result = client.run("install", *where, "cudatoolkit-mac=10.0.130", "cudnn-mac=7.4.2=cuda100_2")
    assert "toolkit is not in" not in result.stdout + result.stderr
    client.run("remove", "-y", "-q", "-p", prefix, "--force", "old-torch")
    assert_holds_the_runtime(prefix, by_the_readme)


def test_mojave_is_refused(tmp_path, channel):
    result = Client(tmp_path, macos="10.14.6").create(tmp_path / "e", [channel], "cudnn-mac", check=False)
    assert result.returncode and "__osx" in result.stdout + result.stderr


def test_the_wrong_cudnn_stops_the_build_with_its_message(tmp_path):
    build, cudnn = CondaBuild(tmp_path), cudnn_folder(tmp_path / "cudnn", cuda="10.0")
    log = build(
        "recipes/cudnn", "-m", "variants/cuda-10.1.yaml", "--no-test", status=1, MACGPU_CUDNN=str(cudnn)
    )
    assert f"error: {cudnn} is cuDNN 7.4.2, but CUDA 10.1 needs 7.5." in log
    assert not list(build.channel.rglob("*.conda"))


@pytest.mark.optin
def test_the_recipe_gets_7zip_from_conda_forge_for_a_disk_image(tmp_path):
    image = toolkit_image(
        tmp_path / "My Downloads/cuda_10.0.130_mac", payload(toolkit_folder(tmp_path / "t"))
    )
    build = CondaBuild(tmp_path)
    build("recipes/cudatoolkit", "-c", conda_forge(), MACGPU_TOOLKIT=str(image))
    paths = read_info(build.package(TOOLKIT)).paths
    assert "lib/libcupti.10.0.dylib" in paths and not any("7z" in path for path in paths)
