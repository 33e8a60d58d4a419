import pytest
import yaml

from macgpu.building.stacks import load_stacks
from macgpu.project import Project
from support.cli import REPOSITORY

PROJECT = Project(REPOSITORY)
PACKAGES = {
    "pytorch": {"pytorch-cuda-mac": "pytorch_version", "torchvision-cuda-mac": "torchvision_version"},
    "tensorflow": {"tensorflow-gpu-mac": "tensorflow_version"},
}
SHARED = {"python": "python", "cudatoolkit-mac": "cuda_version", "cudnn-mac": "cudnn_version"}
WANTED = {
    stack.name if stack.name.startswith(framework) else f"{framework}-cuda-{stack.cuda}": [
        f"{name}={stack.values[key]}" for name, key in (SHARED | keys).items()
    ]
    for stack in load_stacks(PROJECT)
    for framework, keys in PACKAGES.items()
    if stack.values[f"{framework}_version"] != "none"
}


def test_each_framework_of_each_stack_has_one_file():
    assert sorted(path.name for path in PROJECT.environments.iterdir()) == sorted(f"{n}.yml" for n in WANTED)


@pytest.mark.parametrize("name", WANTED)
def test_a_file_pins_what_its_stack_builds(name):
    assert yaml.safe_load((PROJECT.environments / f"{name}.yml").read_text()) == {
        "name": name,
        "channels": ["macgpu", "conda-forge", "nodefaults"],
        "dependencies": WANTED[name],
    }
