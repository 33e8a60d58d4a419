"""What `macgpu build` decides to do. Nothing here runs conda-build."""

import shutil

import pytest

from macgpu.building.machine import BuildMachine
from macgpu.errors import MacgpuError
from support.packages import make_package
from support.plans import PREPARED, dry_run, plan, pretend_published, run, states
from support.projects import add_recipe, edit, small_project


def test_on_linux_the_compiled_recipes_wait_and_nothing_is_written(project):
    found = dry_run()
    assert {stem for stem, step in found.items() if step["state"] == "planned"} == {
        "cudatoolkit-mac-10.0-cuda100_2",
        "cudatoolkit-mac-10.1-cuda101_2",
        "cudatoolkit-mac-8.0-cuda80_2",
        "cudnn-mac-7.4.2-cuda100_external_2",
        "cudnn-mac-7.5-cuda101_external_2",
        "cudnn-mac-5.1-cuda80_external_2",
        "cudnn-mac-7.6.5-cuda101_external_2",
        "macgpu-doctor-0.2.0-py_0",
        "tensorflow-gpu-mac-1.1.0-cuda80_py36_cudnn51_2",
        "tensorflow-1.1.0-macgpu_0",
    }
    assert found["cudatoolkit-mac-10.1-cuda101_2"]["stacks"] == ["cuda-10.1", "pytorch-1.7"]
    assert {step["fix"] for step in found.values() if step["state"] == "waiting"} == {
        "macgpu build cudatoolkit --cuda 10.0 --toolkit PATH",
        "macgpu build cudatoolkit --stack cuda-10.1 --toolkit PATH",
        "macgpu build cudatoolkit --cuda 8.0 --toolkit PATH",
        "macgpu build cudnn --cuda 10.0 --cudnn PATH",
        "macgpu build cudnn --stack cuda-10.1 --cudnn PATH",
        "macgpu build cudnn --cuda 8.0 --cudnn PATH",
        "macgpu build cudnn --stack pytorch-1.7 --cudnn PATH",
        "macgpu build pytorch --cuda 10.0 --on USER@MAC",
        "macgpu build pytorch-1.7 --stack pytorch-1.7 --on USER@MAC",
        "macgpu build torchvision --cuda 10.0 --on USER@MAC",
        "macgpu build torchvision-0.8 --stack pytorch-1.7 --on USER@MAC",
        "macgpu build tensorflow --cuda 10.0 --on USER@MAC",
        "macgpu build tensorflow --stack cuda-10.1 --on USER@MAC",
    }
    assert not (project.root / "channel").exists()
    assert not (project.root.parent / "work").exists()


def test_each_finishing_command_makes_what_waits_for_it(project):
    for stem, step in dry_run().items():
        if step["fix"].endswith("--on USER@MAC"):
            assert states(*step["fix"].split()[2:])[stem].startswith("planned")


def test_the_finishing_command_keeps_the_channel(project):
    fix = dry_run("--channel", "it's here")["pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2"]["fix"]
    assert fix == """macgpu build pytorch --cuda 10.0 --channel 'it'"'"'s here' --on USER@MAC"""


def test_a_prepared_mac_compiles_for_the_toolkits_that_it_has(project):
    outcomes = plan(project, PREPARED)
    compiled = [stem for stem, o in outcomes.items() if o.state == "planned" and "py36" in stem]
    assert compiled == [
        "tensorflow-gpu-mac-1.1.0-cuda80_py36_cudnn51_2",
        "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2",
        "torchvision-cuda-mac-0.2.2-cuda100_py36_2",
        "tensorflow-gpu-mac-1.12.0-cuda100_py36_cudnn742_2",
    ]
    assert (
        outcomes["tensorflow-gpu-mac-1.12.0-cuda101_py36_cudnn75_2"].reason
        == "for the CUDA 10.1 toolkit on the Mac"
    )


@pytest.mark.parametrize(("toolkit", "state"), [("10.1.105", "waiting"), ("10.1.243", "planned")])
def test_pytorch_17_wants_the_last_update_of_its_toolkit(project, toolkit, state):
    outcomes = plan(project, BuildMachine("10.13.6", frozenset({toolkit})), nvidia_files=False)
    assert outcomes["pytorch-cuda-mac-1.7.1-cuda101_py37_cudnn765_2"].state == state
    assert outcomes["tensorflow-gpu-mac-1.12.0-cuda101_py36_cudnn75_2"].state == "planned"


def test_a_newer_mac_is_not_a_build_mac(project):
    outcomes = plan(project, BuildMachine("10.14.6", frozenset({"10.0"})))
    assert outcomes["pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2"].reason == "for a High Sierra Mac"


def test_a_dry_run_with_a_runner_sends_dependents_there_too(project):
    found = states("torchvision", "--on", "nobody@mac.invalid", "--no-nvidia-files")
    assert [stem.split("-mac")[0] for stem, state in found.items() if state == "planned-on-mac"] == [
        "pytorch-cuda",
        "torchvision-cuda",
    ]


def test_a_second_try_does_not_move_a_dependent_off_the_runner_and_past_its_tests(project):
    add_recipe(project, "compiled", needs_mac=True)
    add_recipe(project, "pure", run=["compiled"])
    pretend_published(project, "compiled-1.0-cuda100_0")
    assert states("pure", "--cuda", "10.0", "--on", "mac")["pure-1.0-cuda100_0"] == "planned-on-mac"
    assert states("pure", "--cuda", "10.0")["pure-1.0-cuda100_0"] == "planned"


@pytest.mark.parametrize("name", ["pytorch", "PyTorch", "recipes/pytorch/", "pytorch-cuda-mac"])
def test_a_named_recipe_brings_its_dependencies_and_may_not_wait(project, name):
    assert states(name, "--cuda", "10.0", status=1) == {
        "cudatoolkit-mac-10.0-cuda100_2": "planned",
        "cudnn-mac-7.4.2-cuda100_external_2": "planned",
        "cudatoolkit-mac-10.0.130-cuda100_2": "waiting",
        "cudnn-mac-7.4.2-cuda100_2": "waiting",
        "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2": "waiting",
        "pytorch-1.0.1-macgpu_0": "waiting",
    }


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["jax"], 1, "no recipe named jax"),
        (["pytorch", "--cuda", "8.0"], 1, "makes nothing for the chosen stacks"),
        (["--cuda", "11"], 1, "Choose from 10.0, 10.1, 8.0"),
        (["--stack", "mojave"], 1, "Choose from default, cuda-10.1, cuda-8.0, pytorch-1.7"),
        (["./variants"], 1, "has no meta.yaml"),
        (["--cudnn", "missing.tgz"], 1, "missing.tgz"),
        (["--cudnn", "~nobody-of-this-name/cudnn"], 1, "nobody-of-this-name"),
        (["--channel", "recipes"], 1, "is not a macgpu channel"),
        (["--builder", "make"], 2, "conda-build"),
        (["--cancel"], 2, "--on"),
        (["--on", "mac", "--builder", "boa"], 2, "A runner builds with conda-build"),
        (["pytorch", "--on", "-oProxyCommand=x"], 1, "not an SSH destination"),
        (["pytorch", "--on", "ssh://me:" + "hunter2@mac"], 1, "'ssh://***@mac' is not"),
    ],
)
def test_bad_arguments(project, arguments, status, message):
    assert message in run("build", *arguments, status=status).stderr


def test_a_path_means_that_folder_and_not_a_recipe_of_the_same_name(project, tmp_path, monkeypatch):
    foreign = add_recipe(small_project(tmp_path / "other"), "cudatoolkit")
    assert list(states(foreign, "--cuda", "8.0")) == ["cudatoolkit-1.0-cuda80_0"]
    monkeypatch.chdir(project.recipes / "cudatoolkit")
    assert list(states(".", "--cuda", "8.0").items()) == [
        ("cudatoolkit-mac-8.0-cuda80_2", "planned"),
        ("cudatoolkit-mac-8.0.61-cuda80_2", "waiting"),
    ]


def test_a_package_from_plain_conda_build_is_taken_as_it_is(project):
    package = make_package(project.root / "made", "cudatoolkit-mac", "10.0", "cuda100_2")
    run("publish", package)
    assert states()["cudatoolkit-mac-10.0-cuda100_2"] == "published"


def test_a_yanked_package_is_not_rebuilt_and_its_dependents_wait(project):
    pretend_published(project, "cudatoolkit-mac-8.0-cuda80_2")
    run("yank", "cudatoolkit-mac-8.0-cuda80_2.conda", "--reason", "bad")
    found = dry_run("--cuda", "8.0")
    assert found["cudatoolkit-mac-8.0-cuda80_2"]["state"] == "yanked"
    waiting = found["tensorflow-gpu-mac-1.1.0-cuda80_py36_cudnn51_2"]
    assert (waiting["state"], "--undo" in waiting["fix"]) == ("waiting", True)


@pytest.mark.parametrize("folder", ["home/work", "my work"])
def test_a_work_folder_that_would_leak_or_break_is_refused(project, tmp_path, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MACGPU_WORK", str(tmp_path / folder))
    assert "Set MACGPU_WORK" in run("build", "cudatoolkit", status=1).stderr


def test_an_unrelated_broken_recipe_is_named(project):
    edit(add_recipe(project, "extra") / "meta.yaml", "package:", "package: [")
    with pytest.raises(MacgpuError, match=r"extra/meta\.yaml"):
        plan(project, BuildMachine())


def test_a_new_stack_on_a_known_toolkit_shares_packages_and_needs_no_bump(project):
    before = [stem for stem, state in states().items() if state == "planned"]
    pretend_published(project, *before)
    variant = project.variants / "my python.yaml"
    shutil.copy(project.variants / "pytorch-1.7.yaml", variant)
    edit(variant, '"3.7"', '"3.8"')
    found = dry_run("--stack", "my python", "--on", "mac")
    assert {stem: step["state"] for stem, step in found.items()} == {
        "cudatoolkit-mac-10.1-cuda101_2": "published",
        "cudnn-mac-7.6.5-cuda101_external_2": "published",
        "cudatoolkit-mac-10.1.243-cuda101_2": "planned-on-mac",
        "cudnn-mac-7.6.5-cuda101_2": "planned-on-mac",
        "macgpu-doctor-0.2.0-py_0": "published",
        "pytorch-cuda-mac-1.7.1-cuda101_py38_cudnn765_2": "planned-on-mac",
        "pytorch-1.7.1-macgpu_0": "planned",
        "torchvision-cuda-mac-0.8.2-cuda101_py38_2": "planned-on-mac",
        "torchvision-0.8.2-macgpu_0": "planned",
    }
    assert {states()[stem] for stem in before} == {"published"}


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ('"1.12.0"', '"1.12"', "1.12.0 (recipes/tensorflow), 1.1.0 (recipes/tensorflow-1.1)"),
        ('"1.12.0"', "\u201c1.12.0\u201d", "with straight quotes"),
        ('"1.0.1"', '"1.4.0"', "1.0.1 (recipes/pytorch), 1.7.1 (recipes/pytorch-1.7)"),
    ],
)
def test_a_release_that_no_recipe_makes_stops_the_build(project, old, new, shown):
    line = project.base_config.read_text().split(old)[0].count("\n") + 1
    edit(project.base_config, old, new)
    error = run("build", "--dry-run", status=1).stderr
    assert f"conda_build_config.yaml, line {line}: " in error and shown in error


def test_a_python_that_the_releases_recipe_skips_is_named(project):
    edit(project.variants / "pytorch-1.7.yaml", '"3.7"', '"3.9"')
    error = run("build", "--dry-run", status=1).stderr
    assert "recipes/pytorch-1.7 skips a stack with" in error and "py > 38" in error
