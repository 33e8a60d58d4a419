"""The agent on each Python that a Mac's `python` may be, with a local shell in the place of ssh."""

import hashlib
import io
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager

import pytest

from macgpu.errors import MacgpuError
from macgpu.runner import link
from macgpu.runner.on_mac.agent import CHUNK
from support.hosting import wait_for
from support.sshd import sshd
from support.tools import tool


@contextmanager
def logged_in(home):
    env = {"PATH": f"{home}:/usr/bin:/bin", "HOME": str(home), "MACGPU_WORK": str(home / "work")}
    env["PYTHONHOME"] = "/left/by/an/old/guide"
    with tempfile.TemporaryFile() as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        shell = subprocess.Popen(link.LOADER, shell=True, cwd=home, env=env, **pipes)
        with closing(link.Link("mac", shell, errors)) as connection:
            connection.call("enter")
            yield connection


@pytest.fixture(params=["2.7", pytest.param("3.6", marks=pytest.mark.optin), "ours"])
def mac(request, tmp_path):
    python = sys.executable if request.param == "ours" else tool(f"python-{request.param}", "python")
    (tmp_path / "python").symlink_to(python)
    (tmp_path / "random.py").write_text("raise SystemExit('A script of the owner, not the library')")
    with logged_in(tmp_path) as connection:
        yield connection


@pytest.mark.parametrize("size", [0, CHUNK + 1])
def test_a_file_goes_there_and_back(mac, tmp_path, size):
    data = random.Random(1).randbytes(size)
    sha256, path = hashlib.sha256(data).hexdigest(), """a folder/it's "née" $HOME"""
    mac.send(io.BytesIO(data), path, sha256)
    assert (tmp_path / "work/runner" / path).read_bytes() == data
    mac.fetch(path, tmp_path / "back", sha256)
    assert (tmp_path / "back").read_bytes() == data


def test_an_error_there_is_a_message_here_and_the_link_lives_on(mac):
    with pytest.raises(MacgpuError, match=r"On mac: .*Is a directory"):
        mac.call("write", ".", 0)
    assert mac.call("status")["busy"] is False
    assert mac.call("claim", data=b"{}") is True
    assert mac.call("status")["busy"] is True


@pytest.mark.slow
def test_a_host_with_a_command_of_its_own_is_not_blamed_on_the_login(tmp_path, monkeypatch):
    with sshd(tmp_path) as server:
        with (tmp_path / "ssh_config").open("a") as config:
            config.write("RemoteCommand tmux attach\n")
        monkeypatch.setenv("PATH", server.path)
        with pytest.raises(MacgpuError, match="gives mac a RemoteCommand"), link.connect("mac") as connection:
            connection.call("status")


@pytest.fixture
def start_job(mac):
    def start(*command, keep_awake=()):
        step = {"stem": "one", "fingerprint": "", "environ": {}, "after": [], "solves": [], "build": command}
        job = {"steps": [step | {"packages": ["steps/one/*.conda"]}], "keep_awake": keep_awake, "unset": []}
        assert mac.call("claim", data=json.dumps(job).encode())
        mac.call("write", "steps/one/recipe", 0)
        mac.call("write", "worker.py", 0, data=link.program_source("worker"))
        mac.call("start")

    return start


def test_the_job_runs_where_nohup_cannot_detach(mac, start_job, tmp_path):
    (tmp_path / "nohup").write_text('#!/bin/sh\necho "nohup: can\'t detach from console" >&2; exit 127\n')
    (tmp_path / "nohup").chmod(0o755)
    start_job("true")
    wait_for(lambda: not mac.call("status")["busy"])
    assert mac.call("status")["results"]["one"]["status"] == 0


def test_a_job_that_is_never_sent_in_full_can_be_cancelled(mac, tmp_path):
    assert mac.call("claim", data=b"{}")
    with logged_in(tmp_path) as second:
        assert second.call("cancel")


def test_a_sender_that_falls_silent_frees_the_runner(mac, tmp_path, monkeypatch):
    hasty = link.program_source("agent").replace(b"SILENT_SECONDS = 300", b"SILENT_SECONDS = 1")
    monkeypatch.setattr(link, "program_source", lambda name: hasty)
    with logged_in(tmp_path) as sender:
        assert sender.call("claim", data=b"{}")
        wait_for(lambda: not mac.call("status")["busy"], 30)


def start_waiting_job(mac, start_job, tmp_path, ending, **options):
    """Its state, once it runs. It goes on to `ending` when the file `go` appears."""
    script = 'echo made > one.conda; until [ -e "$0" ]; do sleep 0.02; done; ' + ending
    start_job("sh", "-c", script, str(tmp_path / "go"), **options)
    wait_for((tmp_path / "work/runner/steps/one/one.conda").exists)
    return wait_for(lambda: (state := mac.call("status")["state"])["child"] and state)


def results(mac):
    wait_for(lambda: not mac.call("status")["busy"])
    return mac.call("status")["results"]


@pytest.mark.slow
@pytest.mark.parametrize(("status", "sha256"), [(0, hashlib.sha256(b"made\n").hexdigest()), (7, None)])
def test_a_compile_that_outlives_its_worker_is_recorded(mac, start_job, tmp_path, status, sha256):
    os.kill(start_waiting_job(mac, start_job, tmp_path, f"exit {status}")["pid"], signal.SIGKILL)
    (tmp_path / "go").touch()
    result = results(mac)["one"]
    assert (result["status"], result.get("sha256")) == (status, sha256)


@pytest.mark.slow
def test_a_cancelled_compile_leaves_no_result_to_be_taken_for_a_failure(mac, start_job, tmp_path):
    start_waiting_job(mac, start_job, tmp_path, "true")
    assert mac.call("cancel")
    assert results(mac) == {}


@pytest.mark.slow
def test_a_compile_whose_end_cannot_be_known_is_stopped_and_not_collected(mac, start_job, tmp_path):
    os.kill(start_waiting_job(mac, start_job, tmp_path, "true")["child"], signal.SIGKILL)
    result = results(mac)["one"]
    assert result["status"] == -signal.SIGKILL and "package" not in result


@pytest.mark.slow
def test_the_mac_stays_awake_for_the_whole_job_and_the_whole_connection(mac, start_job, tmp_path):
    caffeinate, calls = tmp_path / "caffeinate", tmp_path / "calls"
    caffeinate.write_text(f'#!/bin/sh\n[ "$1" = -w ] || exec "$@"\necho "$2 $PPID" >> {calls}\n')
    caffeinate.chmod(0o755)
    mac.call("stay_awake", "caffeinate")
    wait_for(calls.exists)
    worker = start_waiting_job(mac, start_job, tmp_path, "true", keep_awake=["caffeinate"])["pid"]
    (tmp_path / "go").touch()
    assert "package" in results(mac)["one"]
    (watched, agent), second = map(str.split, calls.read_text().splitlines())
    assert watched == agent and second == [str(worker)] * 2


def test_a_conda_build_that_only_condas_own_list_names_is_found(mac, tmp_path):
    old, new = tmp_path / "anaconda3", tmp_path / "outils/caché"
    for prefix, version in ((old, "3.18.8"), (new, "24.5.1")):
        for name in ("bin/conda", "bin/conda-build", f"conda-meta/conda-build-{version}-py_0.json"):
            (prefix / name).parent.mkdir(parents=True, exist_ok=True)
            (prefix / name).touch(0o755)
    (tmp_path / ".conda").mkdir()
    (tmp_path / ".conda/environments.txt").write_text(f"{old}\n{new}\n", "utf-8")
    assert mac.call("enter")["conda"] == f"{new}/bin"
