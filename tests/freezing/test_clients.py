"""Real osx-64 packages from conda-forge, frozen, and then installed by real clients that cannot reach it."""

import hashlib
import os
import shlex
import shutil
import subprocess

import pytest

from macgpu.channel import open_channel
from macgpu.serving.tokens import TokenStore
from support.bare_names import assert_names_stay_here
from support.channels import run, snapshot
from support.cli import MACGPU, macgpu
from support.clients import Client, installed
from support.hosting import doc_block, served
from support.mock_conda_forge import pins
from support.no_network import cut_off
from support.packages import make_package

pytestmark = pytest.mark.slow

# test_pip_clients.py installs smaller locks with all three in every run.
CLIENTS = ["micromamba", *(pytest.param(kind, marks=pytest.mark.optin) for kind in ("conda", "conda-4.9"))]
LAB = (
    "name: lab\nchannels: [macgpu, conda-forge]\ndependencies: [python=3.7, ours, pip: [tabulate==0.8.10]]\n"
)


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    ours = make_package(folder, "ours", depends=["typing_extensions"], files={"share/ours": b"ours"})
    run("publish", ours, channel=folder / "channel")
    (folder / "lab.yml").write_text(LAB)
    run("freeze", folder / "lab.yml", channel=folder / "channel")
    return folder / "channel"


@pytest.fixture(scope="module")
def stick(channel):
    run("mirror", channel.with_name("USB stick"), channel=channel)
    return channel.with_name("USB stick")


def user(home, kind, address, token=""):
    client = Client(home, kind)
    del client.env["CONDA_ADD_PIP_AS_PYTHON_DEPENDENCY"]
    macgpu("connect", address, stdin=token, env={"HOME": home})
    assert_names_stay_here(client.program, client.env, "-c macgpu -c macgpu/frozen")
    return client


def assert_as_audited(client, channel):
    """The archives that it unpacked are the channel's, and so are the files that came of them."""
    prefix, catalog = client.home / "envs" / "lab", open_channel(channel).catalog()
    records = installed(prefix)
    assert sorted("{name}={version}={build}".format_map(each) for each in records.values()) == pins(channel)
    assert records["python"]["version"].startswith("3.7.") and "typing_extensions" in records
    for entry in catalog.members(catalog.locks["lab"]):
        (archive,) = (client.home / "pkgs").rglob(entry.filename)
        assert hashlib.sha256(archive.read_bytes()).hexdigest() == entry.sha256
    assert (prefix / "lib/libz.1.dylib").read_bytes().startswith(b"\xcf\xfa\xed\xfe")
    assert (prefix / "lib/python3.7/site-packages/typing_extensions.py").is_file()
    assert (prefix / "lib/python3.7/site-packages/tabulate.py").is_file()
    assert (prefix / "share/ours").read_bytes() == b"ours"


@pytest.mark.parametrize("kind", CLIENTS)
def test_the_lock_installs_from_the_server(channel, tmp_path, kind):
    token = TokenStore(open_channel(channel)).add(kind)
    with served(channel) as server:
        client = user(tmp_path, kind, server.url, token)
        nowhere = "http://127.0.0.1:1"  # A proxy that is down, for every host but the server's.
        for name, value in {"http": nowhere, "https": nowhere, "no": "127.0.0.1"}.items():
            client.env[f"{name}_proxy"] = client.env[f"{name.upper()}_PROXY"] = value
        client.shell(doc_block("freeze.md", "conda env create").replace("https://HOST/macgpu", server.url))
    assert_as_audited(client, channel)


@pytest.mark.parametrize("kind", CLIENTS)
def test_the_explicit_file_installs_from_a_mirror_with_no_network(channel, stick, tmp_path, kind):
    client = Client(tmp_path, kind)
    lines = doc_block("freeze.md", "cd ").replace("/Volumes/USB/macgpu", shlex.quote(str(stick)))
    client.shell(lines, launcher=cut_off())
    assert_as_audited(client, channel)


@pytest.mark.optin
@pytest.mark.parametrize("kind", CLIENTS)
def test_the_lock_installs_from_a_mirror_with_no_network(channel, stick, tmp_path, kind):
    if kind == "micromamba":  # It takes no space in a channel's path, and `connect` says so.
        stick = shutil.copytree(stick, tmp_path / "USB")
    client = user(tmp_path, kind, stick)
    client.shell(
        f"conda env create -f {shlex.quote(str(stick))}/environments/lab.lock.yml", launcher=cut_off()
    )
    assert_as_audited(client, channel)


def test_with_no_network_the_mirror_verifies_and_a_second_freeze_changes_nothing(stick):
    before = snapshot(stick / "frozen"), snapshot(stick / "environments")
    subprocess.run([*cut_off(), *MACGPU, "verify", "--channel", stick], check=True)
    said = subprocess.check_output([*cut_off(), *MACGPU, "freeze", "--channel", stick], text=True)
    assert said.startswith("Already frozen: lab")
    assert (snapshot(stick / "frozen"), snapshot(stick / "environments")) == before


def test_the_kept_micromamba_unpacks_as_the_manual_says(stick, tmp_path):
    line = doc_block("freeze.md", "tar ").splitlines()[0]
    subprocess.run(["sh", "-ec", line], cwd=stick, env={**os.environ, "HOME": str(tmp_path)}, check=True)
    assert (tmp_path / "bin/micromamba").read_bytes().startswith(b"\xcf\xfa\xed\xfe")
