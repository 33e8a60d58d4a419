from functools import partial

import pytest

from macgpu.channel import open_channel, publish
from support.old_channels import old_channel
from support.packages import make_package


@pytest.fixture
def make(tmp_path):
    return partial(make_package, tmp_path / "built")


@pytest.fixture
def channel(tmp_path, make):
    """The folder of a channel that holds base-1.0-0.conda."""
    folder = tmp_path / "my channel"
    publish(open_channel(folder, create=True), [make("base", files={"share/base.txt": b"first"})])
    return folder


@pytest.fixture
def version_2(tmp_path):
    return old_channel(2, tmp_path / "version-2")


@pytest.fixture
def stack(channel, make):
    """The same folder, with a chain of packages that depend on each other."""
    toolkit = "cudatoolkit-mac >=10.0,<10.1.0a0"
    packages = [
        make("cudatoolkit-mac", "10.0", depends=["__osx >=10.13,<10.14"]),
        make("cudnn-mac", "7.4.2", "cuda100_external_0", depends=[toolkit]),
        make("kernels-mac", "1.0", "cuda100_0", depends=[toolkit, "cudnn-mac >=7.4.2,<8", "numpy >=1.16"]),
        make("vision", "0.2", subdir="noarch", noarch="generic", suffix=".tar.bz2", depends=["kernels-mac"]),
    ]
    publish(open_channel(channel), packages)
    return channel
