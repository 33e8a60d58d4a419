"""`macgpu clean`, here and over a real sshd."""

import fcntl
import json
import os

import pytest

from support.cli import macgpu
from support.sshd import sshd
from support.tools import tool

COMPILE = "compiles/pytorch-1.0.1-cuda10.0-0123456789ab"
BUSY = "compiles/pytorch-1.7.1-cuda10.1-0123456789ab"
CACHED = "../the caché/tensorflow-1.12.0-cuda10.0-0123456789ab"
GOES = [
    f"{COMPILE}/lock",
    f"{COMPILE}/pytorch/build/a.o",
    f"{CACHED}/lock",
    "one-1.0-cuda100_0/stack-0.yaml",
    "runner/steps/failed-1.0-cuda100_0/build.log",
]
STAYS = [
    f"{BUSY}/lock",
    "../the caché/my own/lock",
    "one-1.0-cuda100_0.log",
    "runner/steps/done-1.0-cuda100_0/out/osx-64/done-1.0-cuda100_0.conda",
    "runner/steps/done-1.0-cuda100_0/result.json",
    "sources/git/x",
    "unpublished-one/one.conda",
]


@pytest.fixture
def work(tmp_path):
    work = tmp_path / "work"
    for name in GOES + STAYS:
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(os.urandom(8192))
    (work / COMPILE / "pytorch/link").symlink_to(work / "sources")
    (work / COMPILE / "pytorch/build").chmod(0o555)
    with (work / BUSY / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield work


def check_cleaning(work, *options, **env):
    def left():
        return [name for name in GOES + STAYS if (work / name).exists()]

    env["MACGPU_BAZEL_CACHE"] = (work / CACHED).resolve().parent
    assert "Would free 41.0 kB." in macgpu("clean", "--dry-run", *options, env=env).stdout
    assert left() == GOES + STAYS
    report = json.loads(macgpu("clean", "--json", *options, env=env).stdout)
    assert left() == STAYS
    assert report["bytes"] == 8192 * len(GOES)
    assert [each["folder"] for each in report["folders"] if each["state"] == "in use"] == [str(work / BUSY)]


def test_it_frees_what_builds_kept_and_nothing_else(work):
    check_cleaning(work, MACGPU_WORK=work)


@pytest.mark.slow
def test_on_a_macs_own_python(work, tmp_path):
    path = f"{tool('python-2.7', 'python').parent}:/usr/bin:/bin"
    with sshd(tmp_path / "ssh", f"SetEnv MACGPU_WORK={work} PATH={path}") as server:
        check_cleaning(work, "--on", "mac", PATH=server.path, MACGPU_WORK=tmp_path / "elsewhere")


def test_with_nothing_kept(tmp_path):
    assert macgpu("clean", env={"MACGPU_WORK": tmp_path}).stdout == "There is nothing to clean.\n"
