"""Logs that the real conda-build writes here and now. The rehearsals explain the real recipes' logs."""

import subprocess

import pytest

from support.clients import Client
from support.logs import explain
from support.packages import index_folder
from support.tools import tool

pytestmark = pytest.mark.slow


def build(folder, script, host=()):
    recipe = folder / "recipe"
    recipe.mkdir()
    meta = "package: {name: sample, version: '1'}\nbuild: {noarch: generic, activate_in_script: false}\n"
    (recipe / "meta.yaml").write_text(meta + f"requirements: {{host: {list(host)}}}\n")
    (recipe / "build.sh").write_text(script)
    channel = index_folder(folder / "channel").as_uri()
    command = [tool("conda-build"), recipe, "--croot", folder / "work", "--no-test", "--no-anaconda-upload"]
    environment = {**Client(folder / "home").env, "CONDA_SUBDIR": "linux-64"}
    options = {"env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    result = subprocess.run([*command, "--override-channels", "-c", channel], **options)
    return result.returncode, explain(result.stdout)


def test_conda_builds_traceback_is_not_taken_for_the_error(tmp_path):
    status, explanation = build(tmp_path, "no-such-compiler a.c\n")
    assert (status, explanation.findings) == (1, [])
    assert explanation.first_error.text.endswith("no-such-compiler: command not found")


@pytest.mark.parametrize(
    ("requirement", "code"),
    [("mkl-include 2019.*", "recipe-unsolvable"), ("cudnn-mac", "package-not-in-channel")],
)
def test_a_requirement_that_no_channel_has(tmp_path, requirement, code):
    status, explanation = build(tmp_path, "true\n", host=[requirement])
    (finding,) = explanation.findings
    assert (status, finding.code) == (1, code)
    assert requirement.split()[0] in finding.message
