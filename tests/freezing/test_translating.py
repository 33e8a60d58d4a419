"""The usual names become the GPU builds, and what cannot be had is reported in one run."""

import json
from pathlib import Path

import pytest

from macgpu.formats.environment_files import EnvironmentFile
from macgpu.freezing.nearness import distance
from macgpu.freezing.requests import read_request
from support.channels import findings, snapshot
from support.mock_conda_forge import codes, said, versions
from support.packages import make_package

FILES = Path(__file__).with_name("files")
PYTORCH_17 = {"pytorch-cuda-mac": "1.7.1", "pytorch": "1.7.1", "cudatoolkit-mac": "10.1"}
TENSORFLOW = {"tensorflow-gpu-mac": "1.12.0", "tensorflow": "1.12.0"}
EXPECTED = {
    "cudatoolkit.yml": {"pytorch-cuda-mac": "1.0.1", "pytorch": "1.0.1", "cudatoolkit-mac": "10.0"},
    "tensorflow-gpu.yml": TENSORFLOW,
    "channel-prefix.yml": {**PYTORCH_17, "torchvision-cuda-mac": "0.8.2", "torchvision": "0.8.2"},
    "torch-by-pip.yml": {**PYTORCH_17, "tqdm": "4.61.0"},
}
CONDA = {
    "cudatoolkit=10.1.168=h6bb024c_0": ["cudatoolkit-mac=10.1"],
    "cudatoolkit>=10,<11": ["cudatoolkit-mac>=10,<11"],
    "cuda100=1.0=0": ["cudatoolkit-mac=10.0"],
    "cudnn=7.6.5.32=cuda10.1_0": ["cudnn-mac=7.6.5"],
    "PyTorch=1.7.1=py3.7_cuda10.1.243_cudnn7.6.3_0": ["pytorch-cuda-mac==1.7.1"],
    "tensorflow-base 1.12.* gpu_*": ["tensorflow-gpu-mac=1.12"],
    "keras-gpu=2.2.4": ["keras=2.2.4", "tensorflow-gpu-mac"],
    "pytorch-lightning=1.0": ["pytorch-lightning=1.0"],
}
PIP = {
    "torch===1.7.1+cu101": "pytorch-cuda-mac==1.7.1",
    "Torch==1.0.1.post2": "pytorch-cuda-mac==1.0.1",
    "torch>=1.4,<2": "pytorch-cuda-mac>=1.4,<2",
    "tensorflow_gpu==1.12.*": "tensorflow-gpu-mac=1.12",
    "torchvision~=0.8.0": "torchvision-cuda-mac~=0.8.0",
    "https://example.org/cu100/torch-1.0.1-cp36-cp36m-linux_x86_64.whl": "pytorch-cuda-mac==1.0.1",
    "torch==1.7.1+cpu; sys_platform == 'linux'": "python",
}


def request(*specs, pip=()):
    return read_request(EnvironmentFile("", specs, pip), Path("lab.yml"), (), ())


@pytest.mark.parametrize("spec", CONDA)
def test_condas_spellings(spec):
    assert list(request(spec).specs) == CONDA[spec]


@pytest.mark.parametrize("line", PIP)
def test_pips_spellings(line):
    read = request(pip=(line,))
    assert (read.specs, read.pip.entries) == ((PIP[line],), [])


@pytest.mark.parametrize(
    "entry", ["cpuonly", "pytorch-cpu=1.1", "pytorch=*=*cpu*", "pip:torch==1.7.1+cpu", "pip:tensorflow-cpu"]
)
def test_an_outright_cpu_build_is_an_error_even_with_relax(upstream, channel, entry):
    kind, _, text = entry.rpartition(":")
    file = upstream.file("app", pip=[text]) if kind else upstream.file("app", text)
    assert f"a CPU build: {text}." in said(
        upstream.report(file, "--relax", channel=channel, status=1), "cpu-build"
    )


def test_files_with_the_habits_of_public_ones_freeze_onto_the_gpu_builds(forge, gpu_channel):
    forge.wheel("tqdm", "4.61.0")
    report = forge.report(*(FILES / name for name in EXPECTED), channel=gpu_channel)
    for name, expected in EXPECTED.items():
        assert expected.items() <= versions(gpu_channel, Path(name).stem).items()
    assert {code for code, _ in codes(report)} == {"translated"}
    for line in (
        "cudatoolkit=10.0 -> cudatoolkit-mac=10.0",
        "pytorch::pytorch=1.7.1 ->",
        "torch==1.7.1 (pip) ->",
    ):
        assert line in said(report, "translated")
    assert not list(gpu_channel.glob("frozen/*/*torch*")) and findings("verify", channel=gpu_channel) == []
    assert (
        forge.freeze(*(FILES / name for name in EXPECTED), channel=gpu_channel).stdout.count("Already") == 4
    )


def test_conda_forges_cpu_build_is_never_locked(forge, channel):
    forge.wheel("lightning", requires=["torch"])
    files = [FILES / "cpu-build-locked.yml", forge.file("ignite", name="add-on")]
    files.append(forge.file("python=3.7", name="wheel", pip=["lightning"]))
    before = snapshot(channel)
    report = forge.report(*files, "--relax", channel=channel, status=1)
    refused = {subject for code, subject in codes(report) if code == "not-in-channel"}
    assert refused == {"cpu-build-locked", "add-on", "wheel"}
    for words in (
        "macgpu build --stack pytorch-1.7",
        "macgpu import-wheel",
        "`ignite` cannot",
        "lightning (pip)",
    ):
        assert words in said(report, "not-in-channel")
    assert snapshot(channel) == before


def test_another_release_lists_ours_and_relax_takes_the_nearest(forge, gpu_channel):
    file = FILES / "other-release.yml"
    refusal = said(forge.report(file, channel=gpu_channel, status=1), "not-in-channel")
    assert "PyTorch 1.0.1 and 1.7.1" in refusal and "Pin pytorch-cuda-mac=1.7.1" in refusal
    report = forge.report(file, FILES / "list-export.txt", "--relax", channel=gpu_channel)
    assert "pytorch=1.7.0 -> pytorch-cuda-mac 1.7.1" in said(report, "relaxed")
    for name in ("other-release", "list-export"):
        assert PYTORCH_17.items() <= versions(gpu_channel, name).items()
    # The channel's copy is frozen as before, and the file itself needs --relax each time.
    assert "Already frozen" in forge.freeze("other-release.yml", channel=gpu_channel).stdout
    forge.freeze(file, "--dry-run", channel=gpu_channel, status=1)


def test_every_unmet_pin_is_in_one_error_and_relax_loosens_only_those(forge, gpu_channel):
    make_package(forge.root / "linux-64", "faiss-gpu", subdir="linux-64")
    record = {"name": "faiss-gpu", "version": "1.0", "build": "0", "build_number": 0, "depends": []}
    (forge.root / "linux-64/repodata.json").write_text(
        json.dumps({"packages.conda": {"faiss-gpu-1.0-0.conda": record}})
    )
    forge.add("tqdm", "4.50.0", depends=["python"])
    exported = [line[4:] for line in (FILES / "export-builds.yml").read_text().splitlines()[4:]]
    file = forge.file(
        *exported, "cudatoolkit=9.0", "tqdm=4.50", "libgcc-ng=9.1", "faiss-gpu", "numpy-base", "nmupy"
    )

    rows = said(forge.report(file, channel=gpu_channel, status=1), "no-solution")
    assert (
        "python=3.6.8=haf84260_0: that build does not exist for macOS. The nearest version is 3.6.8." in rows
    )
    assert (
        "numpy=1.16.6=py36h0000000_0: that version does not exist for macOS. The nearest version is 1.16.5."
        in rows
    )
    assert "faiss-gpu: it exists only for Linux" in rows and "--relax" in rows and "tqdm" not in rows

    rows = said(forge.report(file, "--relax", channel=gpu_channel, status=1), "no-solution")
    assert "--without nmupy" in rows and "faiss" not in rows  # A misspelled name is never dropped.
    report = forge.report(file, "--relax", "--without", "nmupy", channel=gpu_channel)
    expected = {
        **TENSORFLOW,
        "python": "3.6.8",
        "numpy": "1.16.5",
        "cudatoolkit-mac": "10.0",
        "tqdm": "4.50.0",
    }
    assert expected.items() <= versions(gpu_channel).items()
    assert said(report, "relaxed").count("dropped") == 3 and said(report, "relaxed").count("->") == 6


def test_python_gives_way_to_the_framework_and_a_conflict_has_the_solvers_words(forge, gpu_channel):
    forge.add("new", depends=["__osx >=11"])
    file = forge.file("python=3.6", "pytorch=1.7.1", "new")
    rows = said(forge.report(file, channel=gpu_channel, status=1), "no-solution")
    assert "python=3.6: it does not fit" in rows and "nearest version is 3.7.12" in rows
    assert "__osx >=11" in rows and "pytorch" not in rows


def test_nearness():
    known = ["0.9", "1.4.0", "1.4.9", "1.5.0", "1.5.3", "1.6.0", "1.6.2", "1.5.2rc1"]
    nearest = ["1.5.3", "1.5.0", "1.6.0", "1.6.2", "1.4.9", "1.4.0", "0.9", "1.5.2rc1"]
    assert sorted(known, key=lambda version: distance("==1.5.2", version)) == nearest
