"""docs/cudnn.md agrees with the stacks and the helper, and its commands work."""

import re
import shlex

import pytest

from macgpu.building.stacks import load_stacks
from macgpu.project import Project
from support.channels import offered, run
from support.cli import REPOSITORY
from support.recipe_helpers import HELPERS, python36
from support.standin_cudnn import cudnn_archive

MANUAL = (REPOSITORY / "docs/cudnn.md").read_text()


def test_the_table_names_the_archive_that_each_stack_downloads():
    stacks = [(stack.cuda, stack.cudnn) for stack in load_stacks(Project(REPOSITORY))]
    program = f"from cudnn_releases import *\nfor stack in {stacks}: print(newest_release(*stack).file_name)"
    archives = python36(
        "-c", program, env={"PYTHONPATH": f"{HELPERS}:{REPOSITORY}/recipes/cudnn"}
    ).stdout.split()
    rows = re.findall(r"(?m)^\| ([\d.]+) \| ([\d.]+) \| `(.+)` \|$", MANUAL)
    assert rows == [(*stack, archive) for stack, archive in zip(stacks, archives, strict=True)]


@pytest.mark.slow
@pytest.mark.optin
def test_its_commands(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MACGPU_WORK", str(tmp_path / "work"))
    cudnn_archive(tmp_path / "home/Downloads/cudnn-10.0-osx-x64-v7.4.2.24.tgz")
    own_copy, download = map(shlex.split, re.findall(r"(?m)^macgpu (.+)", MANUAL))
    run(*own_copy, channel=tmp_path / "channel")
    assert "cudnn-mac-7.4.2-cuda100_2.conda" in offered(tmp_path / "channel")
    plan = run(*download, "--dry-run", channel=tmp_path / "other").stdout
    assert re.search(r"cudnn-mac-7.4.2-cuda100_2 +to build", plan)
