"""`macgpu build --on` over a real sshd, with the real PyTorch recipe on the stand-in Mac."""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from macgpu.cli import cli
from macgpu.errors import MacgpuError
from macgpu.formats.conda_package import read_info
from support.cli import macgpu
from support.projects import add_recipe, edit, small_project
from support.standin_cudnn import cudnn_archive

pytestmark = pytest.mark.slow

# Passes a stream on, and spoils one byte of the first package that goes by.
SPOILER = """
import os
spoiled = False
while data := os.read(0, 1 << 16):
    at = data.find(b".tar.zst")
    if at >= 0 and not spoiled:
        data, spoiled = data[:at] + b"!" + data[at + 1 :], True
    while data:
        data = data[os.write(1, data) :]
"""


def spoiling(rig, tmp_path, pipeline):
    folder = tmp_path / "spoiling"
    folder.mkdir(exist_ok=True)
    (folder / "spoil.py").write_text(SPOILER)
    words = {"ssh": f'{rig.server.bin}/ssh "$@"', "spoil": f"{sys.executable} {folder}/spoil.py"}
    (folder / "ssh").write_text("#!/bin/sh\n" + pipeline.format(**words) + "\n")
    (folder / "ssh").chmod(0o755)
    return {"PATH": f"{folder}:{rig.env['PATH']}"}


def test_pytorch_is_compiled_there_and_published_here(rig, tmp_path):
    token = rig.macgpu("token", "add", "ana", "--channel", rig.channel).stdout.strip()
    cudnn = cudnn_archive(tmp_path / "Ana's cudnn.tgz")
    rig.mac.write("/usr/local/include/google/protobuf/any.h", "")
    steps, shown = rig.build("pytorch", "--cudnn", cudnn)

    assert "homebrew-interference" in shown.split("Building")[0]
    assert steps["pytorch"]["state"] == "built"
    assert shown.index("doctor") < shown.index("Building cudnn-mac") < shown.index("Published pytorch")
    assert "66% done" in shown
    entry = rig.published()["pytorch-cuda-mac"]
    assert "GT 650M" in entry.gpus
    assert b"/Users/builder" not in b"".join(read_info(rig.channel / entry.path).files.values())
    caffeinated = (rig.mac.state / "caffeinated").read_text().splitlines()
    assert "conda-build" in caffeinated[-1]
    assert caffeinated.count("") == 2  # With no command: for the connection, and for the worker.
    rig.macgpu("verify", "--channel", rig.channel)

    on_mac = [path for path in rig.mac_work.rglob("*") if path.is_file()]
    assert {path.name for path in on_mac if path.suffix == ".conda"} == {
        "cudatoolkit-mac-10.0-cuda100_2.conda",
        "cudnn-mac-7.4.2-cuda100_2.conda",
        "cudnn-mac-7.4.2-cuda100_external_2.conda",
    }
    assert not any(token.encode() in path.read_bytes() or "token" in path.name for path in on_mac)

    rig.server.known_hosts.write_text("")  # With nothing for the Mac to do, it is not called.
    assert rig.build("pytorch")[0]["pytorch"]["state"] == "published"


def test_a_step_gets_the_packages_of_those_before_and_settings_arrive_as_typed(rig):
    tool = add_recipe(rig.project, "first", '"$RECIPE_DIR/tool"', needs_mac=True) / "tool"
    tool.write_text('#!/bin/sh\necho "$MACGPU_BAZEL_CACHE" > "$PREFIX/first"\n')
    tool.chmod(0o755)
    edit(
        rig.project.recipes / "first/meta.yaml",
        "build:\n",
        "build:\n  script_env:\n    - MACGPU_BAZEL_CACHE\n",
    )
    add_recipe(rig.project, "second", run=["first"])
    add_recipe(rig.project, "third", 'echo "got $(cat "$PREFIX/first")"')
    edit(rig.project.recipes / "third/meta.yaml", "  run:\n", "  host:\n    - second\n")
    cache = "/Volumes/Ana's Disk/caché; echo no"
    steps, _ = rig.build("third", env={"MACGPU_BAZEL_CACHE": cache})
    assert [step["state"] for step in steps.values()] == ["built", "built", "built"]
    assert f"got {cache}\n" in Path(steps["third"]["log"]).read_text()


def test_the_doctor_stops_a_build_before_anything_is_sent(rig):
    rig.mac.select_xcode(rig.mac.install_xcode("10.1"))
    _, shown = rig.build("pytorch", status=1)
    assert "is not ready to build" in shown and "9.4.1" in shown
    assert not (rig.mac_work / "runner" / "steps").exists()

    findings = json.loads(rig.macgpu("doctor", "--for", "build", "--on", "mac", "--json", status=1).stdout)
    assert any("Xcode" in f["message"] and f["severity"] == "error" for f in findings["findings"])


def test_a_failed_preflight_is_reported_and_skips_the_dependents(rig):
    for library in rig.mac.path("/usr/local/cuda/lib").glob("libcudnn*"):
        library.unlink()
    steps, shown = rig.build("torchvision", status=1)
    assert (steps["pytorch"]["state"], steps["torchvision"]["state"]) == ("failed", "skipped")
    assert "cuDNN" in steps["pytorch"]["findings"][0]["message"]
    assert rig.mac.calls("setup.py") == []
    assert f"work folder: builder@mac:{rig.mac_work}/runner/steps/pytorch" in shown


@pytest.mark.optin
def test_a_failed_compile_is_explained_and_then_tried_afresh(rig):
    rig.mac.fail_compile("clang: error: unsupported option '-fopenmp'")
    steps, shown = rig.build("pytorch", status=1)
    assert "OpenMP" in shown
    assert "unsupported option '-fopenmp'" in Path(steps["pytorch"]["log"]).read_text()
    assert "pytorch-cuda-mac" not in rig.published()
    assert list(rig.mac_work.glob("runner/steps/pytorch*/build/work"))
    rig.mac.fail_compile("")
    assert rig.build("pytorch")[0]["pytorch"]["state"] == "built"


def test_every_environment_is_solved_before_the_first_compile(rig, tmp_path):
    result = rig.mac_work / "runner/steps/later-1.0-cuda100_0/result.json"
    add_recipe(rig.project, "early", f"test -e {result}", needs_mac=True)
    add_recipe(rig.project, "later", run=["early", "no-such-package"], needs_mac=True)
    steps, _ = rig.build("later", status=1)
    assert steps["early"]["state"] == "built"
    assert steps["later"]["reason"].startswith("its test environment cannot be solved")
    assert "no-such-package" in Path(steps["later"]["log"]).read_text()


def test_a_damaged_transfer_is_caught_both_ways_and_costs_no_second_compile(rig, tmp_path):
    add_recipe(rig.project, "one", f"echo >> {tmp_path}/compiles", run=["cudatoolkit-mac"], needs_mac=True)
    _, shown = rig.build("one", status=1, env=spoiling(rig, tmp_path, "{spoil} | {ssh}"))
    assert "was damaged on its way to builder@mac" in shown

    _, shown = rig.build("one", status=1, env=spoiling(rig, tmp_path, "{ssh} | {spoil}"))
    assert "one-1.0-cuda100_0.conda was damaged on its way from" in shown
    assert "one" not in rig.published()

    assert rig.build("one")[0]["one"]["state"] == "built"
    assert (tmp_path / "compiles").read_text() == "\n"


def test_a_stack_whose_toolkit_the_mac_lacks_waits_even_when_nothing_else_is_left(rig):
    project = small_project(rig.project.root / "another")
    add_recipe(project, "one", needs_mac=True)
    result = macgpu("build", "--cuda", "10.1", "--on", "mac", cwd=project.root, env=rig.env)
    assert "waits for the CUDA 10.1 toolkit on the Mac" in result.stdout


def test_host_key_checking_stays_on(rig):
    rig.server.known_hosts.write_text("")
    _, shown = rig.build("pytorch", status=1)
    assert "Could not log in to builder@mac" in shown and "Host key verification failed" in shown


def test_a_mac_without_conda_build_is_told_how_to_get_it(rig):
    (rig.mac.home / "miniforge3/bin/conda-build").unlink()
    assert "scripts/prepare-mac" in rig.build("pytorch", status=1)[1].splitlines()[-1]


@pytest.mark.optin
def test_a_mac_without_cudnn_repackages_but_does_not_test(rig):
    def tests_of(name):
        add_recipe(rig.project, name, run=["cudnn-mac"])
        return read_info(Path(rig.build_on_the_mac(name)[name]["file"])).extra["macgpu_tests"]

    assert tests_of("with") == "macos"
    for library in rig.mac.path("/usr/local/cuda/lib").glob("libcudnn*"):
        library.unlink()
    assert tests_of("without") == "skipped"


def test_a_channel_that_cannot_take_the_package_costs_no_second_compile(rig, tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise MacgpuError("The disk is full.")

    add_recipe(rig.project, "one", f"echo >> {tmp_path}/compiles", needs_mac=True)
    monkeypatch.setattr("macgpu.building.publish.publish", full_disk)
    monkeypatch.chdir(rig.project.root)
    assert "The disk is full" in CliRunner(env=rig.env).invoke(cli, rig.arguments("one")).stderr
    assert rig.build("one")[0]["one"]["state"] == "built"
    assert (tmp_path / "compiles").read_text() == "\n"


def test_on_the_mac_itself_the_environments_are_solved_first_too(rig):
    add_recipe(rig.project, "unsolvable", run=["no-such-package"], needs_mac=True)
    add_recipe(rig.project, "one", needs_mac=True)
    steps = rig.build_on_the_mac("one", "unsolvable", status=1)
    assert steps["one"]["state"] == "built"
    assert steps["unsolvable"]["reason"].startswith("its test environment cannot be solved")
