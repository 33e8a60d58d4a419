"""`macgpu build` with real conda-build, on recipes that take a second each."""

import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from macgpu.channel import open_channel
from macgpu.formats.conda_package import read_info
from macgpu.tools import toolchain
from support.cli import MACGPU, macgpu
from support.projects import add_recipe, edit, offline, small_project
from support.standin_cudnn import cudnn_archive

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    return small_project(tmp_path / "home" / "my project", "cudatoolkit", "cudnn")


@pytest.fixture
def env(tmp_path):
    return {**offline(tmp_path), "HOME": str(tmp_path / "home")}


def build(project, env, *arguments, status=0):
    result = macgpu("build", "--cuda", "10.0", "--json", *arguments, cwd=project.root, env=env, status=status)
    return {step["recipe"]: step for step in json.loads(result.stdout)["steps"]}, result.stderr


def start(project, env, *arguments, **options):
    command = [*MACGPU, "build", "--cuda", "10.0", *arguments]
    return subprocess.Popen(command, cwd=project.root, env={**os.environ, **env}, text=True, **options)


def published(project):
    return [entry.filename for entry in open_channel(project.root / "channel").entries()]


def wait_for(path, child):
    while not (path.exists() and path.read_text().endswith("\n")):
        assert child.poll() is None
        time.sleep(0.1)


def test_a_failure_is_kept_and_explained_and_the_rest_goes_on(project, env):
    url = "https://" + "me:hunter2@" + "index.invalid/simple"
    refusal = "nvcc fatal   : The version ('10.0') of the host compiler ('Apple clang') is not supported"
    add_recipe(project, "broken", f'touch half-made; echo "{url}"; echo "{refusal}"; false')
    add_recipe(project, "dependent", run=["broken"])
    add_recipe(project, "other", 'echo made > "$PREFIX/file"')
    steps, shown = build(project, env, "dependent", "other", status=1)

    assert {name: step["state"] for name, step in steps.items()} == {
        "broken": "failed",
        "dependent": "skipped",
        "other": "built",
    }
    assert published(project) == ["other-1.0-cuda100_0.conda"]
    log = Path(steps["broken"]["log"]).read_text()
    assert refusal in log and "index.invalid" in log and "hunter2" not in log + shown
    assert "Xcode" in steps["broken"]["findings"][0]["message"] + steps["broken"]["findings"][0]["fix"]
    assert list(Path(env["MACGPU_WORK"], "broken-1.0-cuda100_0").rglob("half-made"))
    assert not Path(env["MACGPU_WORK"], "other-1.0-cuda100_0").exists()
    assert "\x1b" not in shown and "Building other-1.0-cuda100_0\n" in shown

    add_recipe(project, "broken")  # It was never published, so it needs no bump.
    steps, _ = build(project, env, "dependent", "other")
    assert [step["state"] for step in steps.values()] == ["built", "built", "published"]
    macgpu("verify", cwd=project.root)


def test_a_recipe_with_no_build_string_is_given_one(project, env):
    for name, line in (("plain", ""), ("anywhere", "  noarch: generic")):
        folder = add_recipe(project, name, number=2)
        edit(
            folder / "meta.yaml",
            '  string: cuda{{ cuda_version | replace(".", "") }}_{{ build_number }}',
            line,
        )
    build(project, env, "plain", "anywhere")
    assert sorted(published(project)) == ["anywhere-1.0-noarch_2.conda", "plain-1.0-cuda100_2.conda"]
    steps, _ = build(project, env, "plain", "anywhere")
    assert [step["state"] for step in steps.values()] == ["published", "published"]


def test_no_package_holds_the_home_path_or_a_secret(project, env, tmp_path):
    home = Path(env["HOME"])
    (home / ".condarc").write_text(f"channels:\n  - file://{home}/old-channel\nanaconda_upload: true\n")
    archive = cudnn_archive(home / "my cudnn.tgz")
    secret = {"PIP_INDEX_URL": "https://" + "me:hunter2@" + "index.invalid/simple", "CONDA_SUBDIR": "osx-64"}
    _, shown = build(project, {**env, **secret}, "cudnn", "--cudnn", archive)

    assert "checksum" in shown
    packages = sorted(project.root.glob("channel/osx-64/*.conda"))
    assert len(packages) == 3
    for package in packages:
        info = read_info(package)
        assert info.extra["macgpu_tests"] == "skipped"
        text = b"".join(info.files.values())
        assert str(home).encode() not in text and b"hunter2" not in text
    assert not any(
        b"hunter2" in path.read_bytes() for path in Path(env["MACGPU_WORK"]).iterdir() if path.is_file()
    )
    assert (project.root / "channel" / "macgpu-doctor.pyz").exists()


def test_a_recipe_keeps_its_files_as_they_are_and_the_users_pins_stay_out(project, tmp_path, env):
    env |= offline(tmp_path, {"six": "1.0"})
    home = Path(env["HOME"])
    (home / ".condarc").write_text("pinned_packages:\n  - six=9\ncreate_default_packages:\n  - ipython\n")
    (home / "conda_build_config.yaml").write_text("six:\n  - 8\n")
    folder = add_recipe(project, "one", f'"$RECIPE_DIR/tool" "$RECIPE_DIR/table.csv" {tmp_path}/copy')
    edit(folder / "meta.yaml", "  run:\n", "  host:\n    - six\n")
    (folder / "table.csv").write_bytes(b"a,b\r\n")
    (folder / "tool").write_text('#!/bin/sh\ncp "$@"\n')
    (folder / "tool").chmod(0o755)
    build(
        project, env | {"PATH": str(tmp_path / "only-python")}, "one"
    )  # The system's tools are found still.
    assert (tmp_path / "copy").read_bytes() == b"a,b\r\n"


def test_an_interrupt_during_the_publish_costs_no_second_build(project, env, tmp_path):
    began, go = tmp_path / "began", tmp_path / "go"
    folder = add_recipe(project, "one", f"echo >> {began}; until [ -e {go} ]; do sleep 0.1; done")
    (folder / "shared").symlink_to(project.helpers)
    with start(project, env, "one", stderr=subprocess.PIPE) as child:
        wait_for(began, child)
        with open_channel(project.root / "channel").transaction():
            go.touch()
            assert any("Waiting" in line for line in child.stderr)
            child.terminate()
            assert child.wait() == 130
    edit(project.helpers / "relink.py", "import os", "import os  # An upgrade of macgpu.")
    assert build(project, env, "one")[0]["one"]["state"] == "built"
    assert began.read_text() == "\n"
    assert not list(Path(env["MACGPU_WORK"]).rglob("*.conda"))


def test_a_package_that_holds_the_home_path_is_kept_out(project, env):
    folder = add_recipe(project, "leaky")
    edit(folder / "meta.yaml", "A recipe for a test", 'Made in {{ environ["HOME"] }}/src')
    steps, _ = build(project, env, "leaky", status=1)
    assert "holds the path of the builder's home folder" in steps["leaky"]["reason"]
    assert Path(steps["leaky"]["file"]).exists()
    assert published(project) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_package(project, env, tmp_path, number):
    pids = tmp_path / "pids"
    script = (
        f"trap '' TERM; set -m; sleep 600 & apart=$!; set +m; sleep 600 & echo $$ $apart $! > {pids}; wait"
    )
    add_recipe(project, "slow", script)
    # A test run in the background inherits an ignored SIGINT.
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start(project, env, "slow", stderr=subprocess.PIPE, **restore) as child:
        wait_for(pids, child)
        family = psutil.Process(child.pid).children(recursive=True)
        assert {int(pid) for pid in pids.read_text().split()} <= {process.pid for process in family}
        child.send_signal(number)
        assert child.stderr.read().endswith("Interrupted.\n")
    assert child.returncode == 130
    assert [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
    assert published(project) == []
    macgpu("verify", cwd=project.root)


def test_two_builds_at_once_make_one_package(project, env, tmp_path):
    began, go = tmp_path / "began", tmp_path / "go"
    add_recipe(project, "one", f"echo >> {began}; until [ -e {go} ]; do sleep 0.1; done")
    with start(project, env, "one") as first:
        wait_for(began, first)
        with start(project, env, "one", stderr=subprocess.PIPE) as second:
            line = second.stderr.readline()
            go.touch()
            second.stderr.read()
    assert "Waiting for another build" in line
    assert (first.returncode, second.returncode, began.read_text()) == (0, 0, "\n")


def test_a_terminal_gets_a_live_line_with_the_time(project, env, tmp_path):
    go = tmp_path / "go"
    add_recipe(project, "one", f"echo '[bold]compiling kernels'; until [ -e {go} ]; do sleep 0.1; done")
    ours, theirs = pty.openpty()
    with start(project, {**env, "TERM": "xterm", "COLUMNS": "100"}, "one", stderr=theirs) as child:
        os.close(theirs)
        seen = b""
        try:
            while b"[bold]compiling kernels" not in seen:
                seen += os.read(ours, 4096)
        finally:
            go.touch()
        with pytest.raises(OSError):  # Linux's way to say that the other end has closed.
            while os.read(ours, 4096):
                pass
    os.close(ours)
    assert b"Building one-1.0-cuda100_0  0:00:" in seen
    assert child.returncode == 0


@pytest.mark.optin
def test_boa_builds_the_same_recipe(project, env):
    toolchain.boa()  # From conda-forge itself, before `env` puts a stub in its place.
    steps, _ = build(project, env, "cudatoolkit", "--builder", "boa")
    assert steps["cudatoolkit"]["state"] == "built"
    info = read_info(Path(steps["cudatoolkit"]["file"]))
    assert any(package.startswith("boa ") for package in info.about["root_pkgs"])
    assert build(project, env, "cudatoolkit")[0]["cudatoolkit"]["state"] == "published"
