import json
import subprocess

import pytest

from macgpu.building import job
from macgpu.building.recipes import recipe_folders, render, this_platform
from macgpu.building.stacks import load_stacks
from macgpu.errors import MacgpuError
from macgpu.project import Project
from support.cli import REPOSITORY
from support.plans import plan
from support.projects import add_recipe, edit, small_project
from support.tools import tool

REAL = Project(REPOSITORY)

CONDA_BUILD_RENDER = """
import json, os, sys
from conda_build import api

def describe(folder, files, environ):
    os.environ.pop("MACGPU_ACCEPT_NVIDIA_LICENSE", None)
    os.environ.update(environ)
    options = dict(finalize=False, bypass_env_check=True, verbose=False, croot=sys.argv[1])
    found = [m for m, _, _ in api.render(folder, variant_config_files=files, **options) if not m.skip()]
    return [
        {key: [" ".join(spec.split()) for spec in m.get_value("requirements/" + key) or []]
         for key in ("build", "host", "run", "run_constrained")} | {"stem": m.dist()}
        for m in found
    ]

if __name__ == "__main__":
    cases = json.load(sys.stdin)
    with open(sys.argv[2], "w") as file:
        json.dump([describe(*case) for case in cases], file)
"""


@pytest.mark.slow
def test_every_recipe_is_read_as_conda_build_renders_it(tmp_path):
    cases, ours = [], []
    for folder in recipe_folders(REAL):
        inputs = [{}, {"MACGPU_ACCEPT_NVIDIA_LICENSE": "1"}] if folder.name.startswith("cud") else [{}]
        for stack, environ in ((stack, environ) for stack in load_stacks(REAL) for environ in inputs):
            cases.append((str(folder), [str(path) for path in stack.files[1:]], environ))
            recipe = render(folder, stack, environ, this_platform())
            keys = ("build", "host", "run", "run_constrained")
            ours.append(
                [{k: recipe.items("requirements", k) for k in keys} | {"stem": recipe.stem}] if recipe else []
            )
    (tmp_path / "render.py").write_text(CONDA_BUILD_RENDER)
    command = [
        tool("conda-build", "python"),
        tmp_path / "render.py",
        tmp_path / "croot",
        tmp_path / "out.json",
    ]
    subprocess.run(command, input=json.dumps(cases), text=True, cwd=REPOSITORY, check=True)
    assert ours == json.loads((tmp_path / "out.json").read_text())
    assert [] in ours


@pytest.fixture
def project(tmp_path):
    project = small_project(tmp_path)
    add_recipe(project, "one")
    return project


def steps(project):
    return [outcome.step for outcome in plan(project, stacks=("default",)).values()]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cuda_version", "cuda_verison", "'cuda_verison' is undefined"),
        ("{% set", "{% sett", "line 1 cannot be rendered"),
        ("  string: cuda", "  string: my cuda", "no usable build/string"),
        ("name: one", "name: ../one", "no usable package/name"),
        ("about:", "outputs:\n  - name: two\nabout:", "has `outputs`"),
        ("  version", "\tversion", "not valid YAML"),
        ("  run:", "  run: [six]", "line 10: conda-build reads `run: .six.` as a selector"),
        ("= 0", "= 1 // 0", "cannot be rendered"),
    ],
)
def test_a_bad_recipe_is_named(project, old, new, message):
    edit(project.recipes / "one/meta.yaml", old, new)
    with pytest.raises(MacgpuError, match=message):
        steps(project)


def test_the_recipes_own_build_number_is_known_to_it(project):
    add_recipe(project, "one", number=4)
    edit(project.recipes / "one/meta.yaml", "_{{ build_number }}", "_{{ PKG_BUILDNUM }}")
    assert steps(project)[0].stem == "one-1.0-cuda100_4"


def test_idioms_of_conda_forge_add_no_false_requirement(project):
    needs = ["{{ compiler('c') }}", "{{ cdt('x') }}", 'make  # [os.environ.get("PATH")]', "py{{ PY_VER }}"]
    add_recipe(project, "one", run=needs)
    edit(project.recipes / "one/meta.yaml", '"true"', "make -j{{ CPU_COUNT }}")
    assert job.environments(steps(project)[0], []) == {"test": ["make", "py3.6"]}


def test_a_link_that_leads_nowhere_or_in_a_circle(project):
    link = project.recipes / "one/helper.py"
    link.symlink_to("missing.py")
    with pytest.raises(MacgpuError, match="does not lead to a file"):
        steps(project)
    link.unlink()
    link.symlink_to(".")
    with pytest.raises(MacgpuError, match="links to a folder that holds it"):
        steps(project)


def test_a_circle_of_requirements(project):
    add_recipe(project, "one", run=["two"])
    add_recipe(project, "two", run=["one >=1"])
    with pytest.raises(MacgpuError, match="depend on each other"):
        steps(project)


@pytest.mark.parametrize("build", ["build:", "build:\n  noarch: generic"])
def test_two_stacks_may_not_make_one_file(project, build):
    add_recipe(project, "one", run=["cudnn-mac {{ cudnn_version }}"])
    edit(project.recipes / "one/meta.yaml", "build:", build)
    edit(project.recipes / "one/meta.yaml", '{{ cuda_version | replace(".", "") }}', "")
    with pytest.raises(MacgpuError, match=r"both make one-1\.0-cuda_0"):
        plan(project)


def test_environments_stand_in_for_siblings_that_are_not_built_yet(tmp_path):
    real = small_project(tmp_path / "real", "pytorch", "torchvision")
    by_recipe = {step.recipe.name: step for step in steps(real)}
    pytorch, torchvision = by_recipe["pytorch"], by_recipe["torchvision"]
    specs = job.environments(torchvision, [pytorch, torchvision])["test"]
    assert {"mkl 2019.*", "pillow >=5,<7", "cudatoolkit-mac 10.0.*"} <= set(specs)
    assert not any(spec.startswith("pytorch-cuda-mac") for spec in specs)
    assert any(s.startswith("pytorch-cuda-mac") for s in job.environments(torchvision, [torchvision])["test"])
    assert "python 3.6.*" in job.environments(pytorch, [pytorch])["host"]
    assert list(job.environments(pytorch, [pytorch])) == ["build", "host", "test"]


def test_only_a_recipe_that_has_no_use_for_activation_goes_without(tmp_path):
    project = small_project(tmp_path, "cudnn", "pytorch", "torchvision")
    repackage = '"$SYS_PYTHON" repackage.py'
    scripts = {"plain": "make", "reads": f"{repackage} $CONDA_PREFIX", "asks": repackage, "copies": repackage}
    for name, script in scripts.items():
        meta = add_recipe(project, name, script) / "meta.yaml"
        edit(meta, "activate_in_script: false", "activate_in_script: true" * (name == "asks"))

    laid_over = {
        step.recipe.name: job.job_files(step, tmp_path, "").get("clobber.yaml") for step in steps(project)
    }

    spared = {name for name, text in laid_over.items() if text == b'{"build": {"activate_in_script": false}}'}
    assert spared == {"cudnn", "torchvision", "copies"}
    assert laid_over.keys() - spared == {"pytorch", "plain", "reads", "asks"}
