"""Official wheels and conda-forge's packages."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from macgpu.audit import audit_paths
from macgpu.formats.wheel import installed_path
from support.audits import only, verdicts
from support.cli import REPOSITORY, macgpu
from support.clients import Client
from support.llvm_readings import assert_symbols_read_as_in_llvm_nm, otool
from support.packages import make_package
from support.wheels import wheel

pytestmark = pytest.mark.slow

# From 2016 to 2024: thin, Intel and universal2 files, programs, and libraries vendored by delocate.
SOUND_WHEELS = [
    ("numpy==1.11.3", "3.6"),
    ("Shapely==1.6.4.post2", "3.6"),
    ("cffi==1.11.5", "3.6"),
    ("pyzmq==17.1.2", "3.6"),
    ("Pillow==5.4.1", "3.6"),
    ("h5py==2.10.0", "3.6"),
    ("pyobjc-core==5.3", "3.6"),
    ("psycopg2-binary==2.8.6", "3.6"),
    ("scikit-learn==0.24.2", "3.6"),
    ("cryptography==3.4.8", "3.6"),
    ("ninja==1.11.1.1", "3.12"),
    ("zstandard==0.23.0", "3.13"),
    ("torch==1.0.1", "3.6"),
    pytest.param("tensorflow==1.12.0", "3.6", marks=pytest.mark.optin),
]
# For Python 3.6: what users install beside a framework.
MORE_SOUND_WHEELS = """scipy==1.5.4 matplotlib==3.3.4 lxml==4.6.3 protobuf==3.6.1 grpcio==1.16.1 PyYAML==5.4.1
Cython==0.29.21 kiwisolver==1.3.1 tornado==6.1 regex==2020.11.13 MarkupSafe==1.1.1 scikit-image==0.17.2
opencv-python==3.4.5.20 llvmlite==0.36.0 pyarrow==0.17.1 tokenizers==0.9.4 onnx==1.4.1 PyNaCl==1.4.0
sentencepiece==0.1.91 spacy==2.3.5 numexpr==2.7.3 tables==3.6.1"""


def complaints(report):
    return [finding for finding in report.findings if finding.severity != "info"]


@pytest.mark.parametrize(("requirement", "python"), SOUND_WHEELS)
def test_a_sound_wheel_is_quiet_and_reads_as_in_llvm_otool(tmp_path, requirement, python):
    path = wheel(requirement, python=python)
    report = audit_paths([path])
    assert (complaints(report), report.gpus) == ([], "")
    listed = {binary["path"]: binary for binary in report.binaries}
    with zipfile.ZipFile(path) as archive:
        assert set(listed) >= {name for name in archive.namelist() if name.endswith((".so", ".dylib"))}
        assert listed
        for name, binary in listed.items():
            (tmp_path / "binary").write_bytes(archive.read(name))
            assert otool(tmp_path / "binary").items() <= binary.items(), name


@pytest.mark.optin
@pytest.mark.parametrize("requirement", MORE_SOUND_WHEELS.split())
def test_the_usual_companions_are_quiet(requirement):
    report = audit_paths([wheel(requirement)])
    assert (complaints(report), bool(report.binaries)) == ([], True)


@pytest.mark.parametrize(
    ("requirement", "python"),
    [
        ("Shapely==1.6.4.post2", "3.6"),
        ("pyzmq==17.1.2", "3.6"),
        ("ninja==1.11.1.1", "3.12"),
    ],
)
def test_imports_and_exports_read_as_in_llvm_nm(tmp_path, requirement, python):
    with zipfile.ZipFile(wheel(requirement, python=python)) as archive:
        archive.extractall(tmp_path)
    binaries = audit_paths([tmp_path]).binaries
    counts = [assert_symbols_read_as_in_llvm_nm(tmp_path / binary["path"]) for binary in binaries]
    imports, exports = map(sum, zip(*counts, strict=True))
    assert (imports > 100, exports > 0) == (True, True)


def test_a_wheel_that_is_tagged_for_10_9_and_needs_10_15():
    finding = only(audit_paths([wheel("sentencepiece==0.1.99", python="3.8")]), "error missing-symbol")
    assert finding.subject == "/usr/lib/libSystem.B.dylib"
    assert "lacks 1 symbol:\n  ____chkstk_darwin (macOS 10.15)\n" in finding.message


def test_that_wheel_is_not_published(tmp_path):
    with zipfile.ZipFile(wheel("sentencepiece==0.1.99", python="3.8")) as archive:
        files = {installed_path(member): archive.read(member) for member in archive.namelist()}
    package = make_package(tmp_path, "sentencepiece", "0.1.99", files=files)
    result = macgpu("publish", package, "--channel", tmp_path / "channel", status=1)
    assert "____chkstk_darwin" in result.stdout + result.stderr
    assert not list(tmp_path.glob("channel/**/*.conda"))


@pytest.fixture(scope="module")
def torch_1_7(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch")
    with zipfile.ZipFile(wheel("torch==1.7.1", python="3.7")) as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize(("torchvision", "fits"), [("0.8.2", True), ("0.7.0", False), ("0.9.1", False)])
def test_torchvision_is_quiet_beside_its_own_torch_alone(tmp_path, torch_1_7, torchvision, fits):
    shutil.copytree(torch_1_7, tmp_path, copy_function=os.link, dirs_exist_ok=True)
    with zipfile.ZipFile(wheel(f"torchvision=={torchvision}", python="3.7")) as archive:
        archive.extractall(tmp_path)
    findings = complaints(audit_paths([tmp_path]))
    assert {finding[:2] for finding in findings} == (set() if fits else {("missing-symbol", "error")})
    assert all("torchvision/_C.so" in finding.message for finding in findings)


def test_the_official_gpu_wheel_fails_as_it_comes():
    report = json.loads(macgpu("audit", wheel("tensorflow-gpu==1.1.0"), "--json", status=1).stdout)
    assert len(report["binaries"]) == 19
    errors = [(each["code"], each["subject"]) for each in report["findings"] if each["severity"] == "error"]
    names = ["cublas.8.0", "cudart.8.0", "cudnn.5", "cufft.8.0", "curand.8.0"]
    assert sorted(errors) == [("unresolved-dylib", f"@rpath/lib{name}.dylib") for name in names]
    with_code = [(binary["sm"], binary["ptx"]) for binary in report["binaries"] if binary["sm"]]
    assert with_code == [([30, 35, 52], [30, 35, 52])] * 6
    assert report["gpus"].startswith("runs on GT 650M ... GTX 1080 Ti; slow first start on")


@pytest.mark.parametrize(
    ("requirement", "name"),
    [("torch==1.0.1", "pytorch-cuda-mac"), ("tensorflow==1.12.0", "tensorflow-gpu-mac")],
)
def test_a_cpu_only_wheel_fails_as_our_gpu_package(tmp_path, requirement, name):
    with zipfile.ZipFile(wheel(requirement)) as archive:
        libraries = (member for member in archive.namelist() if member.endswith((".so", ".dylib")))
        files = {installed_path(member): archive.read(member) for member in libraries}
    only(audit_paths([make_package(tmp_path, name, files=files)]), "error no-device-code")


def test_a_released_wheel_that_needs_homebrew():
    finding = only(audit_paths([wheel("lightgbm==2.2.3")]), "error builder-path")
    assert finding.subject == "/usr/local/opt/libomp/lib/libomp.dylib"


def test_a_released_wheel_for_apple_silicon():
    report = audit_paths([wheel("PyYAML==6.0.2", "macosx_11_0_arm64", "3.12")])
    assert verdicts(report) == ["error wrong-architecture"]


def test_a_conda_forge_environment_and_its_packages_are_quiet(tmp_path):
    client, environment = Client(tmp_path / "home", "micromamba"), tmp_path / "environment"
    del client.env["CONDA_CHANNEL_ALIAS"], client.env["MAMBA_CHANNEL_ALIAS"]  # The real conda-forge.
    specs = ["python=3.11", "pyyaml", "cffi"]
    client.run("create", "-y", "-q", "-p", environment, "--override-channels", "-c", "conda-forge", *specs)
    report = audit_paths([environment])
    assert (report.findings, len(report.binaries) > 80) == ([], True)

    packages = [*client.home.rglob("*-*.conda"), *client.home.rglob("*.tar.bz2")]
    assert len(packages) > 10
    assert audit_paths(packages).findings == []

    for library in environment.glob("lib/libyaml*.dylib"):
        library.unlink()
    assert "_yaml" in only(audit_paths([environment]), "error unresolved-dylib").message


def test_the_manuals_example(tmp_path):
    manual = (REPOSITORY / "docs" / "audit.md").read_text()
    example = wheel("sentencepiece==0.1.99", python="3.8")
    (tmp_path / example.name).symlink_to(example)
    (command,) = re.findall(r"^\$ macgpu (.*)", manual, re.MULTILINE)
    printed = macgpu(*command.split(), cwd=tmp_path, status=1).stdout
    shown = manual.partition(f"$ macgpu {command}\n")[2].partition("```")[0]
    for passage in shown.split("[...]\n"):
        assert passage in printed


def test_macgpus_own_dependencies_load_on_high_sierra(tmp_path):
    """Python 3.12 is what scripts/prepare-mac installs. pip judges markers by the Python that runs it."""
    required = map(Requirement, importlib.metadata.requires("macgpu"))
    on_the_mac = {"python_version": "3.12", "sys_platform": "darwin", "extra": ""}
    wanted = [
        f"{each.name}{each.specifier}"
        for each in required
        if not each.marker or each.marker.evaluate(on_the_mac)
    ]
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--dest", tmp_path]
    subprocess.run(
        [*pip, "--platform", "macosx_10_13_x86_64", "--python-version", "3.12", *wanted], check=True
    )
    report = audit_paths(tmp_path.glob("*.whl"))
    assert complaints(report) == []
    assert {"aiohttp", "py_rattler"} <= {
        Path(binary["source"]).name.split("-")[0] for binary in report.binaries
    }
