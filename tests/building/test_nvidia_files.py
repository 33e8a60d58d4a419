"""Where `macgpu build` takes the toolkit and cuDNN from, and what waits for them."""

import shutil

import pytest

from macgpu.building.machine import BuildMachine, describe_mac
from support.packages import make_package
from support.plans import PREPARED, dry_run, plan, pretend_published, run, states
from support.standin_cudnn import cudnn_archive, cudnn_folder, header
from support.standin_toolkit import payload, toolkit_folder, toolkit_image

TOOLKIT, CUDNN = "cudatoolkit-mac-10.0.130-cuda100_2", "cudnn-mac-7.4.2-cuda100_2"
PYTORCH = "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2"
SHARED = "/usr/local/cuda"


def full_builds(outcomes):
    return {stem for stem, outcome in outcomes.items() if outcome.step.nvidia and outcome.is_available}


def test_a_mac_that_compiles_packages_what_it_has_installed_first(project):
    outcomes = plan(project, PREPARED)
    assert full_builds(outcomes) == {TOOLKIT, CUDNN}
    assert max(map(list(outcomes).index, (TOOLKIT, CUDNN))) < list(outcomes).index(PYTORCH)
    on_runner = states("pytorch", "--on", "mac")
    assert {on_runner[stem] for stem in (TOOLKIT, CUDNN, PYTORCH)} == {"planned-on-mac"}


def test_a_framework_is_not_compiled_without_its_runtime(project, tmp_path):
    mac = BuildMachine("10.13.6", frozenset({"10.0.130", "10.1.105"}), frozenset({(SHARED, "7.5.1")}))
    outcomes = plan(project, mac)
    assert full_builds(outcomes) == {TOOLKIT, "cudnn-mac-7.5-cuda101_2"}
    assert outcomes[PYTORCH].fix.startswith("macgpu build pytorch ")
    assert outcomes[PYTORCH].reason.startswith("for cuDNN 7.4.2, which the Mac does not have")
    assert outcomes["torchvision-cuda-mac-0.2.2-cuda100_py36_2"].fix.endswith("--cudnn PATH")
    tensorflow = outcomes["tensorflow-gpu-mac-1.12.0-cuda101_py36_cudnn75_2"]
    assert (tensorflow.state, tensorflow.fix.split()[-2]) == ("waiting", "--toolkit")
    assert "CUDA 10.1.243" in tensorflow.reason

    for options in ({"cudnn": (cudnn_folder(tmp_path / "cuda"),)}, {"accept_nvidia_license": True}):
        assert plan(project, mac, **options)[PYTORCH].state == "planned"
    run("publish", make_package(tmp_path, "cudnn-mac", "7.4.2", "cuda100_1"))  # From an earlier release.
    assert plan(project, mac)[PYTORCH].state == "planned"


def test_a_yanked_runtime_holds_back_a_compile_and_a_yanked_empty_build_does_not(project):
    empty = "cudatoolkit-mac-10.0-cuda100_2"
    pretend_published(project, TOOLKIT, empty)
    run("yank", f"{empty}.conda", "--reason", "The full build is here")
    assert plan(project, PREPARED)[PYTORCH].state == "planned"
    run("yank", f"{empty}.conda", "--undo")
    run("yank", f"{TOOLKIT}.conda", "--reason", "A bad copy")
    assert "--undo" in plan(project, PREPARED)[PYTORCH].fix


@pytest.mark.parametrize("flag", [["--no-nvidia-files"], []])
def test_only_the_empty_builds_on_request(project, monkeypatch, flag):
    monkeypatch.setenv("MACGPU_CUDNN", "/set/in/a/profile")
    monkeypatch.setenv("MACGPU_NVIDIA_FILES", "" if flag else "0")
    found = states("pytorch", "--on", "mac", *flag)
    assert found[PYTORCH] == "planned-on-mac" and not {TOOLKIT, CUDNN} & set(found)
    assert "--no-nvidia-files" in dry_run(*flag)[PYTORCH]["fix"]
    assert "does not go with" in run("build", *flag, "--toolkit", "x", status=2).stderr


def test_a_download_needs_the_license_and_is_only_of_what_was_asked_for(project):
    full = ("cudatoolkit-mac-8.0.61-cuda80_2", "cudnn-mac-5.1-cuda80_2")
    assert {states("--cuda", "8.0")[stem] for stem in full} == {"waiting"}
    assert {states("--cuda", "8.0", "--accept-nvidia-license")[stem] for stem in full} == {"planned"}
    assert full[0] not in states("cudnn", "--cuda", "8.0", "--accept-nvidia-license")
    assert states("pytorch", "--on", "mac", "--accept-nvidia-license")[TOOLKIT] == "planned-on-mac"


def test_each_copy_goes_to_its_own_stacks(project, tmp_path, monkeypatch):
    image = toolkit_image(tmp_path / "a b.dmg", payload(toolkit_folder(tmp_path / "new", "10.1.243"), "10.1"))
    monkeypatch.setenv("MACGPU_TOOLKIT", str(toolkit_folder(tmp_path / "old", "8.0.61")))
    assert states("cudatoolkit")["cudatoolkit-mac-8.0.61-cuda80_2"] == "planned"
    cudnns = cudnn_archive(tmp_path / "a b.tgz", "7.5.1"), cudnn_folder(tmp_path / "cuda", "5.1.10")
    found = dry_run("cudatoolkit", "cudnn", "--toolkit", image, "--cudnn", cudnns[0], "--cudnn", cudnns[1])
    assert {step["state"] for step in found.values()} == {"planned"}
    assert found["cudatoolkit-mac-10.1.243-cuda101_2"]["stacks"] == ["cuda-10.1", "pytorch-1.7"]
    assert {"cudnn-mac-7.5-cuda101_2", "cudnn-mac-5.1-cuda80_2"} <= set(found)


def test_a_copy_for_no_chosen_stack_is_refused(project, tmp_path):
    def refusal(*arguments):
        return run("build", *arguments, status=1).stderr

    assert "is CUDA 10.0.130, but" in refusal("--cuda", "8.0", "--toolkit", toolkit_folder(tmp_path / "t"))
    shown = refusal("--cuda", "10.0", "--cudnn", cudnn_archive(tmp_path / "a.tgz", "7.5.1"))
    assert "is cuDNN 7.5.1, which is the wrong version" in shown and "cuDNN 7.4.2 for CUDA 10.0" in shown
    other_toolkit = cudnn_folder(tmp_path / "cuda", "7.6.5", cuda="10.0")
    assert "is cuDNN 7.6.5 for CUDA 10.0, which is the wrong" in refusal("--cudnn", other_toolkit)
    assert not (project.root / "channel").exists()


def test_the_copy_is_part_of_what_was_published(project, tmp_path):
    stem = "cudnn-mac-7.5-cuda101_2"
    pretend_published(project, stem, cudnn=(cudnn_archive(tmp_path / "a.tgz", "7.5.0"),))
    assert states()[stem] == "published"
    assert states("--cudnn", cudnn_folder(tmp_path / "unpacked", "7.5.0"))[stem] == "published"
    other = cudnn_archive(tmp_path / "b.tgz", "7.5.1")
    assert "this copy of cuDNN is a different one" in dry_run("--cudnn", other, status=1)[stem]["reason"]


def test_a_copy_is_compared_with_a_package_that_a_mac_made_from_its_own(project, tmp_path):
    folder = toolkit_folder(tmp_path / "toolkit")
    libraries = {f"lib/{path.name}": path.read_bytes() for path in folder.rglob("lib*.*.dylib")}
    pretend_published(project, TOOLKIT, files=libraries)
    assert states("--toolkit", folder)[TOOLKIT] == "published"
    with (folder / "lib/libcublas.dylib").open("ab") as patched:
        patched.write(bytes(16))
    assert "this copy of CUDA is a different" in dry_run("--toolkit", folder, status=1)[TOOLKIT]["reason"]


def test_a_toolkit_that_cannot_be_packaged_keeps_its_empty_build(project):
    (project.variants / "old.yaml").write_text('cuda_version: "9.2"\n')
    mac = BuildMachine("10.13.6", frozenset({"9.2.148"}), PREPARED.cudnns)
    outcomes = plan(project, mac, stacks=("old",), recipes=("pytorch",))
    assert [stem for stem in outcomes if "toolkit" in stem] == ["cudatoolkit-mac-9.2-cuda92_2"]
    assert {outcome.state for outcome in outcomes.values()} == {"planned"}


def test_a_cudnn_counts_as_installed_only_with_its_library():
    root = "/Developer/NVIDIA/CUDA-10.1"
    files = {f"{root}/bin/nvcc": "", f"{root}/version.txt": "CUDA Version 10.1.243\n"}
    files |= {f"{root}/include/cudnn.h": header("7.6.5"), f"{root}/lib/libcudnn.7.dylib": ""}
    files |= {f"{SHARED}/include/cudnn.h": header("7.4.2"), f"{SHARED}/lib/libcudnn.5.dylib": ""}
    assert describe_mac("10.13.6", files) == BuildMachine("10.13.6", {"10.1.243"}, {(root, "7.6.5")})


def test_a_copy_of_a_frameworks_recipe_gets_its_runtime_too(project, tmp_path):
    pretend_published(project, "cudatoolkit-mac-10.0-cuda100_2", "cudnn-mac-7.4.2-cuda100_external_2")
    copy = shutil.copytree(project.recipes / "pytorch", tmp_path / "my pytorch")
    found = states(copy, "--on", "mac")
    assert {found[stem] for stem in (TOOLKIT, CUDNN, PYTORCH)} == {"planned-on-mac"}
