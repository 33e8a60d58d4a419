import shutil

import pytest

from support.mock_conda_forge import Upstream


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
