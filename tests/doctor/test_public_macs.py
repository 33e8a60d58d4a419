"""The Macs of five public write-ups, from their command output to the doctor's advice for empty builds."""

from dataclasses import replace

import pytest

from macgpu_doctor.checks import judge
from macgpu_doctor.checks.packages import packages
from macgpu_doctor.command import report
from support.mac_outputs import (
    APPLE_KEXTS,
    MAC_BUILDING_FOR_VOLTA,
    MAC_PRO_CUDA_10_1,
    MAC_WITH_CUDNN_7_4_1,
    MACBOOK_2012,
    MACBOOK_2013_CUDA_8,
    WEB,
)


def usable(facts, stacks, offer):
    return [package[:3] for package in packages(facts, stacks, offer) if package.usable]


@pytest.mark.parametrize("purpose", ["install", "build"])
def test_the_2012_macbook_is_ready(examine, ready, purpose):
    assert examine(ready, purpose) == {}


def test_the_2012_macbook_can_use_the_whole_first_stack(ready, stacks, empty_builds):
    assert usable(ready, stacks, empty_builds) == [
        ("pytorch-cuda-mac", "1.0.1", "10.0"),
        ("torchvision-cuda-mac", "0.2.2", "10.0"),
        ("tensorflow-gpu-mac", "1.12.0", "10.0"),
    ]


def test_the_2012_macbook_with_the_conda_of_2019_needs_only_a_newer_one(examine):
    findings = examine(replace(MACBOOK_2012, conda="4.7.10"))
    assert [(code, finding.severity) for code, finding in findings.items()] == [("conda-too-old", "error")]


@pytest.mark.parametrize("purpose", ["install", "build"])
def test_the_2013_macbook_is_told_of_xcode_the_toolkit_and_what_fits(
    examine, facts_of, stacks, empty_builds, purpose
):
    facts = facts_of(MACBOOK_2013_CUDA_8)
    findings = examine(facts, purpose)
    assert "CUDA 8.0 refuses Xcode 9.4.1" in findings["xcode-too-new"].message
    assert "Toolkit 10.0 is needed for PyTorch 1.0.1" in findings["toolkit-missing"].message
    assert "TensorFlow 1.1.0 fits the toolkit 8.0 and the cuDNN 5.1.10" in findings["stack-fits"].message
    assert findings["curly-quotes"].subject == "~/.bash_profile, line 5"
    assert usable(facts, stacks, empty_builds) == [("tensorflow-gpu-mac", "1.1.0", "8.0")]


def test_a_mac_with_an_older_cudnn_can_install_but_not_build(examine, facts_of):
    facts = facts_of(MAC_WITH_CUDNN_7_4_1)
    for purpose, severity in (("install", "info"), ("build", "warning")):
        (finding,) = examine(facts, purpose).values()
        assert (finding.code, finding.severity) == ("cudnn-unconfirmed", severity)


def test_the_mac_pro_can_build_and_use_its_own_stack(examine, facts_of, stacks, empty_builds):
    facts = facts_of(MAC_PRO_CUDA_10_1)
    assert examine(facts, "build", ["10.1"])["toolkit-too-old"].severity == "warning"
    assert judge(facts, "build", [stack for stack in stacks if stack.name == "cuda-10.1"], ["10.1"]) == []
    assert usable(facts, stacks, empty_builds) == [("tensorflow-gpu-mac", "1.12.0", "10.1")]


@pytest.mark.parametrize("purpose", ["install", "build"])
@pytest.mark.parametrize("mac", [MAC_PRO_CUDA_10_1, MAC_BUILDING_FOR_VOLTA], ids=["10.1.105", "10.1.243"])
def test_a_mac_with_only_cuda_10_1_is_ready(facts_of, stacks, empty_builds, capsys, mac, purpose):
    assert report(facts_of(mac), purpose, stacks, offer=empty_builds) == 0
    text = capsys.readouterr().out
    assert text.endswith(f"This Mac is ready to {purpose}.\n") and "To do" not in text
    assert "info: CUDA Toolkit 10.0 [toolkit-missing]" in text and "import-wheel" not in text
    lines = [line for line in text.splitlines() if "conda create" in line]
    assert lines and all(line.endswith(" cudatoolkit-mac=10.1") for line in lines)


def test_the_mac_building_for_volta_gets_pytorch_1_7(examine, facts_of, stacks, empty_builds):
    facts = facts_of(MAC_BUILDING_FOR_VOLTA)
    assert usable(facts, stacks, empty_builds) == [
        ("tensorflow-gpu-mac", "1.12.0", "10.1"),
        ("pytorch-cuda-mac", "1.7.1", "10.1"),
        ("torchvision-cuda-mac", "0.8.2", "10.1"),
    ]
    findings = examine(facts)
    assert list(findings) == ["toolkit-missing", "cudnn-unconfirmed", "stack-fits", "wrong-architecture-list"]
    assert "PyTorch 1.7.1 fits the toolkit 10.1 and the cuDNN 7.6.5" in findings["stack-fits"].message


@pytest.mark.parametrize(
    ("installed", "code"), [(MACBOOK_2012.web_driver, "web-driver-mismatch"), (None, "web-driver-missing")]
)
def test_security_update_2019_004_is_told_its_driver(examine, installed, code):
    findings = examine(replace(MACBOOK_2012, build="17G8030", web_driver=installed, kexts=APPLE_KEXTS))
    assert list(findings) == [code]
    assert f"(Security Update 2019-004) takes web driver {WEB}130." in findings[code].message
    assert findings[code].fix.startswith(f"Install web driver {WEB}130")
