"""A login that works is never blamed for what fails after it."""

import sys

import pytest

from macgpu.errors import MacgpuError
from macgpu.runner import link
from support.sshd import sshd

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("server_setting", "client_setting", "reason"),
    [
        ("SetEnv PATH={folder}/broken", "", "No developer tools were found"),
        ("SetEnv PATH={folder}/sound", "StdinNull yes", "ValueError"),
        ("ForceCommand internal-sftp", "", "sftp connections only"),
    ],
)
def test_a_python_that_does_not_run(tmp_path, monkeypatch, server_setting, client_setting, reason):
    scripts = {"broken": f"echo '{reason}' >&2; exit 1", "sound": f'exec {sys.executable} "$@"'}
    for name, script in scripts.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "python").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name / "python").chmod(0o755)
    with sshd(tmp_path, server_setting.format(folder=tmp_path)) as server:
        with (tmp_path / "ssh_config").open("a") as config:
            config.write(f"{client_setting}\n")
        monkeypatch.setenv("PATH", server.path)
        with pytest.raises(MacgpuError) as caught, link.connect("mac") as connection:
            connection.call("status")
    assert caught.value.message.startswith("The login to mac worked, but `python` did not run")
    assert reason in caught.value.message
