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
from macgpu.checksums import file_digest
from macgpu.formats.conda_package import read_info
from macgpu.tools import toolchain
from support.cli import MACGPU, macgpu
from support.loopback import serve_folder
from support.machos import gpu_library
from support.packages import make_package
from support.plans import pretend_published
from support.projects import add_recipe, edit, offline, small_project
from support.standin_cudnn import cudnn_archive
from support.standin_toolkit import payload, toolkit_folder, toolkit_image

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

    add_recipe(project, "broken")  # It was never published, so it needs no higher build number.
    steps, _ = build(project, env, "broken", "other", "--dry-run")
    assert [step["state"] for step in steps.values()] == ["planned", "published"]
    macgpu("verify", cwd=project.root)


def test_no_package_holds_the_home_path_or_a_secret(project, env, tmp_path):
    home = Path(env["HOME"])
    (home / ".condarc").write_text(f"channels:\n  - file://{home}/old-channel\nanaconda_upload: true\n")
    archive = cudnn_archive(home / "my cudnn.tgz")
    secret = {"PIP_INDEX_URL": "https://" + "me:hunter2@" + "index.invalid/simple", "CONDA_SUBDIR": "osx-64"}
    image = toolkit_image(home / "my cuda.dmg", payload(toolkit_folder(tmp_path / "toolkit")))
    pretend_published(project, "cudatoolkit-mac-10.0-cuda100_2", "cudnn-mac-7.4.2-cuda100_external_2")
    steps, shown = build(project, {**env, **secret}, "--toolkit", image, "--cudnn", archive)

    assert "checksum" in shown
    entries = open_channel(project.root / "channel").entries()
    assert {entry.stem for entry in entries if entry.holds_nvidia_files} == {
        s["package"] for s in steps.values()
    }
    for step in steps.values():
        info = read_info(Path(step["file"]))
        assert info.extra["macgpu_tests"] == "skipped"
        text = b"".join(info.files.values())
        assert str(home).encode() not in text and b"hunter2" not in text
    assert not any(
        b"hunter2" in path.read_bytes() for path in Path(env["MACGPU_WORK"]).iterdir() if path.is_file()
    )
    assert (project.root / "channel" / "macgpu-doctor.pyz").exists()


def test_with_the_license_accepted_only_the_recorded_image_is_packaged(project, env, tmp_path):
    image = toolkit_image(
        tmp_path / "mirror/cuda_10.0.130_mac", payload(toolkit_folder(tmp_path / "toolkit"))
    )
    recorded = "4f76261ed46d0d08a597117b8cacba58824b8bb1e1d852745658ac873aae5c8e"
    edit(project.recipes / "cudatoolkit/toolkit_releases.py", recorded, file_digest(image))
    pretend_published(project, "cudatoolkit-mac-10.0-cuda100_2")
    with serve_folder(image.parent) as address:
        env["MACGPU_TOOLKIT_MIRROR"] = f"http://{address}"
        steps, _ = build(project, env, "cudatoolkit", "--accept-nvidia-license")
    assert "lib/libcudart.10.0.dylib" in read_info(Path(steps["cudatoolkit"]["file"])).paths


def test_a_framework_for_fewer_gpus_needs_the_flag(project, env, tmp_path):
    files = {"lib/libgpu.dylib": gpu_library()}
    macgpu(
        "publish",
        make_package(tmp_path, "pytorch-cuda-mac", "0.4", "cuda100_0", files=files),
        cwd=project.root,
    )
    folder = add_recipe(
        project, "pytorch-cuda-mac", 'mkdir "$PREFIX/lib"; cp "$RECIPE_DIR"/*.dylib "$PREFIX/lib"'
    )
    edit(folder / "meta.yaml", "build:\n", "build:\n  binary_relocation: false\n")
    (folder / "libgpu.dylib").write_bytes(gpu_library(cubins=[61]))
    steps, _ = build(project, env, folder.name, status=1)
    assert "fewer-gpus" in [finding["code"] for finding in steps[folder.name]["findings"]]
    assert build(project, env, folder.name, "--fewer-gpus")[0][folder.name]["state"] == "built"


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


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.optin)])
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


def test_a_terminal_gets_a_live_line_and_a_second_build_waits_for_the_package(project, env, tmp_path):
    began, go = tmp_path / "began", tmp_path / "go"
    script = f"echo >> {began}; echo '[bold]compiling kernels'; until [ -e {go} ]; do sleep 0.1; done"
    add_recipe(project, "one", script)
    ours, theirs = pty.openpty()
    with start(project, {**env, "TERM": "xterm", "COLUMNS": "100"}, "one", stderr=theirs) as first:
        os.close(theirs)
        seen = b""
        try:
            while b"[bold]compiling kernels" not in seen:
                seen += os.read(ours, 4096)
            second = start(project, env, "one", stderr=subprocess.PIPE)
            line = second.stderr.readline()
        finally:
            go.touch()
        with pytest.raises(OSError):  # Linux's way to say that the other end has closed.
            while os.read(ours, 4096):
                pass
    os.close(ours)
    second.communicate()
    assert b"Building one-1.0-cuda100_0  0:0" in seen and "Waiting for another build" in line
    assert (first.returncode, second.returncode, began.read_text()) == (0, 0, "\n")


@pytest.mark.optin
def test_boa_builds_the_same_recipe(project, env):
    toolchain.boa()  # From conda-forge itself, before `env` puts a stub in its place.
    steps, _ = build(project, env, "cudatoolkit", "--builder", "boa", "--no-nvidia-files")
    assert steps["cudatoolkit"]["state"] == "built"
    info = read_info(Path(steps["cudatoolkit"]["file"]))
    assert any(package.startswith("boa ") for package in info.about["root_pkgs"])
    assert build(project, env, "cudatoolkit", "--no-nvidia-files")[0]["cudatoolkit"]["state"] == "published"
