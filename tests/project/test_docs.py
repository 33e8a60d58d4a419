"""The manual against the code."""

import os
import re
import runpy
import shlex
import subprocess
import typing

import click
import pytest

from macgpu.building.choose import choose
from macgpu.building.request import Request
from macgpu.building.stacks import load_stacks
from macgpu.building.steps import State
from macgpu.cli import COMMANDS, cli
from macgpu.project import Project
from macgpu_doctor.tables import drivers
from support.cli import MACGPU, REPOSITORY
from support.hosting import doc_block, shell
from support.projects import REAL_RECIPES, offline, small_project
from support.tools import tool

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/**/*.md"))]
README = (REPOSITORY / "README.md").read_text()
PROJECT = Project(REPOSITORY)


def page(name):
    return (REPOSITORY / "docs" / name).read_text()


def rows(text, heading):
    table = text[text.index(heading) :].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip().replace("`", "") for cell in row.split("|")[1:-1]] for row in table]


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", path.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_commands_parse(path):
    text = path.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", text):
        for line in re.findall(r"(?m)^macgpu (.*)", block):
            name, *words = shlex.split(line, comments=True)
            context = click.Context(cli.get_command(None, name), click.Context(cli, **cli.context_settings))
            context.command.make_parser(context).parse_args(words)  # Raises on an unknown option.


def test_the_readme_links_every_page():
    assert [path.name for path in REPOSITORY.glob("docs/*.md") if f"(docs/{path.name})" not in README] == []


def test_the_generated_files_are_current(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)
    files = runpy.run_path(str(REPOSITORY / "scripts/generate.py"))["generated_files"]()
    stale = [path.name for path, text in files.items() if not path.exists() or path.read_text() != text]
    assert stale == [], "Run: scripts/run scripts.generate"
    assert set(REPOSITORY.glob("docs/reference/*")) <= set(files)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples(name):
    assert re.search(rf"Examples?:\n(.*\n)*?.*macgpu {name}", cli.get_command(None, name).help)


def test_every_variable_is_in_the_reference():
    patterns = ("src/**/*.py", "scripts/helpers/*.py", "recipes/*/*.py")
    files = [path for pattern in patterns for path in REPOSITORY.glob(pattern)]
    used = {name for path in files for name in re.findall(r"\bMACGPU_[A-Z0-9_]+", path.read_text())}
    between_our_own_parts = {"MACGPU_BUILD_COMMAND", "MACGPU_INSTALL_NAME_TOOL", "MACGPU_PIP_ENVIRONMENT"}
    assert used - between_our_own_parts == set(re.findall(r"`(MACGPU_[A-Z0-9_]+)`", page("commands.md")))


def test_the_readme_has_a_row_for_every_package(tmp_path):
    steps = choose(Request(PROJECT, tmp_path), (), "linux-64", print).steps
    table = rows(README, "| Package | Version |")
    for step in steps:
        (row,) = (r for r in table if r[0] == step.recipe.package and step.recipe.version in r[1].split(", "))
        assert step.stack.cuda in row[2] or step.recipe.is_noarch
        assert (row[3] == "High Sierra") == step.recipe.needs_mac
    assert {row[0] for row in table} == {step.recipe.package for step in steps}


def test_the_table_of_states():
    listed = [
        state
        for row in rows(page("internals/builder.md"), "| State in the JSON")
        for state in row[0].split(", ")
    ]
    assert sorted(listed) == sorted(typing.get_args(State))


def test_the_versions_for_a_new_mac_are_the_doctors_and_the_stacks():
    text, stack = page("prepare-a-mac.md"), load_stacks(PROJECT)[0]
    assert [row[2] for row in rows(text, "| Step | Install |")[:4]] == [
        f"10.13.6, build {drivers.LAST_BUILD.build}",
        drivers.LAST_BUILD.web_driver,
        f"{drivers.BEST_CUDA_DRIVER}, and {stack.cuda}",
        stack.values["xcode_max"],
    ]
    (release,) = re.findall(r"(?m)^release=(.*)", (REPOSITORY / "scripts/prepare-mac").read_text())
    assert f"Miniforge {release}," in text


def test_adding_a_stack_as_the_manual_says(tmp_path):
    small_project(tmp_path, *REAL_RECIPES)
    shown = shell(doc_block("adding-recipes.md", "sed"), tmp_path).stdout
    assert (
        "pytorch-cuda-mac-1.7.1-cuda101_py38" in shown and "torchvision-cuda-mac-0.8.2-cuda101_py38" in shown
    )


@pytest.mark.slow
def test_building_as_the_manual_says(tmp_path):
    small_project(tmp_path / "project", "cudatoolkit")
    shell(doc_block("build.md", "macgpu build --dry-run"), tmp_path / "project", **offline(tmp_path))
    assert len(list(tmp_path.glob("project/channel/osx-64/*.conda"))) == 2


@pytest.mark.slow
def test_actionlint_passes_the_example_workflow():
    command = [
        tool("actionlint"),
        "-shellcheck",
        tool("shellcheck"),
        REPOSITORY / "docs/examples/build-on-mac.yml",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_shell_completion():
    def complete(words):
        variables = {"_MACGPU_COMPLETE": "bash_complete", "COMP_WORDS": words}
        env = {**os.environ, **variables, "COMP_CWORD": str(words.count(" "))}
        return subprocess.run(MACGPU, env=env, cwd=REPOSITORY, capture_output=True, text=True).stdout.split()

    assert complete("macgpu pu") == ["plain,publish"]
    assert complete("macgpu build tensor") == [f"plain,tensorflow{end}" for end in ("", "-1.1", "-alias")]
