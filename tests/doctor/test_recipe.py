"""recipes/doctor under plain conda-build, and its package under real conda."""

import subprocess
import sys
import zipfile

import pytest

from macgpu.formats.conda_package import read_info
from macgpu_doctor.pyz import pyz_bytes
from support.cli import REPOSITORY
from support.clients import Client
from support.packages import index_folder, make_package, stub_channel
from support.tools import tool

pytestmark = pytest.mark.slow


def conda_build(project, scratch):
    """Its tests are left out, because they would need an osx-64 Python."""
    empty = stub_channel(scratch / "empty", {})
    command = [
        tool("conda-build"),
        "recipes/doctor",
        "--no-test",
        "--no-anaconda-upload",
        "--override-channels",
    ]
    command += ["-c", empty.as_uri(), "--croot", scratch / "croot", "--output-folder", scratch / "out"]
    result = subprocess.run(
        command, cwd=project, env=Client(scratch / "home").env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    (package,) = (scratch / "out/noarch").glob("macgpu-doctor-*")
    return package


def modules(package):
    return {path.removeprefix("site-packages/") for path in read_info(package).paths}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    pyz = tmp_path_factory.mktemp("pyz") / "doctor.pyz"
    pyz.write_bytes(pyz_bytes())
    return set(zipfile.ZipFile(pyz).namelist()) - {"__main__.py"}


def test_it_builds_installs_and_runs(tmp_path, expected):
    package = conda_build(REPOSITORY, tmp_path)
    info = read_info(package)
    assert (info.index["noarch"], [spec.split()[0] for spec in info.depends]) == ("python", ["python"])
    assert modules(package) == expected

    for version, kind in (("2.7", "conda-4.9"), ("3.6", "micromamba")):
        prefix, pythons = tmp_path / version, tmp_path / f"python-{version}"
        make_package(pythons / "osx-64", "python", f"{version}.15", files={"bin/python": b""})
        index_folder(pythons)
        Client(tmp_path / kind, kind).create(prefix, [tmp_path / "out", pythons], "macgpu-doctor")
        python = [tool(f"python-{version}", "python"), "-S"]
        environ = {"PYTHONPATH": str(prefix / f"lib/python{version}/site-packages")}
        subprocess.run([*python, "-c", info.files["test/run_test.py"]], env=environ, check=True)
        facts = REPOSITORY / "tests/doctor/facts-v1.json"
        text = subprocess.check_output([*python, prefix / "bin/macgpu-doctor", "--facts", facts], env=environ)
        assert b"pytorch-cuda-mac=1.0.1" in text


@pytest.mark.optin
def test_it_builds_from_the_wheel_that_an_sdist_makes(tmp_path, expected):
    hatchling = [sys.executable, "-m", "hatchling", "build", "-d", tmp_path, "-t"]
    subprocess.run([*hatchling, "sdist"], cwd=REPOSITORY, check=True)
    (sdist,) = tmp_path.glob("*.tar.gz")
    subprocess.run(["tar", "-xzf", sdist], cwd=tmp_path, check=True)
    subprocess.run([*hatchling, "wheel"], cwd=tmp_path / sdist.name.removesuffix(".tar.gz"), check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert expected <= set(archive.namelist())
        archive.extractall(tmp_path / "site")
    assert modules(conda_build(tmp_path / "site/macgpu/_project", tmp_path)) == expected
