import shutil
from types import SimpleNamespace

import pytest

from macgpu.channel import open_channel
from macgpu.serving.tokens import TokenStore
from support.hosting import make_certificate, served
from support.owners import Owner, make_channel, save_facts, save_pyz


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """The channel of support.owners, which no test changes, with what an owner needs beside it."""
    folder = tmp_path_factory.mktemp("lab")
    channel = make_channel(folder)
    return SimpleNamespace(
        root=channel.root,
        tokens=TokenStore(channel),
        token=TokenStore(channel).add("ana"),
        pyz=save_pyz(folder),
        facts=save_facts(folder / "facts.json"),
        tls=make_certificate(folder),
    )


@pytest.fixture(scope="session")
def https(lab):
    with served(lab.root, tls=lab.tls) as server:
        yield server


@pytest.fixture
def channel(lab, tmp_path):
    """A copy to change."""
    return open_channel(shutil.copytree(lab.root, tmp_path / "copy/macgpu"))


@pytest.fixture
def new_owner(lab, tmp_path):
    def make(kind="micromamba-2.5", python="2.7", home="home"):
        return Owner(tmp_path / home, lab.pyz, lab.facts, kind, python)

    return make
