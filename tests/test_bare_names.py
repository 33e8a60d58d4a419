"""The guard that keeps a client from taking a bare channel name to a public host."""

import json
import os
import subprocess
import sys

import pytest

from support import bare_names
from support.cli import REPOSITORY
from support.clients import Client
from support.no_network import cut_off

# Run with no network. It prints where the guard says that the name leads, and where the client then asks.
_PROBE = """
import json, sys
from support.bare_names import addresses
from support.clients import Client
from support.loopback import serve_folder

client, asked = Client(sys.argv[1], sys.argv[2]), []
with serve_folder(client.home, meddle=lambda request: asked.append(request.path)) as host:
    (client.home / ".condarc").write_text(json.dumps({"custom_channels": {"macgpu": f"http://{host}/lab"}}))
    said = addresses(client.program, client.env, "macgpu")
    client.run("create", "-y", "-n", "x", "--override-channels", "-c", "macgpu", "absent", check=False)
print(json.dumps([said, [f"http://{host}{path}" for path in asked]]))
"""


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("create -c macgpu -c conda-forge x", ["macgpu"]),
        ("install --channel=macgpu/frozen --channel lab x", ["lab", "macgpu/frozen"]),
        ("install -c 'macgpu' \"lab::x=1\"", ["lab", "macgpu"]),
        ("install -c http://127.0.0.1:1/macgpu -c file:///macgpu -c /macgpu conda-forge::x", []),
    ],
)
def test_the_names_in_a_command(command, names):
    assert bare_names.bare_names(command) == names


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["conda", "micromamba"])
def test_the_client_goes_where_the_guard_says(kind, tmp_path):
    Client(tmp_path, kind)  # Installed while there is still a network.
    command = [*cut_off(), sys.executable, "-c", _PROBE, tmp_path, kind]
    env = {**os.environ, "PYTHONPATH": str(REPOSITORY / "tests")}
    said, asked = json.loads(subprocess.check_output(command, env=env))
    assert asked and {url.rsplit("/", 1)[0] for url in asked} <= set(said)


@pytest.mark.parametrize("urls", [["https://conda.example.invalid/macgpu/osx-64"], []])
def test_no_client_runs_unless_the_name_is_known_to_stay_here(urls, tmp_path, monkeypatch):
    program = tmp_path / "conda"
    program.write_text('#!/bin/sh\ntouch "$HOME/ran"\n')
    program.chmod(0o755)
    monkeypatch.setattr("support.clients.tool", lambda *names: program)
    monkeypatch.setattr(bare_names, "addresses", lambda *question: urls)
    client = Client(tmp_path)
    with pytest.raises(AssertionError, match="would look for macgpu"):
        client.run("install", "-c", "macgpu", "x")
    with pytest.raises(AssertionError, match="would look for macgpu"):
        client.shell("conda install -c macgpu x")
    assert not (tmp_path / "ran").exists()
    client.run("install", "-c", tmp_path.as_uri(), "x")
    assert (tmp_path / "ran").exists()
