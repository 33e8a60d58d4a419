import json

import pytest

from macgpu.linting.codes import CODES
from macgpu.linting.rules import own_findings
from macgpu.project import Project
from support.cli import REPOSITORY, macgpu
from support.projects import add_recipe, edit, small_project

CASES = [
    ("flow-list", "conda_build_config.yaml", "target_platform:\n  - osx-64", "target_platform: [osx-64]"),
    ("flow-list", "variants/cuda-8.0.yaml", "xcode_min:\n  - none", "xcode_min: [none]"),
    ("flow-list", "recipes/one/meta.yaml", 'commands:\n    - "true"', "commands: [ls]"),
    ("unreadable-stack", "variants/cuda-8.0.yaml", '  - "5.1"', '\t- "5.1"'),
    ("unreadable-stack", "variants/cuda-8.0.yaml", '"8.0"', '"8"'),
    ("no-recipe-for-version", "conda_build_config.yaml", '"1.12.0"', '"1.12"'),
    ("unknown-stack-key", "variants/cuda-8.0.yaml", "xcode_min", "xcode_minimum"),
    ("wrong-target", "conda_build_config.yaml", "osx-64", "linux-64"),
    ("unreadable-recipe", "recipes/one/meta.yaml", "{{ build_number }}", "{{ build_number }"),
    ("unused-recipe", "recipes/one/meta.yaml", "build:\n", "build:\n  skip: true  # [osx]\n"),
    ("clashing-recipes", "recipes/one/meta.yaml", 'cuda_version | replace(".", "")', "cuda_version[-2]"),
    ("build-number-not-in-string", "recipes/one/meta.yaml", "_{{ build_number }}", "_py36"),
    ("pin-off-stack", "recipes/one/meta.yaml", "- six", "- cudatoolkit-mac 10.0.*"),
    ("cpu-package-not-excluded", "recipes/one/meta.yaml", "name: one", "name: pytorch-cuda-mac"),
    ("helper-not-linked", "recipes/one/step.py", "import os", "from entry_point import run"),
    ("imports-macgpu", "recipes/one/step.py", "import os", "import macgpu.audit"),
    ("conda-compiler", "recipes/one/meta.yaml", "- six", "- {{ compiler('c') }}"),
    ("march-native", "recipes/one/build.sh", "true", "export CFLAGS=-march=native"),
    ("dyld-variable", "recipes/one/build.sh", "true", "export DYLD_LIBRARY_PATH=/usr/local/cuda/lib"),
    ("windows-text", "recipes/one/build.sh", "\n", "\r\n"),
]


@pytest.fixture
def project(tmp_path):
    project = small_project(tmp_path, "tensorflow", "tensorflow-1.1")
    folder = add_recipe(project, "one", run=["six"])
    (folder / "step.py").write_text("import os  # Never -march=native.\n")
    return project


@pytest.mark.parametrize(("code", "path", "old", "new"), CASES)
def test_each_rule(project, code, path, old, new):
    assert own_findings(project) == []
    edit(project.root / path, old, new)
    findings = own_findings(project)
    also = {"unused-recipe"} if code == "no-recipe-for-version" else set()
    assert {finding.code for finding in findings} == {code, *also}
    assert all(finding.fix for finding in findings)


def test_a_recipe_without_meta_yaml_is_not_passed_over(project):
    (project.recipes / "one/meta.yaml").rename(project.recipes / "one/meta.yml")
    assert [(f.code, f.subject) for f in own_findings(project)] == [("unreadable-recipe", "recipes/one")]


def test_every_rule_has_a_case():
    assert {case[0] for case in CASES} == {code for code in CODES.rows if not code.startswith("smithy-")}


def test_the_real_recipes_pass_our_rules():
    assert own_findings(Project(REPOSITORY)) == []


@pytest.mark.slow
def test_the_real_recipes_pass_conda_smithy_too():
    assert json.loads(macgpu("lint", "--json", cwd=REPOSITORY).stdout) == {"version": 1, "findings": []}


@pytest.mark.slow
def test_conda_smithys_complaints_and_crashes_are_findings(tmp_path):
    project = small_project(tmp_path)
    add_recipe(project, "one")
    edit(add_recipe(project, "crashes") / "meta.yaml", ' | replace(".", "")', '.replace(".", "").lower()')
    edit(project.recipes / "one/meta.yaml", "  summary: A recipe for a test\n", "")
    findings = json.loads(macgpu("lint", "--json", cwd=project.root, status=1).stdout)["findings"]
    assert ("smithy-failed", "recipes/crashes") in [(f["code"], f["subject"]) for f in findings]
    assert any(f["code"] == "smithy-lint" and "summary" in f["message"] for f in findings)
