"""A recipe that is built against one of the frameworks."""

import json
from pathlib import Path

import pytest

from macgpu.formats.conda_package import read_info
from support.cli import REPOSITORY, macgpu
from support.machos import gpu_library
from support.packages import make_package
from support.plans import dry_run, pretend_published, run, states
from support.projects import edit, offline

META = """\
package:
  name: lab-ops
  version: "1.0"
build:
  activate_in_script: false
  script: ls "$PREFIX/conda-meta"
requirements:
  host:
    - {}
"""


@pytest.fixture
def extension(tmp_path):
    def write(spec):
        (tmp_path / "lab ops").mkdir(exist_ok=True)
        (tmp_path / "lab ops/meta.yaml").write_text(META.format(spec))
        return tmp_path / "lab ops"

    return write


def builds(folder, *options, status=0):
    found = dry_run(folder, "--on", "mac", *options, status=status)
    return {
        stem.removeprefix("lab-ops-1.0-"): step["stacks"] for stem, step in found.items() if "lab" in stem
    }


OLD, NEW = {"cuda100_py36_pytorch101_0": ["default"]}, {"cuda101_py37_pytorch171_0": ["pytorch-1.7"]}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("pytorch-cuda-mac", OLD | NEW),
        ("pytorch-cuda-mac {{ pytorch_version }}.*", OLD | NEW),
        ("pytorch >=1.5", NEW),
        ("pytorch-cuda-mac * cuda100_*", OLD),
        (
            "tensorflow-gpu-mac >=1.12",
            {"cuda100_py36_tensorflow1120_0": ["default"], "cuda101_py36_tensorflow1120_0": ["cuda-10.1"]},
        ),
    ],
)
def test_it_is_planned_only_for_the_stacks_that_have_its_framework(project, extension, spec, expected):
    assert builds(extension(spec)) == expected


def test_the_example_is_planned_for_both_pytorchs(project):
    found = dry_run(REPOSITORY / "examples/pytorch-extension", "--on", "mac")
    ours = {stem.rpartition("-")[2] for stem, step in found.items() if step["recipe"] == "pytorch-extension"}
    assert ours == {*OLD, *NEW}


def test_another_stacks_framework_in_the_channel_does_not_do(project, extension):
    pretend_published(project, "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2")
    found = states(extension("pytorch-cuda-mac"), status=1)
    assert [found[f"lab-ops-1.0-{build}"] for build in OLD | NEW] == ["planned", "waiting"]


def test_a_release_that_no_stack_has_may_be_an_imported_wheel(project, extension, tmp_path):
    folder = extension("pytorch-cuda-mac 1.4.*")
    assert "none of them has the framework" in run("build", folder, status=1).stderr
    files = {"lib/libgpu.dylib": gpu_library()}
    run("publish", make_package(tmp_path, "pytorch-cuda-mac", "1.4.0", "cuda101_py37_h123_0", files=files))
    assert builds(folder) == {"cuda101_py37_pytorch140_0": ["pytorch-1.7"]}


def test_a_build_string_of_its_own_must_tell_the_stacks_apart(project, extension):
    folder = extension("pytorch-cuda-mac")
    edit(folder / "meta.yaml", "build:\n", "build:\n  string: mine_0\n")
    assert "both make lab-ops-1.0-mine_0" in run("build", folder, status=1).stderr
    assert builds(folder, "--stack", "default") == {"mine_0": ["default"]}


@pytest.mark.slow
def test_conda_build_is_held_to_the_stacks_framework_and_not_the_newest(project, extension, tmp_path):
    for version, build in (("1.0.1", "cuda100_py36_cudnn742_2"), ("1.7.1", "cuda101_py37_cudnn765_2")):
        exports = json.dumps({"weak": [f"pytorch-cuda-mac {version} {build[:8]}*"]}).encode()
        contents = {"files": {"lib/libgpu.dylib": gpu_library()}, "info": {"run_exports.json": exports}}
        run("publish", make_package(tmp_path, "pytorch-cuda-mac", version, build, **contents))
    arguments = ["build", extension("pytorch-cuda-mac"), "--stack", "default", "--json"]
    (step,) = json.loads(macgpu(*arguments, cwd=project.root, env=offline(tmp_path)).stdout)["steps"]
    assert step["package"] == "lab-ops-1.0-cuda100_py36_pytorch101_0"
    assert read_info(Path(step["file"])).depends == ["pytorch-cuda-mac 1.0.1 cuda100_*"]
