"""The checks on Python 3.6, against a stand-in PyTorch whose GPU can be made to go wrong."""

import json
import os
import re
import subprocess

import pytest

from support.cli import MACGPU, REPOSITORY
from support.hosting import doc_block

pytestmark = pytest.mark.slow

CHECKS = REPOSITORY / "scripts/helpers/framework_checks.py"


def recipe_test(prefix, *arguments, **variables):
    command = [prefix / "bin/python", CHECKS, "pytorch", *arguments]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)


def test_a_recipes_test_needs_no_gpu_and_ignores_dyld_and_the_source_tree(standin, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('the source tree')")
    variables = {"STANDIN_FAULT": "no-gpu", "DYLD_LIBRARY_PATH": "/x", "PYTHONPATH": "."}
    result = recipe_test(standin, "--version", "1.0.1", "--cuda", "10.0", "--cudnn", "7.4", **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.endswith("skipped  gpu          PyTorch sees no GPU.\n")


@pytest.mark.parametrize(
    ("arguments", "fault", "message"),
    [
        (["--version", "1.0.0"], "", "This is PyTorch 1.0.1, not 1.0.0."),
        (["--cuda", "10.1"], "", "built with CUDA 10.0.130, not 10.1."),
        (["--cudnn", "7.3"], "no-gpu", "uses cuDNN 7.4.2, not 7.3."),
        ([], "cpu-only", "This PyTorch was built without CUDA."),
        ([], "no-cudnn", "This PyTorch was built without cuDNN."),
        ([], "no-workers", "dataloader   RuntimeError: DataLoader worker"),
        ([], "nan", "The GPU's matmul differs from the CPU's by nan"),
    ],
)
def test_a_recipes_test_fails(standin, arguments, fault, message):
    result = recipe_test(standin, *arguments, STANDIN_FAULT=fault)
    assert result.returncode == 1
    assert re.search("^failed .*" + re.escape(message), result.stdout, re.MULTILINE), result.stdout


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        ("", "passed   fusion       GPU "),
        ("no-lapack", "failed   lapack       This PyTorch was built without LAPACK."),
        ("wrong-dot", "failed   lapack       torch.dot differs from NumPy's by 1 "),
        ("fusers-on", "failed   fusion       TorchScript's fusers are on"),
    ],
)
def test_pytorch_1_7_is_also_tried_on_lapack_and_the_fusers(standin, fault, line):
    result = recipe_test(standin, STANDIN_FAULT=fault, STANDIN_VERSION="1.7.1")
    assert line in result.stdout, result.stdout + result.stderr
    assert result.returncode == result.stdout.count("failed ") == bool(fault)


def test_a_pass_on_a_mac_is_evidence_as_the_manual_shows(standin, tmp_path):
    programs = {"sw_vers": "printf 'ProductVersion:\\t10.13.6\\nBuildVersion:\\t17G14042\\n'"}
    programs["macgpu"] = f'exec {" ".join(MACGPU)} "$@"'
    programs["conda"] = ":"
    for name, script in programs.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    variables = {**os.environ, "CONDA_PREFIX": str(standin)}
    output = subprocess.check_output(
        ["sh", "-ec", doc_block("smoke.md", "conda activate")], env=variables, text=True
    )
    assert len(re.findall(r"GPU \d+\.\d ms, CPU \d+\.\d ms", output)) == 3
    report = json.loads((tmp_path / "macgpu-smoke.json").read_text())
    assert (report["version"], report["findings"], report["mac"]["build"]) == (1, [], "17G14042")
    assert report["packages"] == [{"name": "pytorch-cuda-mac", "version": "1.0.1", "build": "cuda100_py36_0"}]
    assert report["frameworks"][0]["evidence"] is True
    manual = (REPOSITORY / "docs/internals/smoke-report.md").read_text()
    assert all(f"`{key}`" in manual for key in (*report, *report["frameworks"][0]))


def test_a_pass_elsewhere_is_no_evidence(standin, smoke):
    result, report = smoke("--python", standin, status=0)
    assert (report["frameworks"][0]["passed"], report["frameworks"][0]["evidence"]) == (True, False)
    assert "This is not a Mac" in result.stdout


@pytest.mark.parametrize(
    ("fault", "check", "code"),
    [
        ("no-gpu", "gpu", "check-failed"),
        ("cpu-only", "cuda", "cpu-only-build"),
        ("wrong", "matmul", "check-failed"),
        ("crash", "convolution", "framework-crashed"),
        ("crash-at-exit", "exit", "framework-crashed"),
    ],
)
def test_smoke_fails(standin, smoke, monkeypatch, fault, check, code):
    monkeypatch.setenv("STANDIN_FAULT", fault)
    _, report = smoke("--python", standin, status=1)
    (framework,) = report["frameworks"]
    assert [each["name"] for each in framework["checks"] if each["status"] == "failed"] == [check]
    assert [finding["code"] for finding in report["findings"]] == [code]


def test_the_jupyter_kernel_is_the_environments_python(standin, tmp_path):
    (register,) = re.findall(
        "^python .*", doc_block("add-ons.md", "conda install -c macgpu -c conda-forge ipy"), re.MULTILINE
    )
    variables = {"HOME": str(tmp_path), "PATH": f"{standin}/bin:/usr/bin:/bin"}
    subprocess.run(["sh", "-ec", register], env=variables, check=True, capture_output=True)
    (kernel,) = tmp_path.glob(".local/share/jupyter/kernels/*/kernel.json")
    assert json.loads(kernel.read_text())["argv"][0] == f"{standin}/bin/python"
