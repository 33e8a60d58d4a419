"""The service files of docs/hosting.md, with only their paths and their address changed."""

import configparser
import plistlib
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from macgpu.channel import open_channel
from macgpu.serving.tokens import TokenStore
from support.hosting import basic, doc_block, make_certificate, served

pytestmark = pytest.mark.slow

PROGRAM = str(Path(sys.executable).with_name("macgpu"))
UNIT = doc_block("hosting.md", "[Unit]").replace("/opt/macgpu/bin/macgpu", PROGRAM)


def systemd_command():
    unit = configparser.ConfigParser()
    unit.read_string(UNIT)
    return shlex.split(unit["Service"]["ExecStart"])


def launchd_command():
    return plistlib.loads(doc_block("hosting.md", "<?xml").encode())["ProgramArguments"]


@pytest.mark.parametrize("command", [systemd_command, launchd_command])
def test_the_command_serves_with_a_services_bare_environment(tmp_path, command):
    channel = open_channel(tmp_path / "channel", create=True)
    alice, (certificate, _) = basic("alice", TokenStore(channel).add("alice")), make_certificate(tmp_path)
    _, verb, *words = command()
    options = dict(zip(words[::2], words[1::2], strict=True))
    assert (verb, options.pop("--host"), options.pop("--port")) == ("serve", "0.0.0.0", "8443")
    options["--channel"] = channel.root
    program = ["env", "-i", "sh", "-c", 'cd "$0" && exec "$@"', tmp_path, PROGRAM]
    with served(
        channel.root, *(word for pair in options.items() for word in pair), program=program
    ) as server:
        assert replace(server, certificate=certificate).ask("/macgpu/", alice).status == 200
    assert server.process.returncode == 0


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    (tmp_path / "macgpu.service").write_text(UNIT.replace("/bin/kill", PROGRAM))  # A container may lack kill.
    result = subprocess.run(["systemd-analyze", "verify", tmp_path / "macgpu.service"], capture_output=True)
    assert result.returncode == 0 and b"macgpu" not in result.stderr, result.stderr
