"""`macgpu build PATH`: an ordinary recipe from anywhere."""

import json

import pytest

from macgpu.formats.conda_package import read_info
from support.cli import macgpu
from support.plans import pretend_published, states

META = """\
package:
  name: my-models
  version: "0.3"
source:
  path: ..
build:
  noarch: python
  script: {{ PYTHON }} -m pip install .
requirements:
  host:
    - python
    - pip
    - setuptools
  run:
    - python >=3.6
    - pytorch-cuda-mac
test:
  imports:
    - my_models
"""
FRAMEWORK = "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_1"


@pytest.fixture
def add_on(tmp_path):
    folder = tmp_path / "home" / "my models"
    (folder / "recipe").mkdir(parents=True)
    (folder / "recipe/meta.yaml").write_text(META)
    (folder / "my_models.py").write_text("import torch\n")
    setup = "from setuptools import setup\nsetup(name='my-models', version='0.3', py_modules=['my_models'])\n"
    (folder / "setup.py").write_text(setup)
    return folder


def test_it_waits_for_the_framework_that_it_needs(project, add_on):
    assert states(add_on, "--stack", "default", status=1)["my-models-0.3-noarch_0"] == "waiting"
    pretend_published(project, FRAMEWORK)
    for path in (add_on, add_on / "recipe", add_on / "recipe/meta.yaml"):
        assert states(path) == {"my-models-0.3-noarch_0": "planned"}


@pytest.mark.slow
def test_a_noarch_python_recipe_builds_here_on_top_of_our_framework(project, add_on):
    pretend_published(project, FRAMEWORK)
    arguments = ["build", "recipe", "--json", "--channel", project.root / "channel"]
    (step,) = json.loads(macgpu(*arguments, cwd=add_on).stdout)["steps"]
    assert step["state"] == "built"
    info = read_info(project.root / "channel/noarch/my-models-0.3-noarch_0.conda")
    assert "site-packages/my_models.py" in info.paths and "pytorch-cuda-mac" in info.depends
    assert bytes(add_on.parent) not in b"".join(info.files.values())
    assert sorted(path.name for path in add_on.iterdir()) == ["my_models.py", "recipe", "setup.py"]
