"""`macgpu build --on` over a real sshd, with the real PyTorch recipe on the stand-in Mac."""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from macgpu.checksums import file_digest
from macgpu.cli import cli
from macgpu.errors import MacgpuError
from macgpu.formats.conda_package import read_info
from support.cli import macgpu
from support.projects import add_recipe, edit, small_project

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


def test_pytorch_is_compiled_there_and_published_here_with_the_macs_own_runtime(rig):
    token = rig.macgpu("token", "add", "ana", "--channel", rig.channel).stdout.strip()
    rig.mac.write("/usr/local/include/google/protobuf/any.h", "")
    steps, shown = rig.build("pytorch")

    assert "homebrew-interference" in shown.split("Building")[0]
    assert steps["pytorch"]["state"] == "built"
    order = ["doctor", "Published cudatoolkit-mac-10.0.130", "Published cudnn-mac", "Published pytorch"]
    assert sorted(order, key=shown.index) == order and "keep the channel within" in shown
    for stem, original in (
        ("cudatoolkit-mac-10.0.130-cuda100_2", "/Developer/NVIDIA/CUDA-10.0/lib/libcublas.10.0.dylib"),
        ("cudnn-mac-7.4.2-cuda100_2", "/usr/local/cuda/lib/libcudnn.7.dylib"),
    ):
        packaged = read_info(rig.channel / f"osx-64/{stem}.conda").paths[f"lib/{Path(original).name}"]
        assert packaged.sha256 == file_digest(rig.mac.path(original))
    assert "% done" in shown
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
        "cudnn-mac-7.4.2-cuda100_external_2.conda",
    }
    assert not any(token.encode() in path.read_bytes() or "token" in path.name for path in on_mac)

    rig.server.known_hosts.write_text("")  # With nothing for the Mac to do, it is not called.
    assert rig.build("pytorch")[0]["pytorch"]["state"] == "published"


def test_a_step_gets_earlier_packages_its_source_folder_and_the_settings_as_typed(rig, tmp_path):
    source = tmp_path / "Données"
    source.mkdir()
    (source / "outil é").write_text('#!/bin/sh\necho "$MACGPU_BAZEL_CACHE $MACGPU_FRESH" > "$PREFIX/first"\n')
    (source / "outil é").chmod(0o755)
    (source / "link").symlink_to("outil é")
    first = add_recipe(rig.project, "first", '"$RECIPE_DIR/tool"', needs_mac=True)
    (first / "tool").write_text("#!/bin/sh\n./link\n")
    (first / "tool").chmod(0o755)
    settings = "build:\n  script_env:\n    - MACGPU_BAZEL_CACHE\n    - MACGPU_FRESH\n"
    edit(first / "meta.yaml", "build:\n", f"source:\n  path: {source}\n{settings}")
    add_recipe(rig.project, "second", 'echo "got $(cat "$PREFIX/first")"')
    edit(rig.project.recipes / "second/meta.yaml", "  run:\n", "  host:\n    - first\n")
    cache = "/Volumes/Ana's Disk/caché; echo no"
    steps, _ = rig.build("second", "--fresh", env={"MACGPU_BAZEL_CACHE": cache})
    assert [step["state"] for step in steps.values()] == ["built", "built"]
    assert f"got {cache} 1\n" in Path(steps["second"]["log"]).read_text()


def test_all_is_solved_first_and_a_failure_is_explained_and_skips_its_dependents(rig):
    solved = rig.mac_work / "runner/steps/unsolvable-1.0-cuda100_0/result.json"
    refusal = "clang: error: unsupported option '-fopenmp'"
    add_recipe(rig.project, "broken", f'test -e {solved}; echo "{refusal}"; false', needs_mac=True)
    add_recipe(rig.project, "dependent", run=["broken"])
    add_recipe(rig.project, "unsolvable", run=["no-such-package"], needs_mac=True)
    steps, shown = rig.build("dependent", "unsolvable", status=1)
    assert (steps["broken"]["state"], steps["dependent"]["state"]) == ("failed", "skipped")
    assert "OpenMP" in shown and f"work folder: builder@mac:{rig.mac_work}/runner/steps/broken" in shown
    assert steps["unsolvable"]["reason"].startswith("its test environment cannot be solved")
    assert "no-such-package" in Path(steps["unsolvable"]["log"]).read_text()


def test_a_mac_without_cudnn_compiles_nothing_and_says_what_to_give(rig):
    for library in rig.mac.path("/usr/local/cuda/lib").glob("libcudnn*"):
        library.unlink()
    add_recipe(rig.project, "one", run=["cudnn-mac"], needs_mac=True)
    steps, _ = rig.build("one", status=1)
    assert steps["one"]["state"] == "waiting" and steps["one"]["fix"].endswith("--on USER@MAC --cudnn PATH")


def test_the_doctor_stops_a_build_before_anything_is_sent(rig):
    rig.mac.select_xcode(rig.mac.install_xcode("10.1"))
    _, shown = rig.build("pytorch", status=1)
    assert "is not ready to build" in shown and "9.4.1" in shown
    assert not (rig.mac_work / "runner" / "steps").exists()

    findings = json.loads(rig.macgpu("doctor", "--for", "build", "--on", "mac", "--json", status=1).stdout)
    assert any("Xcode" in f["message"] and f["severity"] == "error" for f in findings["findings"])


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


def test_a_damaged_transfer_or_a_full_disk_costs_no_second_compile(rig, tmp_path, monkeypatch):
    def full_disk(*arguments, **options):
        raise MacgpuError("The disk is full.")

    rig.env["MACGPU_NVIDIA_FILES"] = "0"
    add_recipe(rig.project, "one", f"echo >> {tmp_path}/compiles", run=["cudatoolkit-mac"], needs_mac=True)
    _, shown = rig.build("one", status=1, env=spoiling(rig, tmp_path, "{spoil} | {ssh}"))
    assert "was damaged on its way to builder@mac" in shown

    _, shown = rig.build("one", status=1, env=spoiling(rig, tmp_path, "{ssh} | {spoil}"))
    assert "one-1.0-cuda100_0.conda was damaged on its way from" in shown
    monkeypatch.setattr("macgpu.building.publish.publish", full_disk)
    monkeypatch.chdir(rig.project.root)
    assert "The disk is full" in CliRunner(env=rig.env).invoke(cli, rig.arguments("one")).stderr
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


def test_the_mac_itself_finds_its_runtime_and_solves_before_it_compiles(rig):
    steps = rig.build_on_the_mac("pytorch", "--dry-run")
    assert [(steps[name]["package"], steps[name]["state"]) for name in ("cudatoolkit", "cudnn")] == [
        ("cudatoolkit-mac-10.0.130-cuda100_2", "planned"),
        ("cudnn-mac-7.4.2-cuda100_2", "planned"),
    ]
    add_recipe(rig.project, "unsolvable", run=["no-such-package"], needs_mac=True)
    steps = rig.build_on_the_mac("unsolvable", status=1)
    assert steps["unsolvable"]["reason"].startswith("its test environment cannot be solved")
