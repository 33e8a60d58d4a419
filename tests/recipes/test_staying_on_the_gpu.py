"""Real pip and real clients cannot swap a CPU build in, but can remove a framework or change its release.

The packages have the recipes' constraints, and the files that the recipes' helpers install.
"""

import runpy
import subprocess
import sys

import pytest

from macgpu.building.recipes import render
from macgpu.building.stacks import load_stacks
from macgpu.project import Project
from macgpu_doctor.core.frameworks import ALIAS_BUILD, BY_PACKAGE, FRAMEWORKS
from support.cli import REPOSITORY
from support.clients import Client, installed
from support.packages import index_folder, make_package
from support.recipe_helpers import HELPERS, helper
from support.tools import tool
from support.wheels import make_wheel

RECIPES = {
    "default": ["pytorch", "torchvision", "tensorflow"],
    "pytorch-1.7": ["pytorch-1.7", "torchvision-0.8"],
}
# Each add-on, and what it depends on.
ADD_ONS = {
    "ignite": "pytorch >=2",
    "lightning": "pytorch-cpu",
    "timm": "torchvision >=0.20",
    "keras-next": "tensorflow >=2",
    "estimator": "tensorflow-base",
    "xarray": "numpy >=2",  # Only by removing the frameworks could a client install this.
}


def test_the_pins_cover_every_package_that_would_replace_a_framework(monkeypatch):
    monkeypatch.syspath_prepend(HELPERS)

    assert runpy.run_path(HELPERS / "gpu_pins.py")["PINS"] == {
        each.package: [f"{each.name} * {ALIAS_BUILD}*", *(f"{name} <0a0" for name in each.conflicts)]
        for each in FRAMEWORKS
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "python", ["3.6", pytest.param("{}.{}".format(*sys.version_info), marks=pytest.mark.optin)]
)
def test_pip_stops_at_an_add_on_that_wants_another_release_and_installs_one_that_fits(tmp_path, python):
    prefix, wheels = tmp_path / "env", tmp_path / "wheels"
    program = tool("python-3.6", "python") if python == "3.6" else sys.executable
    subprocess.run([program, "-m", "venv", "--without-pip", "--system-site-packages", prefix], check=True)
    gpu = make_wheel(tmp_path, "tensorflow", "1.12.0", {"tensorflow/__init__.py": "GPU"})
    names = ["tensorflow", "tensorflow-gpu", "tensorflow-cpu"]
    helper("wheel_install", gpu, "--prefix", prefix, "--python", python, *(f"--name={n}" for n in names))
    for name in names:
        make_wheel(wheels, name, "2.6.2", {"tensorflow/__init__.py": "CPU"}, tag="py3-none-any")
    add_ons = {"fits": ["tensorflow>=1.4", *names], "newer": ["tensorflow>=2"], "js": ["tensorflow-cpu>=2"]}
    for name, requires in add_ons.items():
        make_wheel(wheels, name, "1.0", {f"{name}.py": ""}, tag="py3-none-any", requires=requires)
    own_pip = [prefix / "bin/python", "-m", "pip"]
    pip = own_pip if python == "3.6" else [program, "-m", "pip", "--python", prefix / "bin/python"]

    def install(name):
        command = [*pip, "--isolated", "install", "--no-index", "--find-links", wheels, name]
        return subprocess.run(command, capture_output=True, text=True)

    for refused in map(install, ("newer", "js")):
        assert refused.returncode == 1 and "installed by conda" in refused.stderr, refused.stderr
    assert install("fits").returncode == 0
    site = prefix / f"lib/python{python}/site-packages"
    assert (site / "tensorflow/__init__.py").read_text() == "GPU"
    assert [path.name for path in site.glob("*.py")] == ["fits.py"]


@pytest.fixture(scope="module")
def channels(tmp_path_factory):
    folder, stacks = tmp_path_factory.mktemp("channels"), load_stacks(Project(REPOSITORY))
    for stack in (stack for stack in stacks if stack.name in RECIPES):
        for name in RECIPES[stack.name]:
            recipe = render(REPOSITORY / "recipes" / name, stack, {}, "osx-64")
            helper("gpu_pins", recipe.package, "--prefix", folder)
            pins = f"condarc.d/{recipe.package}.yml"
            make_package(
                folder / "ours/osx-64",
                recipe.package,
                recipe.version,
                recipe.build_string,
                files={pins: (folder / pins).read_bytes()},
                depends=["numpy <2", *(s for s in recipe.items("requirements", "run") if "-cuda-mac" in s)],
                constrains=recipe.items("requirements", "run_constrained"),
            )
            alias, depends = BY_PACKAGE[recipe.package].name, [f"{recipe.package} =={recipe.version}"]
            make_package(folder / "ours/osx-64", alias, recipe.version, "macgpu_0", depends=depends)
    make_package(folder / "forge/osx-64", "numpy", "1.16")
    for name, wanted in {**ADD_ONS, "skorch": "pytorch"}.items():
        make_package(folder / "forge/osx-64", name, depends=[wanted])
        make_package(folder / "forge/osx-64", wanted.split()[0], "2.0", "cpu_0")
    return index_folder(folder / "ours"), index_folder(folder / "forge")


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        "micromamba",
        "conda-4.9",
        *(pytest.param(kind, marks=pytest.mark.optin) for kind in ("conda", "micromamba-2.5")),
    ],
)
def test_a_client_keeps_the_gpu_builds_until_it_is_told_to_remove_them(channels, tmp_path, kind):
    client, prefix = Client(tmp_path / "home", kind), tmp_path / "env"
    sources = ["--override-channels", *(word for folder in channels for word in ("-c", folder.as_uri()))]
    client.env |= {"CONDA_CHANNEL_PRIORITY": "flexible", "MAMBA_CHANNEL_PRIORITY": "flexible"}

    def install(*specs, check=True):
        return client.run("install", "-y", "-q", "-p", prefix, *sources, *specs, check=check)

    def builds():
        return {name: f"{record['version']} {record['build']}" for name, record in installed(prefix).items()}

    client.create(prefix, channels, "pytorch-cuda-mac=1.0.1", "torchvision-cuda-mac", "tensorflow-gpu-mac")
    before = builds()
    for add_on in ADD_ONS if kind.startswith("micromamba") else ["ignite"]:
        assert install(add_on, check=False).returncode != 0, add_on
    assert builds() == before

    install("skorch")
    assert builds()["pytorch"] == "1.0.1 macgpu_0"

    install("pytorch-cuda-mac=1.7.1", "torchvision-cuda-mac=0.8.2")
    assert builds()["pytorch"] == "1.7.1 macgpu_0" and "skorch" in builds()

    client.run("remove", "-y", "-q", "-p", prefix, *([] if "mamba" in kind else sources), "pytorch-cuda-mac")
    assert [path.name for path in prefix.glob("condarc.d/*")] == ["tensorflow-gpu-mac.yml"]
    install("ignite")
    assert builds()["pytorch"] == "2.0 cpu_0"
