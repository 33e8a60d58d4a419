"""A Mac that only uses packages needs the two drivers, and NVIDIA's other files only for an empty build."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from macgpu.channel import open_channel, publish
from macgpu_doctor.checks import judge
from macgpu_doctor.checks.environment import check_environment, check_machine
from macgpu_doctor.checks.packages import packages
from macgpu_doctor.cli import main
from macgpu_doctor.core import gpu_coverage
from macgpu_doctor.core.cuda_toolkit import runtime_libraries, split_library
from macgpu_doctor.core.runtime import RuntimePackage
from macgpu_doctor.facts import Graphics, Macos
from macgpu_doctor.facts_file import write_facts
from macgpu_doctor.offer import NO_OFFER, Offer, read_offer
from macgpu_doctor.pyz import PYZ_NAME, pyz_bytes
from support.mac_outputs import HOME, MAC_PRO_CUDA_10_1, MACBOOK_2013_CUDA_8, Mac, cudnn_library
from support.packages import make_package

FULL_TOOLKIT = RuntimePackage("cudatoolkit-mac", "10.0.130", "cuda100_2")
EMPTY_TOOLKIT = RuntimePackage("cudatoolkit-mac", "10.0", "cuda100_2")
FULL_CUDNN = RuntimePackage("cudnn-mac", "7.4.2", "cuda100_2")
EMPTY_CUDNN = RuntimePackage("cudnn-mac", "7.4.2", "cuda100_external_2")
PYTORCH = {"name": "pytorch-cuda-mac", "version": "1.0.1", "build": "cuda100_py36_2"}
GTX_1080 = Graphics("", "0x10de", "0x1b80", True)


@pytest.fixture(scope="module")
def drivers_only(facts_of):
    return facts_of(Mac(toolkits=()))


def offering(*builds, micromamba=False):
    return Offer("channel", list(builds), micromamba)


def severities(findings):
    return {finding.code: finding.severity for finding in findings}


def records(*builds, **framework):
    return [build._asdict() for build in builds] + [PYTORCH | framework]


def test_the_two_drivers_are_enough_and_the_assumption_is_stated(drivers_only, stacks):
    assert judge(drivers_only, "install", stacks) == []
    offered = packages(drivers_only, stacks)
    assert all(package.usable for package in offered)
    assert offered[0].notes == ["if the channel has the full cudatoolkit-mac and cudnn-mac"]
    assert packages(drivers_only, stacks, offering(FULL_TOOLKIT, FULL_CUDNN))[0].notes == []


def test_a_build_still_needs_the_toolkit(drivers_only, stacks):
    findings = judge(drivers_only, "build", stacks, offer=offering(FULL_TOOLKIT, FULL_CUDNN))
    assert severities(findings)["toolkit-missing"] == "error"


def test_the_2013_macbook_with_cuda_8_is_offered_pytorch(facts_of, stacks):
    facts = facts_of(MACBOOK_2013_CUDA_8)
    usable = [(each.name, each.version) for each in packages(facts, stacks) if each.usable]
    assert {("pytorch-cuda-mac", "1.0.1"), ("pytorch-cuda-mac", "1.7.1")} <= set(usable)
    assert not [code for code in severities(judge(facts, "install", stacks)) if "toolkit" in code]


@pytest.mark.parametrize(
    ("builds", "needs", "codes"),
    [
        ([FULL_TOOLKIT, FULL_CUDNN], [], []),
        ([EMPTY_TOOLKIT, FULL_TOOLKIT, EMPTY_CUDNN, FULL_CUDNN], [], []),
        ([EMPTY_TOOLKIT, FULL_CUDNN], ["toolkit 10.0"], ["toolkit-missing"]),
        (
            [FULL_TOOLKIT, EMPTY_CUDNN, FULL_CUDNN._replace(build="cuda101_2")],
            ["cuDNN 7.4.2"],
            ["cudnn-missing"],
        ),
        ([EMPTY_TOOLKIT, EMPTY_CUDNN], ["toolkit 10.0", "cuDNN 7.4.2"], ["toolkit-missing", "cudnn-missing"]),
    ],
)
def test_only_an_empty_build_asks_for_nvidias_files(drivers_only, ready, stacks, builds, needs, codes):
    installed = drivers_only._replace(runtime_packages=builds)
    for facts, offer in ((drivers_only, offering(*builds)), (installed, NO_OFFER)):
        errors = [
            each for each in judge(facts, "install", stacks[:1], offer=offer) if each.severity == "error"
        ]
        assert [finding.code for finding in errors] == codes
        assert all("`macgpu build --" in finding.fix for finding in errors)
        assert packages(facts, stacks, offer)[0].needs == needs
    assert judge(ready, "install", stacks[:1], offer=offering(*builds)) == []


def test_an_environment_with_an_empty_build_is_told_of_the_full_one(facts_of, stacks):
    files = {
        "~/.conda/environments.txt": f"{HOME}/envs/ml\n",
        "~/envs/ml/conda-meta/cudatoolkit-mac-10.0-cuda100_2.json": "{}",
        "~/envs/ml/conda-meta/my-thesis-1.0-0.json": "{}",
    }
    facts = facts_of(Mac(toolkits=(), files=files))
    assert facts.runtime_packages == [EMPTY_TOOLKIT]
    (finding,) = judge(facts, "install", stacks, offer=offering(FULL_TOOLKIT))
    assert (finding.code, finding.subject) == ("empty-build-installed", "cudatoolkit-mac 10.0")


@pytest.mark.parametrize(("version", "severity"), [("396.148", "error"), ("410.130", "warning")])
def test_an_old_cuda_driver_is_sent_to_418_163(drivers_only, stacks, version, severity):
    facts = drivers_only._replace(cuda_driver=drivers_only.cuda_driver._replace(version=version))
    (finding,) = judge(facts, "install", stacks)
    assert (finding.code, finding.severity) == ("cuda-driver-too-old", severity)
    assert "Install CUDA driver 418.163" in finding.fix


def test_the_library_path_can_hide_the_packaged_libraries(facts_of, stacks):
    facts = facts_of(MAC_PRO_CUDA_10_1)
    assert set(severities(judge(facts, "install", stacks)).values()) == {"info"}
    findings = judge(facts, "install", [stack for stack in stacks if stack.name == "pytorch-1.7"])
    assert severities(findings) == {"toolkit-shadowed": "warning", "cudnn-shadowed": "warning"}
    assert all("PyTorch 1.7.1" in finding.message for finding in findings)
    unseen = replace(MAC_PRO_CUDA_10_1, files=cudnn_library("/usr/local/cuda/lib", "7.5.0"))
    assert judge(facts_of(unseen), "install", stacks) == []


def test_a_channel_with_micromamba_needs_no_conda(drivers_only, stacks):
    facts = drivers_only._replace(conda=drivers_only.conda._replace(program="", channel=None))
    for has_it, severity in ((True, "info"), (False, "error")):
        offer = offering(micromamba=has_it)
        assert severities(judge(facts, "install", stacks, offer=offer)) == {"conda-missing": severity}
        assert packages(facts, stacks, offer)[0].usable == has_it


@pytest.fixture
def channel(tmp_path):
    made = open_channel(tmp_path / "my channel \xe9", create=True)
    publish(made, [make_package(tmp_path, *build) for build in (EMPTY_TOOLKIT, EMPTY_CUDNN)])
    return made.root


def test_the_catalog_is_read_from_the_option_or_from_beside_the_pyz(channel, drivers_only, tmp_path, capsys):
    (tmp_path / "facts.json").write_bytes(write_facts(drivers_only))
    options = ["--facts", str(tmp_path / "facts.json"), "--stack", "default"]
    assert main(options) == 0
    assert "Channel " not in capsys.readouterr().out
    for path in (channel, channel / "macgpu-channel.json"):
        assert main([*options, "--channel", str(path)]) == 1
        text = capsys.readouterr().out
        assert "needs toolkit 10.0 and cuDNN 7.4.2" in text
    (channel / PYZ_NAME).write_bytes(pyz_bytes())
    beside = subprocess.run([sys.executable, channel / PYZ_NAME, *options], capture_output=True, text=True)
    assert (beside.returncode, beside.stdout) == (1, text)


def test_a_yanked_full_build_does_not_count(tmp_path):
    rows = {
        "a": {"record": FULL_TOOLKIT._asdict(), "yank_reason": "damaged"},
        "b": {"record": EMPTY_TOOLKIT._asdict(), "yank_reason": None},
    }
    (tmp_path / "macgpu-channel.json").write_text(json.dumps({"packages": rows}), "utf-8-sig")
    assert read_offer(str(tmp_path)).packages == [EMPTY_TOOLKIT]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("none", "Cannot read"), ("list.json", "not a channel's catalog"), ("https://u:s3cret@x", "no server")],
)
def test_a_bad_channel_is_refused_with_its_cause(tmp_path, monkeypatch, capsys, name, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.json").write_text("[]")
    assert main(["--channel", name]) == 1
    error = capsys.readouterr().err
    assert cause in error and "s3cret" not in error


def test_an_environment_is_judged_by_its_own_records(drivers_only, ready):
    elsewhere = drivers_only._replace(runtime_packages=[EMPTY_TOOLKIT], conda=None)
    assert check_machine(elsewhere) == check_environment(elsewhere, records(FULL_TOOLKIT, FULL_CUDNN)) == []
    empty = records(EMPTY_TOOLKIT, EMPTY_CUDNN)
    assert severities(check_environment(drivers_only, empty)) == {
        "toolkit-missing": "error",
        "cudnn-missing": "error",
    }
    assert check_environment(ready, empty) == []


def test_an_environment_needs_the_drivers_and_high_sierra(drivers_only):
    full = records(FULL_TOOLKIT._replace(version="10.1.243"))
    for changes, code in (
        ({"kexts": []}, "web-driver-not-loaded"),
        ({"macos": Macos("10.14.6", "18G103")}, "macos-too-new"),
        ({"cuda_driver": drivers_only.cuda_driver._replace(version="410.130")}, "cuda-driver-too-old"),
    ):
        assert severities(check_environment(drivers_only._replace(**changes), full)) == {code: "error"}


def test_pytorch_1_7_with_the_empty_toolkit_needs_update_2(facts_of):
    wanted = records(EMPTY_TOOLKIT._replace(version="10.1"), version="1.7.1")
    findings = check_environment(facts_of(Mac(toolkits=("10.1.105",))), wanted)
    assert severities(findings) == {"toolkit-too-old": "error"}


@pytest.mark.parametrize(
    ("level", "expected"), [(0, {"gpu-not-covered": "error"}), (1, {"gpu-slow-start": "warning"}), (2, {})]
)
def test_a_build_must_have_code_for_one_of_the_macs_gpus(drivers_only, level, expected):
    levels = dict.fromkeys(gpu_coverage.CARDS, level) | {61: gpu_coverage.READY}
    wanted = records(FULL_TOOLKIT, gpus=gpu_coverage.coverage_words(levels))
    assert severities(check_environment(drivers_only, wanted)) == expected
    findings = check_environment(drivers_only._replace(gpus=[*drivers_only.gpus, GTX_1080]), wanted)
    assert findings == []


def test_every_stacks_toolkit_has_its_libraries_listed(stacks):
    for stack in stacks:
        names = {split_library(file)[0] for file in runtime_libraries(stack.cuda)}
        assert names >= {"cudart", "cublas", "cupti", "nvrtc-builtins"}
    assert {"libcublasLt.10.dylib", "libcudart.10.1.dylib"} <= set(runtime_libraries("10.1.243"))
