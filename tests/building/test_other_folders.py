"""`macgpu build PATH`: an ordinary recipe from anywhere."""

import json
from urllib.request import urlretrieve

import pytest

from macgpu.formats.conda_package import read_info
from macgpu.tools.environments import ensure_environment
from support.cli import macgpu
from support.clients import installed
from support.plans import pretend_published, states
from support.projects import edit, offline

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
INDEXED = ("name", "version", "build", "build_number", "subdir", "noarch", "depends", "md5", "sha256", "size")
FRAMEWORK = "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2"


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


def mirror_of_python_38(folder):
    """conda-forge's own files. conda-build is slow to read its whole index, and to unpack Python 3.6."""
    records = installed(ensure_environment("python-3.8-pip", ["python=3.8", "pip"])).values()
    for subdir in ("linux-64", "noarch"):
        (folder / subdir).mkdir(parents=True)
        index = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
        for record in (record for record in records if record["subdir"] == subdir):
            urlretrieve(record["url"], folder / subdir / record["fn"])
            section = "packages.conda" if record["fn"].endswith(".conda") else "packages"
            index[section][record["fn"]] = {key: record[key] for key in INDEXED if key in record}
        (folder / subdir / "repodata.json").write_text(json.dumps(index))
    return folder.as_uri()


@pytest.mark.slow
def test_a_noarch_recipe_builds_from_its_own_folder_and_records_no_path(project, add_on, tmp_path):
    script = 'noarch: generic\n  activate_in_script: false\n  script: cp my_models.py "$PREFIX"'
    edit(add_on / "recipe/meta.yaml", "noarch: python\n  script: {{ PYTHON }} -m pip install .", script)
    edit(add_on / "recipe/meta.yaml", "  host:\n    - python\n    - pip\n    - setuptools\n", "")
    pretend_published(project, FRAMEWORK)
    arguments = ["build", "recipe", "--channel", project.root / "channel"]
    macgpu(*arguments, cwd=add_on, env=offline(tmp_path))
    info = read_info(project.root / "channel/noarch/my-models-0.3-noarch_0.conda")
    assert list(info.paths) == ["my_models.py"] and bytes(add_on.parent) not in b"".join(info.files.values())
    assert states(add_on) == {"my-models-0.3-noarch_0": "published"}
    (add_on / "my_models.py").write_text("import torch.nn\n")
    assert states(add_on, status=1) == {"my-models-0.3-noarch_0": "failed"}


@pytest.mark.slow
@pytest.mark.optin
@pytest.mark.parametrize("source", ["mirror", "conda-forge"])
def test_a_noarch_python_recipe_builds_here_on_top_of_our_framework(project, add_on, tmp_path, source):
    env = {"CONDA_PKGS_DIRS": tmp_path / "pkgs"}
    if source == "mirror":
        env["MACGPU_CONDA_FORGE"] = mirror_of_python_38(tmp_path / "mirror")
        edit(add_on / "recipe/meta.yaml", "- python\n", "- python 3.8.*\n")
    pretend_published(project, FRAMEWORK)
    arguments = ["build", "recipe", "--json", "--channel", project.root / "channel"]
    (step,) = json.loads(macgpu(*arguments, cwd=add_on, env=env).stdout)["steps"]
    assert step["state"] == "built"
    info = read_info(project.root / "channel/noarch/my-models-0.3-noarch_0.conda")
    assert "site-packages/my_models.py" in info.paths and "pytorch-cuda-mac" in info.depends
    assert bytes(add_on.parent) not in b"".join(info.files.values())
    assert sorted(path.name for path in add_on.iterdir()) == ["my_models.py", "recipe", "setup.py"]
