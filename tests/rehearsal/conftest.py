import re
from types import SimpleNamespace

import pytest

from support.cli import REPOSITORY
from support.direct_build import STRAY_VARIABLES, DirectBuild
from support.standin_cudnn import cudnn_folder, pack
from support.standin_mac import CONDA_BIN, HOME, QUICK_PACKING, StandInMac


@pytest.fixture
def mac(tmp_path):
    """A Mac that is ready for the first stack."""
    return StandInMac(tmp_path / "mac")


@pytest.fixture(scope="session")
def by_the_readme(tmp_path_factory):
    """A fresh Mac on which the README's lines have been typed, its cuDNN, and the channel that they made.

    Both toolkits are installed, and /usr/local/cuda leads to the one that the first stack does not want.
    """
    folder = tmp_path_factory.mktemp("fresh")
    cudnn, channel = cudnn_folder(folder / "cudnn", cuda="10.0"), folder / "conda-bld"
    toolkits = ["10.0", "10.1.243"]
    mac = StandInMac(folder / "mac", cuda=toolkits, cudnn=None, whole_wheels=True, conda_on_path=False)
    mac.write(f"{HOME}/.condarc", QUICK_PACKING)  # Otherwise conda's settings are the default ones.
    mac.write(f"{CONDA_BIN}/activate", f"export PATH={CONDA_BIN}:$PATH CONDA_BLD_PATH={channel}\n")
    pack(cudnn, mac.home / "Downloads/cudnn-10.0-osx-x64-v7.4.2.24.tgz")
    section = (REPOSITORY / "README.md").read_text().partition("### Build with plain conda-build")[2]
    result = mac.run("bash", "-ec", re.search(r"(?s)```sh\n(.*?)```", section)[1], cwd=REPOSITORY)
    assert result.returncode == 0, result.stdout
    made = sorted(channel.glob("osx-64/*.conda"))
    return SimpleNamespace(mac=mac, cudnn=cudnn, channel=channel, made=made, log=result.stdout)


@pytest.fixture(scope="module")
def built_pytorch(tmp_path_factory):
    """A build on a Mac that has CUDA 10.1 and Xcode 10.1 too, and another cuDNN's header in the toolkit."""
    folder = tmp_path_factory.mktemp("pytorch")
    mac = StandInMac(folder / "mac", cuda=["10.1", "10.0"], cudnn="7.6.5")
    mac.select_xcode(mac.install_xcode("10.1"))
    build = DirectBuild(mac, folder, "pytorch", cudnn="7.4.2", full_toolkit=True)
    build.log = build.succeed(MACGPU_JOBS=" 3 ", **STRAY_VARIABLES)
    build.switches = mac.calls("setup.py")[0]["environment"]
    return build


@pytest.fixture(scope="module")
def built_pytorch_17(tmp_path_factory):
    """A build on a Mac that is set up for the default stack, and also has what 1.7.1 needs."""
    folder = tmp_path_factory.mktemp("pytorch")
    mac = StandInMac(folder / "mac", xcode="9.4.1", cuda=["10.1.243", "10.0"], cudnn="7.4.2")
    mac.install_xcode("10.1")
    build = DirectBuild(mac, folder, "pytorch-1.7", cudnn="7.6.5", full_toolkit=True)
    build.log = build.succeed(**STRAY_VARIABLES)
    build.switches = mac.calls("setup.py")[0]["environment"]
    return build


@pytest.fixture(scope="module")
def built_tensorflow(tmp_path_factory):
    """A build on a Mac with another cuDNN's header in the toolkit, and a ~/.bazelrc."""
    folder = tmp_path_factory.mktemp("tensorflow")
    mac = StandInMac(folder / "mac", cudnn="7.6.5")
    mac.write("/Users/builder/.bazelrc", "build --copt=-march=native\n")
    build = DirectBuild(mac, folder, "tensorflow", cudnn="7.4.2", full_toolkit=True)
    build.cache = "/Users/Shared/macgpu-bazel"
    build.log = build.succeed(MACGPU_BAZEL_CACHE=build.cache, MACGPU_JOBS="3", **STRAY_VARIABLES)
    build.answers = mac.calls("configure.py")[0]["environment"]
    (build.tree,) = mac.path(build.cache).glob("*/tensorflow")
    return build
