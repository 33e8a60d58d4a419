from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from macgpu.cli import cli
from macgpu.errors import MacgpuError
from macgpu.tools import toolchain
from macgpu.tools.environments import ensure_environment
from support.packages import stub_channel
from support.projects import add_recipe, small_project


def installation(folder, version):
    (folder / "conda-meta").mkdir(parents=True)
    (folder / "conda-meta" / f"conda-build-{version}-py_0.json").touch()
    (folder / "bin").mkdir()
    for name in ("conda", "conda-build"):
        (folder / "bin" / name).touch(0o755)
    return folder / "bin"


def test_conda_build_on_path_is_used_unless_it_is_too_old(tmp_path, monkeypatch):
    old, new = installation(tmp_path / "anaconda3", "3.18.9"), installation(tmp_path / "forge", "25.1.2")
    monkeypatch.setenv("PATH", f"{old}:{new}")
    notices = []
    assert toolchain.conda_build(notices.append) == new / "conda-build"
    assert toolchain.conda() == new / "conda"
    assert notices == [f"Not using {old}/conda-build: its conda-build is older than 24."]


def test_a_toolchain_that_cannot_be_installed_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setenv("MACGPU_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("MACGPU_CONDA_FORGE", stub_channel(tmp_path / "empty", {}).as_uri())
    with pytest.raises(MacgpuError, match="Could not install no-such-tool") as caught:
        ensure_environment("tool", ["no-such-tool"])
    assert "MACGPU_CONDA_FORGE" in caught.value.fix


def test_a_newer_mac_gives_recipes_the_install_name_tool_of_conda_build(tmp_path, monkeypatch):
    tools = installation(tmp_path / "forge", "25.1.2")
    (tools / "install_name_tool").touch(0o755)
    (tools / "conda-build").write_text('#!/bin/sh\necho "$MACGPU_INSTALL_NAME_TOOL"\n')
    project = small_project(tmp_path / "project")
    add_recipe(project, "one")
    monkeypatch.setattr("macgpu.building.conda_build.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.chdir(project.root)
    env = {"PATH": str(tools), "MACGPU_WORK": str(tmp_path / "work")}
    CliRunner(env=env).invoke(cli, ["build", "--cuda", "10.0"], catch_exceptions=False)
    assert (tmp_path / "work/one-1.0-cuda100_0.log").read_text() == f"{tools}/install_name_tool\n"
