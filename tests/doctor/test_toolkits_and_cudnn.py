from dataclasses import replace
from pathlib import Path

import pytest

from macgpu_doctor.checks import judge
from macgpu_doctor.checks.packages import packages
from macgpu_doctor.facts import Toolkit
from support.mac_outputs import HOME, Mac, cudnn, cudnn_header, cudnn_library, dylib, script

TOOLKIT = "/Developer/NVIDIA/CUDA-10.0"
SHARED = "/usr/local/cuda"
GOOD = cudnn(TOOLKIT, "7.4.2")
ON_LIBRARY_PATH = {
    "~/.bash_profile": f"export CUDA_HOME={SHARED}\nexport DYLD_LIBRARY_PATH=$CUDA_HOME/lib/\n"
}


def test_toolkits_side_by_side_each_with_its_own_cudnn(examine):
    newer = "/Developer/NVIDIA/CUDA-10.1"
    link = {f"{SHARED}/lib/libcudnn.7.dylib": Path(newer, "lib/libcudnn.7.dylib")}
    mac = Mac(toolkits=("10.0.130", "10.1.105"), files=GOOD | cudnn(newer, "7.5.1") | link)
    assert list(examine(mac)) == ["toolkit-too-old"]
    finding, _ = examine(mac.with_files(ON_LIBRARY_PATH)).values()
    assert (finding.code, finding.subject) == ("cudnn-shadowed", f"{SHARED}/lib/libcudnn.7.dylib")
    assert "~/.bash_profile, line 2" in finding.fix


def test_a_toolkit_of_no_stack_is_of_no_use(examine):
    finding = examine(Mac(toolkits=("9.2.148", "10.2.89")))["toolkit-missing"]
    assert finding.severity == "error"
    assert "has only 9.2 and 10.2" in finding.message
    assert "`macgpu import-wheel WHEEL`" in finding.fix
    assert "import-wheel" not in examine(Mac(toolkits=()))["toolkit-missing"].fix


@pytest.mark.parametrize(
    ("version", "names", "severities"),
    [
        ("10.1.105", [], ["info"]),
        ("10.1.168", ["pytorch-1.7"], ["error"]),
        ("10.1.105", ["pytorch-1.7", "cuda-10.1"], ["warning"]),
        ("10.1.105", ["cuda-10.1"], []),
        ("10.1.243", ["pytorch-1.7"], []),
        ("10.1", ["pytorch-1.7"], []),
    ],
)
def test_the_oldest_update_of_a_toolkit(ready, stacks, empty_builds, version, names, severities):
    facts = ready._replace(toolkits=[Toolkit("/Developer/NVIDIA/CUDA-10.1", version, True, True)])
    chosen = [stack for stack in stacks if stack.name in names]
    for purpose in ("install", "build"):
        findings = judge(facts, purpose, chosen or stacks, chosen=bool(chosen), offer=empty_builds)
        assert [each.severity for each in findings if each.code == "toolkit-too-old"] == severities


@pytest.mark.parametrize(
    ("files", "to_do"),
    [
        ({}, ["7.6.5"]),
        (cudnn(SHARED, "7.4.2"), ["7.6.5"]),
        (cudnn(SHARED, "7.5.0"), []),
        (cudnn(SHARED, "7.6.5"), []),
    ],
)
def test_stacks_that_share_a_toolkit_ask_for_one_cudnn(facts_of, stacks, empty_builds, files, to_do):
    findings = judge(
        facts_of(Mac(toolkits=("10.1.243",), files=files)), "install", stacks, offer=empty_builds
    )
    assert [each.fix.split()[2] for each in findings if each.code.startswith("cudnn") and each.fix] == to_do
    assert len([each for each in findings if each.severity != "info"]) == len(to_do)


def test_install_lines_tell_apart_stacks_that_share_a_framework(ready, stacks):
    others = [stacks[0]._replace(name="my 3.7", python="3.7"), stacks[0]._replace(name="new", cudnn="7.6")]
    lines = [
        each.install for each in packages(ready, [stacks[0], *others]) if each.name == "pytorch-cuda-mac"
    ]
    start = "-c macgpu -c conda-forge pytorch-cuda-mac=1.0.1 cudatoolkit-mac=10.0"
    assert lines == [
        f"conda create -n pytorch {start} cudnn-mac=7.4.2 python=3.6",
        f"conda create -n pytorch-my-3.7 {start} cudnn-mac=7.4.2 python=3.7",
        f"conda create -n pytorch-new {start} cudnn-mac=7.6 python=3.6",
    ]


def test_what_an_uninstall_leaves_is_not_a_toolkit(examine):
    finding = examine(Mac(toolkits=(), files=GOOD))["toolkit-incomplete"]
    assert (finding.severity, finding.message) == ("error", f"{TOOLKIT} has no lib/libcudart.10.0.dylib.")


def test_only_a_build_needs_nvcc(examine, facts_of):
    facts = facts_of(Mac(files=GOOD | {f"{TOOLKIT}/bin/nvcc": None}))
    assert examine(facts) == {}
    assert "bin/nvcc" in examine(facts, "build")["toolkit-incomplete"].message


def test_nvcc_gives_the_version_when_its_file_is_gone(facts_of):
    facts = facts_of(Mac(files={f"{TOOLKIT}/version.txt": None}))
    assert [(toolkit.path, toolkit.version) for toolkit in facts.toolkits] == [(TOOLKIT, "10.0.130")]


@pytest.mark.parametrize(
    ("files", "codes"),
    [
        ({}, ["cudnn-missing"]),
        (cudnn(TOOLKIT, "5.1.10"), ["cudnn-missing"]),
        (cudnn(TOOLKIT, "7.3.0"), ["cudnn-too-old"]),
        (cudnn(TOOLKIT, "7.6.5"), ["cudnn-unconfirmed"]),
        (GOOD | cudnn_header(f"{TOOLKIT}/include", "7.6.5"), ["cudnn-header-mismatch"]),
        (
            cudnn_header(f"{TOOLKIT}/include", "7.6.5") | cudnn_library(f"{SHARED}/lib", "7.4.2"),
            ["cudnn-header-mismatch"],
        ),
        (GOOD | cudnn_library("/usr/local/lib", "7.1.4"), ["cudnn-stray"]),
        (GOOD | cudnn_library("/usr/local/lib", "7.4.2"), []),
        (GOOD | cudnn_library(f"{TOOLKIT}/lib", "5.1.10"), []),
        (GOOD | {f"{SHARED}/lib/libcudnn.7.dylib": Path("/gone")}, ["cudnn-damaged"]),
        (
            {f"{TOOLKIT}/lib/libcudnn.7.dylib": b"\x7fELF from the Linux archive"},
            ["cudnn-damaged", "cudnn-missing"],
        ),
        (GOOD | {f"{TOOLKIT}/lib/libcudnn.7.dylib": dylib("libcudnn.7.dylib", "0.0.0")}, []),
    ],
)
def test_a_missing_or_old_cudnn_stops_an_install_but_not_a_build(examine, facts_of, files, codes):
    facts = facts_of(Mac(files=files))
    findings = examine(facts)
    assert list(findings) == codes
    errors = {code for code, finding in findings.items() if finding.severity == "error"}
    assert errors == {"cudnn-missing", "cudnn-too-old"} & set(codes)
    assert {finding.severity for finding in examine(facts, "build").values()} <= {"warning"}


def test_the_fix_names_the_version_and_the_folder(examine):
    fix = examine(Mac())["cudnn-missing"].fix
    assert "cuDNN 7.4.2 for CUDA 10.0" in fix
    assert f"sudo cp -R cuda/lib/libcudnn* {TOOLKIT}/lib/" in fix


def test_only_a_build_needs_the_header(examine, facts_of):
    facts = facts_of(Mac(files=cudnn_library(f"{SHARED}/lib", "7.4.2")))
    assert (list(examine(facts)), list(examine(facts, "build"))) == ([], ["cudnn-header-missing"])


def test_a_copy_in_the_home_folder_comes_first_on_the_library_path(examine):
    files = cudnn_library("~/thesis/lib", "7.6.5") | {"~/.bashrc": "export DYLD_LIBRARY_PATH=~/thesis/lib"}
    assert examine(Mac(files=GOOD | files))["cudnn-shadowed"].subject == "~/*/lib/libcudnn.7.dylib"


@pytest.mark.parametrize(("build", "codes"), [("cuda100_0", []), ("cuda100_external_0", ["cudnn-missing"])])
def test_a_cudnn_package_stands_in_unless_it_is_external(examine, build, codes):
    files = {
        "~/.conda/environments.txt": f"{HOME}/envs/ml\n",
        f"~/envs/ml/conda-meta/cudnn-mac-7.4.2-{build}.json": "{}",
    }
    assert list(examine(replace(Mac(), files=files), "build")) == codes


@pytest.mark.parametrize(
    ("version", "code", "words"),
    [
        ("8.0.61", "xcode-too-new", "CUDA 8.0 refuses Xcode 9.4.1"),
        ("10.0.130", "toolkit-incomplete", "is not where the packages look"),
    ],
)
def test_a_toolkit_that_only_path_leads_to(examine, version, code, words):
    nvcc = script({"--version": f"Cuda compilation tools, V{version}\n"})
    mac = Mac(toolkits=(), files={"/opt/cuda/bin/nvcc": nvcc})
    assert words in examine(mac, PATH="/opt/cuda/bin")[code].message
