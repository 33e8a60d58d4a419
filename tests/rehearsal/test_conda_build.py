"""The real recipes under real conda-build, through to packages that are audited and installed."""

import json
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from macgpu.formats.conda_package import read_info
from macgpu.tools.environments import ensure_environment
from macgpu_doctor.core.cuda_toolkit import toolkit_root
from support.cli import REPOSITORY, macgpu
from support.clients import Client, installed
from support.direct_build import errors
from support.logs import explain
from support.plain_conda_build import CondaBuild
from support.standin_cudnn import cudnn_archive
from support.standin_mac import CONDA_BIN, StandInMac
from support.standins.dependencies import add_empty_runtime, let_linux_import_torch
from support.wheels import wheel

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("by-the-readme")]

# The recipe, the CUDA version, the selected Xcode, and the cuDNN that is packaged with the full toolkit.
# With no cuDNN, both runtime packages are the empty builds.
CASES = {
    "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2": ("pytorch", "10.0", "9.4.1", "7.4.2"),
    "tensorflow-gpu-mac-1.12.0-cuda100_py36_cudnn742_2": ("tensorflow", "10.0", "9.4.1", None),
    "tensorflow-gpu-mac-1.12.0-cuda101_py36_cudnn75_2": ("tensorflow", "10.1", "10.1", "7.5.0"),
}
SITE_PACKAGES = "lib/python3.6/site-packages"
on_pytorch = pytest.mark.parametrize("rehearsal", list(CASES)[:1], indirect=True)


@dataclass
class Rehearsal:
    mac: StandInMac
    recipe: str
    cuda: str
    has_full_toolkit: bool
    channel: Path
    package: Path


def conda_build(mac, croot, *arguments, cuda="10.0", env=None):
    variant = [] if cuda == "10.0" else ["-m", f"variants/cuda-{cuda}.yaml"]
    options = ["--croot", croot, "--no-test", *variant]
    return mac.run(f"{CONDA_BIN}/conda", "build", *arguments, *options, cwd=REPOSITORY, env=env)


@pytest.fixture(
    scope="module",
    params=[pytest.param(case, marks=[pytest.mark.optin] * ("tensorflow" in case)) for case in CASES],
)
def rehearsal(request, tmp_path_factory):
    recipe, cuda, xcode, cudnn = CASES[request.param]
    package = f"osx-64/{request.param}.conda"
    if recipe == "pytorch":
        built = request.getfixturevalue("by_the_readme")
        return Rehearsal(built.mac, recipe, cuda, True, built.channel, built.channel / package)
    folder = tmp_path_factory.mktemp(recipe)
    toolkits = ["10.0", "10.1.243"] if cudnn else ["10.0"]
    mac = StandInMac(folder / "mac", xcode=xcode, cuda=toolkits, whole_wheels=True)
    env, channel = {}, folder / "croot"
    if cudnn:
        env = {
            "MACGPU_CUDNN": cudnn_archive(folder / "cudnn.tgz", cudnn),
            "MACGPU_TOOLKIT": toolkit_root(cuda),
        }
    for names in (["cudatoolkit", "cudnn"], [recipe]):
        result = conda_build(mac, channel, *(f"recipes/{name}" for name in names), cuda=cuda, env=env)
        assert result.returncode == 0, result.stdout
    return Rehearsal(mac, recipe, cuda, bool(cudnn), channel, channel / package)


@pytest.fixture(scope="module")
def torchvision(rehearsal, tmp_path_factory):
    """Its package, from the official wheel, and the environment that environments/ has for PyTorch."""
    folder = tmp_path_factory.mktemp("torchvision")
    build = CondaBuild(folder)
    build("recipes/torchvision", "--no-test")
    specs = yaml.safe_load((REPOSITORY / "environments/pytorch-cuda-10.0.yml").read_text())["dependencies"]
    channels = [build.channel, rehearsal.channel, rehearsal.mac.dependencies]
    Client(folder / "home", "micromamba").create(folder / "env", channels, *specs)
    return next(build.channel.glob("osx-64/torchvision-cuda-mac-*.conda")), folder / "env"


def modules_without_a_cache(record):
    """conda would leave the caches of these behind, and with them a folder that still imports."""
    files = set(map(Path, record["files"]))
    modules = [path for path in files if path.suffix == ".py"]
    assert modules
    return [path for path in modules if path.parent / f"__pycache__/{path.stem}.cpython-36.pyc" not in files]


def test_the_package_passes_the_audit_with_every_architecture(rehearsal):
    report = json.loads(macgpu("audit", rehearsal.package, "--channel", rehearsal.channel, "--json").stdout)

    assert [finding for finding in report["findings"] if finding["severity"] != "info"] == []
    assert [binary["sm"] for binary in report["binaries"] if binary["sm"]] == [[30, 35, 50, 52, 61]]
    users = [b for b in report["binaries"] if any(name.startswith("@rpath/libcu") for name in b["needs"])]
    assert len(users) >= 2
    for binary in users:
        outside = [rpath for rpath in binary["rpaths"] if not rpath.startswith("@loader_path")]
        assert outside[:2] == [f"/Developer/NVIDIA/CUDA-{rehearsal.cuda}/lib", "/usr/local/cuda/lib"]
        last_inside = binary["rpaths"][-len(outside) - 1]
        folder = Path("/prefix", binary["path"]).parent
        assert Path(last_inside.replace("@loader_path", str(folder))).resolve() == Path("/prefix/lib")


def test_the_package_carries_its_license_and_its_test(rehearsal):
    info = read_info(rehearsal.package)

    assert any(name.startswith("licenses/") and name.endswith("LICENSE") for name in info.files)
    command = f"framework_checks.py {rehearsal.recipe} --version {info.version} --cuda {rehearsal.cuda}"
    assert command in info.files["test/run_test.sh"].decode()
    assert info.files["test/shared/framework_checks.py"] == (
        (REPOSITORY / "scripts/helpers/framework_checks.py").read_bytes()
    )
    assert not [name for name in info.files if "__pycache__" in name]


def test_conda_installs_it_with_the_pinned_dependencies_and_no_cpu_twin(rehearsal, tmp_path):
    name = read_info(rehearsal.package).name
    channels = [rehearsal.channel, rehearsal.mac.dependencies]
    client = Client(tmp_path / "home")
    client.create(tmp_path / "env", channels, name)

    records = installed(tmp_path / "env")
    assert records["cudatoolkit-mac"]["version"].count(".") == 1 + rehearsal.has_full_toolkit
    assert f"condarc.d/{name}.yml" in records[name]["files"]
    assert not [path for path in records[name]["files"] if path.endswith("/RECORD")]
    assert f"{rehearsal.recipe} {records[name]['version']} macgpu_*" in records[name]["constrains"]
    files = [path for record in records.values() for path in record["files"]]
    assert len(files) == len(set(files))
    assert len(records[name]["files"]) > 1000
    assert modules_without_a_cache(records[name]) == []
    if rehearsal.recipe == "pytorch":
        expected, script = {"mkl": "2019.5", "numpy": "1.19.5"}, "convert-caffe2-to-onnx"
    else:
        expected, script = {"gast": "0.2.2", "h5py": "2.10.0", "numpy": "1.16.6"}, "saved_model_cli"
        expected |= {"absl-py": "0.15.0", "markdown": "3.3.7", "protobuf": "3.18.0", "tensorboard": "1.12.0"}
    assert {package: records[package]["version"] for package in expected} == expected
    assert str(tmp_path / "env/bin/python") in (tmp_path / "env/bin" / script).read_text()

    if rehearsal.recipe == "pytorch":
        client.run("remove", "-y", "--force", "-p", tmp_path / "env", name)
        builtins = (tmp_path / "env/lib/libnvrtc-builtins.dylib").resolve(strict=True)
        assert builtins.parent == tmp_path / "env/lib"


@on_pytorch
def test_the_example_extension_is_built_for_every_gpu_and_tied_to_this_pytorch(rehearsal):
    let_linux_import_torch(rehearsal.mac.dependencies)

    result = conda_build(rehearsal.mac, rehearsal.channel, "examples/pytorch-extension")

    assert result.returncode == 0, result.stdout
    (package,) = rehearsal.channel.glob("osx-64/cuda-axpy-*.conda")
    assert {"pytorch-cuda-mac 1.0.1 cuda100_*", "cudatoolkit-mac 10.0.*"} <= set(read_info(package).depends)
    report = json.loads(macgpu("audit", package, "--channel", rehearsal.channel, "--json").stdout)
    assert [finding for finding in report["findings"] if finding["severity"] != "info"] == []
    (module,) = report["binaries"]
    assert module["sm"] == [30, 35, 50, 52, 61] and "@rpath/libcudart.10.0.dylib" in module["needs"]


@on_pytorch
def test_torchvision_passes_the_audit_and_installs_on_our_pytorch(rehearsal, torchvision):
    package, prefix = torchvision
    report = json.loads(macgpu("audit", package, "--channel", rehearsal.channel, "--json").stdout)
    records = installed(prefix)

    assert report["findings"] == []
    assert b"BSD 3-Clause" in read_info(package).files["licenses/LICENSE.txt"]
    assert "pytorch-cuda-mac 1.0.1 cuda100_*" in records["torchvision-cuda-mac"]["depends"]
    assert records["pillow"]["version"] == "6.2.1"
    functional = (prefix / SITE_PACKAGES / "torchvision/transforms/functional.py").read_text()
    assert "fillcolor} if PILLOW_VERSION[0] >= '5'" in functional
    assert modules_without_a_cache(records["torchvision-cuda-mac"]) == []
    assert (prefix / "condarc.d/torchvision-cuda-mac.yml").exists()


@pytest.mark.optin
@on_pytorch
def test_torchvisions_own_test_passes_on_the_official_linux_pytorch(rehearsal, torchvision, tmp_path):
    """The installed files and the package's test, among Linux's builds of what the two packages pin."""
    package, prefix = torchvision
    info = read_info(package)
    pins = {*info.depends, *read_info(rehearsal.package).depends}
    shared = sorted(pin for pin in pins if pin.split()[0] in ("numpy", "pillow", "python", "six"))
    python = ensure_environment("run-pins-torchvision", shared) / "bin/python"
    with zipfile.ZipFile(wheel("torch==1.0.1", platform="manylinux1_x86_64")) as torch:
        torch.extractall(tmp_path)
    (tmp_path / "torchvision").symlink_to(prefix / SITE_PACKAGES / "torchvision")
    (tmp_path / "run_test.py").write_bytes(info.files["test/run_test.py"])

    result = subprocess.run([python, "-Es", "run_test.py"], cwd=tmp_path, capture_output=True, text=True)

    assert (result.returncode, result.stderr) == (0, "")
    assert "ResNet-18 takes a gradient" in result.stdout


def test_off_a_mac_plain_conda_build_says_that_it_needs_one(mac, tmp_path):
    add_empty_runtime(mac.dependencies, "10.0", "7.4.2")
    mac.add_command("uname", "echo Linux")

    result = conda_build(mac, tmp_path / "croot", "recipes/pytorch")

    assert result.returncode == 1
    assert "error: PyTorch needs a Mac to build" in result.stdout
    assert not list(tmp_path.glob("croot/*/*.conda"))
    (finding,) = explain(result.stdout).findings
    (error,) = errors(result.stdout)
    assert finding.code == "recipe-check" and finding.message.endswith(error.removeprefix("error"))
    assert f"  fix: {finding.fix}\n" in result.stdout
