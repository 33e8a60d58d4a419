"""docs/cudnn.md and docs/one-mac.md agree with the stacks and the recipes, and their commands work."""

import re
import shlex

import pytest

from macgpu.building.stacks import load_stacks
from macgpu.project import Project
from support.cli import REPOSITORY
from support.hosting import doc_block, shell
from support.plans import PREPARED, plan, states
from support.projects import REAL_RECIPES, small_project
from support.recipe_helpers import HELPERS, python36
from support.standin_cudnn import cudnn_archive
from support.standin_toolkit import payload, toolkit_folder, toolkit_image

MANUAL = (REPOSITORY / "docs/cudnn.md").read_text()


def test_the_table_names_the_files_that_each_stack_downloads():
    stacks = [(stack.name, stack.cuda, stack.cudnn) for stack in load_stacks(Project(REPOSITORY))]
    program = (
        "from cudnn_releases import newest_release; from toolkit_releases import RELEASES\n"
        f"for name, cuda, cudnn in {stacks}:\n"
        "    version, url, _ = RELEASES[cuda]\n"
        "    print(name, version, url.split('/')[-1], cudnn, newest_release(cuda, cudnn).file_name)"
    )
    folders = f"{HELPERS}:{REPOSITORY}/recipes/cudnn:{REPOSITORY}/recipes/cudatoolkit"
    rows = re.findall(r"(?m)^\| `(.+)` \| ([\d.]+) \| `(.+)` \| ([\d.]+) \| `(.+)` \|$", MANUAL)
    assert (
        list(map(" ".join, rows)) == python36("-c", program, env={"PYTHONPATH": folders}).stdout.splitlines()
    )


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    cudnn_archive(tmp_path / "Downloads/cudnn-10.0-osx-x64-v7.4.2.24.tgz")
    toolkit_image(tmp_path / "Downloads/cuda_10.0.130_mac.dmg", payload(toolkit_folder(tmp_path / "toolkit")))
    project = small_project(tmp_path / "project", *REAL_RECIPES)
    monkeypatch.chdir(project.root)
    return project


def test_its_commands_plan_the_full_builds(project):
    toolkit, cudnn = {"cudatoolkit-mac-10.0.130-cuda100_2"}, {"cudnn-mac-7.4.2-cuda100_2"}
    lines = re.findall(r"(?m)^macgpu build (.+)", MANUAL)
    for line, expected in zip(lines, [toolkit, cudnn, toolkit | cudnn], strict=True):
        planned = {stem for stem, state in states(*shlex.split(line)).items() if state == "planned"}
        assert planned & (toolkit | cudnn) == expected


def test_compiling_for_one_gpu(project):
    narrow, build = doc_block("one-mac.md", "sed").splitlines()
    shell(narrow, project.root)
    assert set(states(*shlex.split(build)[1:], "--on", "mac").values()) == {"planned", "planned-on-mac"}
    pytorch = plan(project, PREPARED)["pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2"].step
    assert pytorch.recipe.value("extra", "macgpu-cuda-architectures") == "3.0"
