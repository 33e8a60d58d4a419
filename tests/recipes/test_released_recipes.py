"""Recipes that were copied from the first release, and link its helpers one by one, still build."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from macgpu.audit import audit_paths
from macgpu.formats.conda_package import read_info
from macgpu.tools import toolchain
from support.cli import macgpu
from support.machos import fatbin, make_macho
from support.plain_conda_build import CondaBuild
from support.projects import edit, offline, small_project
from support.wheels import MACOS_WHEELS, make_wheel

pytestmark = pytest.mark.slow

WHEEL_HELPERS = ("recipe_error", "wheel_fetch", "wheel_install")
LINKS = {
    "torchvision": WHEEL_HELPERS,
    "tensorflow-1.1": (*WHEEL_HELPERS, "cuda_toolkit", "framework_checks", "load_commands", "relink"),
}


def copy_recipe(project, name):
    folder = shutil.copytree(Path(__file__).with_name("released") / name, project.recipes / f"my-{name}")
    for helper in LINKS[name]:
        (folder / f"{helper}.py").symlink_to(f"../../scripts/helpers/{helper}.py")
    return folder


def test_a_copy_of_torchvision_builds_under_plain_conda_build(tmp_path):
    project = small_project(tmp_path / "project")
    build = CondaBuild(tmp_path)
    build(copy_recipe(project, "torchvision"), "--no-test")
    info = read_info(build.package("torchvision-cuda-mac-0.2.2-cuda100_py36_0.conda"))
    assert "lib/python3.6/site-packages/torchvision/transforms/functional.py" in info.paths


@pytest.mark.parametrize("builder", [pytest.param("conda-build", marks=pytest.mark.optin), "macgpu"])
def test_a_copy_of_tensorflow_builds_a_wheel_of_ones_own(tmp_path, builder):
    project = small_project(tmp_path / "project", "cudatoolkit", "cudnn")
    folder = copy_recipe(project, "tensorflow-1.1")
    library = make_macho(
        tmp_path / "main.so", needs=["@rpath/libcudart.8.0.dylib"], device_code=fatbin([30, 35, 52])
    )
    files = {"tensorflow/python/_pywrap_tensorflow_internal.so": library}
    wheel = make_wheel(tmp_path / "wheels", "tensorflow-gpu", "1.1.0", files)
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    edit(folder / "meta.yaml", MACOS_WHEELS["tensorflow-gpu==1.1.0"], digest)
    (folder / "LICENSE.txt").write_text("Apache-2.0\n")
    name = "tensorflow-gpu-mac-1.1.0-cuda80_py36_0.conda"
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheel.parent)}

    if builder == "macgpu":
        macgpu("build", folder, "--cuda", "8.0", cwd=project.root, env={**offline(tmp_path), **pip})
        package = project.root / "channel/osx-64" / name
    else:
        (tmp_path / "pip.json").write_text(json.dumps(pip))
        tool = toolchain.cctools() / "install_name_tool"
        variables = {"MACGPU_PIP_ENVIRONMENT": tmp_path / "pip.json", "MACGPU_INSTALL_NAME_TOOL": tool}
        build = CondaBuild(tmp_path)
        build(folder, "-m", "variants/cuda-8.0.yaml", "--no-test", **variables)
        package = build.package(name)
    (binary,) = audit_paths([package]).binaries
    assert "/Developer/NVIDIA/CUDA-8.0/lib" in binary["rpaths"]
