"""A recipe that changes gets a new build number, or every channel that has it would stop and ask for one."""

import importlib
import shutil

import pytest

from macgpu.project import Project
from support.cli import REPOSITORY
from support.projects import edit, small_project


@pytest.fixture
def numbers(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)
    return importlib.import_module("scripts.reference.build_numbers")


def unbumped(numbers, project):
    recorded = numbers.updated(project)
    return [name for name, now in numbers.current(project).items() if now != recorded[name]]


def test_no_recipe_has_changed_under_its_number(numbers):
    assert unbumped(numbers, Project(REPOSITORY)) == [], "Bump these, and run: scripts/run scripts.generate"


def test_a_change_is_seen_until_the_number_is_higher(numbers, tmp_path):
    project = small_project(tmp_path, "cudnn")
    (tmp_path / numbers.RECORD).parent.mkdir(parents=True)
    shutil.copy(REPOSITORY / numbers.RECORD, tmp_path / numbers.RECORD)
    edit(project.helpers / "relink.py", "import os", "import os  # A comment.")
    assert unbumped(numbers, project) == []
    edit(project.recipes / "cudnn/build.sh", "set -e", "true; set -e")
    assert unbumped(numbers, project) == ["cudnn"]
    edit(project.recipes / "cudnn/meta.yaml", "build_number = ", "build_number = 1")
    assert unbumped(numbers, project) == []
