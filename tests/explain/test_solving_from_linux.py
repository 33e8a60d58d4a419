"""Each real tool fails to solve for a Mac from Linux, and succeeds once explain's advice is followed."""

import re
import subprocess

import pytest

from macgpu.tools.environments import ensure_environment
from support.clients import PROGRAMS, Client
from support.logs import explain
from support.no_network import cut_off
from support.packages import index_folder, make_package
from support.tools import tool

pytestmark = pytest.mark.slow


class Project:
    """A folder in which a tool is asked for one package that needs High Sierra. There is no network."""

    def __init__(self, folder):
        depends = ["__osx >=10.13,<10.14", "__unix"]
        make_package(folder / "channel/osx-64", "cudatoolkit-mac", "10.1.243", "cuda101_2", depends=depends)
        self.folder, self.url = folder, index_folder(folder / "channel").as_uri()
        self.env = Client(folder / "home", "micromamba").env
        del self.env["CONDA_OVERRIDE_OSX"], self.env["PIXI_OVERRIDE_PLATFORM"]

    def run(self, command):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run([*cut_off(), *command], env=self.env, cwd=self.folder, text=True, **options)

    def advice(self, command, pattern):
        (finding,) = explain(self.run(command).stdout).findings
        assert finding.code == "not-high-sierra"
        return re.search(pattern, finding.fix).groups()

    def assert_solves(self, command):
        result = self.run(command)
        assert result.returncode == 0, result.stdout


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize(
    "kind", ["micromamba", *(pytest.param(kind, marks=pytest.mark.optin) for kind in ("conda", "conda-4.9"))]
)
def test_conda_and_micromamba(project, kind):
    options = ["-y", "--dry-run", "-n", "gpu", "--override-channels", "-c", project.url]
    command = [tool(*PROGRAMS[kind]), "create", *options, "cudatoolkit-mac"]
    name, value = project.advice(command, r"(CONDA_\w+)=([\d.]*\d)")
    project.env[name] = value
    project.assert_solves(command)


def test_pixi(project):
    manifest = project.folder / "pixi.toml"
    wanted = f'[workspace]\nchannels = ["{project.url}"]\nplatforms = ["osx-64"]\n'
    manifest.write_text(wanted + '[dependencies]\ncudatoolkit-mac = "*"\n')
    line, table = project.advice([tool("pixi"), "lock"], r"`(.+)` under (\[.+?\])")
    manifest.write_text(f"{manifest.read_text()}{table}\n{line}\n")
    project.assert_solves([tool("pixi"), "lock"])


@pytest.mark.optin
def test_conda_lock(project):
    wanted = f"channels: [{project.url}, nodefaults]\ndependencies: [cudatoolkit-mac]\n"
    (project.folder / "environment.yml").write_text(wanted)
    conda_lock = ensure_environment("conda-lock", ["conda-lock=4.0.2"]) / "bin/conda-lock"
    command = [conda_lock, "lock", "-f", "environment.yml", "-p", "osx-64", "--conda"]
    name, content = project.advice([*command, tool("micromamba")], r"(\S+\.yml).*?\n +(.+)")
    (project.folder / name).write_text(content)
    project.assert_solves([*command, tool("conda-build", "conda")])
    assert "10.1.243" in (project.folder / "conda-lock.yml").read_text()
