"""The advice comes from the stack that suits the log, and every install line names its toolkit."""

import io
import re
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from macgpu.cli import cli
from macgpu_doctor.core.frameworks import BY_PACKAGE
from macgpu_doctor.explain import explain_stream
from macgpu_doctor.stacks import bundled_stacks, frameworks_of
from support.logs import explain
from support.projects import small_project

HERE = Path(__file__).parent
STACKS = bundled_stacks()
NO_CUDA = {
    "pytorch": "AssertionError: Torch not compiled with CUDA enabled\n",
    "torchvision": "RuntimeError: No such operator torchvision::nms\n",
    "tensorflow": "ERROR: No matching distribution found for tensorflow-gpu\n",
}


def toolkit(version):
    return f"Cuda compilation tools, release {version}, V{version}.1\n"


@pytest.mark.parametrize("stack", STACKS, ids=lambda stack: stack.name)
def test_a_mac_is_given_the_build_for_its_toolkit(stack):
    for framework, version in frameworks_of(stack):
        (finding,) = explain(toolkit(stack.cuda) + NO_CUDA[framework.name]).findings
        assert f" {framework.package}={version} cudatoolkit-mac={stack.cuda}`" in finding.fix


@pytest.mark.parametrize("shown", ["", toolkit("9.2")])
def test_any_other_mac_is_given_install_and_the_default_stack(shown):
    (finding,) = explain(shown + NO_CUDA["pytorch"]).findings
    assert "macgpu-doctor.pyz install ADDRESS" in finding.fix and "cudatoolkit-mac=10.0`" in finding.fix


def test_a_failed_build_of_master_with_cuda_10_1_is_sent_to_pytorch_1_7():
    log = (
        "macOS 10.13.6, CUDA 10.1, cuDNN 7.6.5\n"
        'pytorch/aten/src/CUDALoops.cuh(145): error: identifier "std::__1::tuple<float> ::tuple" is '
        "undefined in device code\n"
    )
    assert "`macgpu build --stack pytorch-1.7` makes PyTorch 1.7.1" in explain(log).findings[0].fix


def test_of_two_stacks_on_one_toolkit_the_logs_cudnn_decides():
    later = STACKS[0]._replace(name="later", cudnn="7.6.5", pytorch="1.3.1")
    for cudnn, version in (("7.4", "1.0.1"), ("7.6", "1.3.1")):
        log = f"{toolkit('10.0')}cuDNN {cudnn}\n{NO_CUDA['pytorch']}"
        (finding,) = explain_stream(io.BytesIO(log.encode()), [*STACKS, later]).findings
        assert f"pytorch-cuda-mac={version} " in finding.fix


def test_the_command_follows_the_projects_own_stacks_and_outlives_a_faulty_one(tmp_path, monkeypatch):
    small_project(tmp_path, "cudatoolkit")
    monkeypatch.chdir(tmp_path)
    log = toolkit("10.2") + NO_CUDA["pytorch"]
    for text, expected in (('cuda_version:\n  - "10.2"\n', "10.2"), ("cuda_version: [", "10.0")):
        (tmp_path / "variants/lab.yaml").write_text(text)
        result = CliRunner().invoke(cli, ["explain", "-"], input=log, catch_exceptions=False)
        assert f"pytorch-cuda-mac=1.0.1 cudatoolkit-mac={expected}`" in result.stdout


def test_every_install_line_is_that_of_a_stack():
    logs = [case["log"] for case in yaml.safe_load((HERE / "cases.yaml").read_text(encoding="utf-8"))]
    logs += [path.read_text() for path in HERE.glob("logs/*.log")]
    fixes = "\n".join(finding.fix for log in logs for finding in explain(log).findings)
    lines = re.findall(rf"`conda (?:install|create) [^`]*?((?:{'|'.join(BY_PACKAGE)})[^`]*)`", fixes)
    assert len(set(lines)) > 3
    assert set(lines) <= {
        f"{framework.package}={version} cudatoolkit-mac={stack.cuda}"
        for stack in STACKS
        for framework, version in frameworks_of(stack)
    }
