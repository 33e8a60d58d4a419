"""What `install --dry-run` offers to which Mac, from channels of each format."""

import json
import os
from dataclasses import replace

import pytest
from click.testing import CliRunner

from macgpu.channel import add_extras, open_channel, publish
from macgpu.cli import cli
from macgpu_doctor.install import clients
from macgpu_doctor.install.environment_file import name_in, pins_in
from support.cli import REPOSITORY
from support.clients import PERSONAL
from support.mac_outputs import GTX_1080_TI, READY
from support.owners import framework, freeze_by_hand, save_facts
from support.packages import make_package


@pytest.fixture
def install(lab, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(PERSONAL)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for search in ("conda_programs", "micromamba_programs"):
        monkeypatch.setattr(clients, search, lambda machine: [])

    def run(root, *arguments, status=0, **mac):
        facts = save_facts(tmp_path / "facts.json", replace(READY, **mac)) if mac else lab.facts
        words = ["install", root, *arguments, "--facts", facts, "--dry-run", "--json"]
        result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert not (tmp_path / "home").exists()
        return json.loads(result.stdout or "{}"), result.stderr

    return run


@pytest.fixture
def three_locks(channel, tmp_path):
    """Beside `torch`: a newer PyTorch for Pascal alone, and a TensorFlow that needs toolkit 10.1."""
    builds = [
        make_package(tmp_path, "cudatoolkit-mac", "10.1"),
        framework(tmp_path, "pytorch-cuda-mac", "1.7.1", "10.0", gpus=[61]),
        framework(tmp_path, "tensorflow-gpu-mac", "1.12.0", "10.1"),
    ]
    publish(channel, builds, fewer_gpus=True)
    toolkit, narrow, tensorflow = (f"osx-64/{path.name}" for path in builds)
    freeze_by_hand(channel, "a-narrow", ["osx-64/cudatoolkit-mac-10.0-0.conda", narrow], [])
    freeze_by_hand(channel, "flow", [toolkit, tensorflow], [])
    return channel


def fitting(report):
    return [offer["name"] for offer in report["offers"] if offer["fits"]]


def test_the_widest_comes_first_and_the_others_say_what_they_lack(install, three_locks):
    report, shown = install(three_locks.root)
    assert (report["environment"], fitting(report)) == ("torch", ["torch"])
    assert "no code for the GeForce GT 650M" in shown and "10.1" in report["offers"][1]["reasons"][0]

    report, shown = install(three_locks.root, cards=(GTX_1080_TI,), toolkits=("10.0.130", "10.1.243"))
    assert fitting(report) == ["torch", "flow", "a-narrow"]
    assert "3. a-narrow: PyTorch 1.7.1, CUDA 10.0\n     It does not run on GT 650M ... GTX 980 Ti." in shown


def test_a_name_is_taken_as_people_type_it_but_must_fit(install, three_locks):
    assert install(three_locks.root, "environments/Torch.lock.yml")[0]["environment"] == "torch"
    assert "Choose torch, flow or a-narrow" in install(three_locks.root, "other", status=1)[1]
    report, _ = install(three_locks.root, "a-narrow", status=1)
    assert report["environment"] is None and "gpu-not-covered" in [
        each["code"] for each in report["findings"]
    ]


@pytest.mark.parametrize(
    ("mac", "code"),
    [
        ({"cuda_driver": None}, "cuda-driver-missing"),
        ({"web_driver": None, "kexts": ()}, "web-driver-missing"),
        ({"macos": "10.14.6"}, "macos-too-new"),
        ({"toolkits": ()}, "toolkit-missing"),
    ],
)
def test_a_mac_that_is_not_ready_gets_the_to_do_list(install, lab, mac, code):
    report, shown = install(lab.root, status=1, **mac)
    assert code in [finding["code"] for finding in report["findings"]] and "To do, in this order" in shown


def rewrite_catalog(channel, change):
    path = channel.root / "macgpu-channel.json"
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def test_a_full_toolkit_needs_none_on_the_mac(install, channel):
    def with_full_toolkit(catalog):
        catalog["packages"]["osx-64/cudatoolkit-mac-10.0-0.conda"]["record"]["version"] = "10.0.130"
        return catalog

    rewrite_catalog(channel, with_full_toolkit)
    assert install(channel.root, toolkits=())[0]["environment"] == "torch"


def test_what_has_no_lock_is_offered_after_the_locks(install, channel, tmp_path):
    publish(channel, [framework(tmp_path, "tensorflow-gpu-mac", "1.12.0", "10.0")])
    files = {"a": "pytorch-cuda-mac", "missing": "pytorch=1.4.0"}
    add_extras(channel, {f"environments/{n}.yml": f"dependencies: [{s}]".encode() for n, s in files.items()})
    report, _ = install(channel.root)
    assert fitting(report) == ["torch", "a", "tensorflow-1.12.0-cuda10.0"]
    assert report["offers"][-1]["reasons"] == ["The channel has no build of pytorch-cuda-mac 1.4.0."]


def test_formats_1_and_2(install, channel):
    def format_2(catalog):
        locks = {
            "torch": {key: catalog["locks"]["torch"][key] for key in ("environment", "specs", "packages")}
        }
        kept = ("page", "extras", "packages", "frozen", "micromamba", "history")
        return {**{key: catalog[key] for key in kept}, "version": 2, "locks": locks}

    rewrite_catalog(channel, format_2)
    report, _ = install(channel.root)
    assert (report["environment"], report["revision"]) == ("torch", 1)
    rewrite_catalog(
        channel, lambda old: {"version": 1, **{k: old[k] for k in ("page", "extras", "packages")}}
    )
    shown = install(channel.root, status=1)[1]
    assert "1. pytorch-1.0.1-cuda10.0" in shown and "has no micromamba" in shown and "Miniforge" in shown


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda catalog: {**catalog, "version": 4}, "channel of format 4"),
        (lambda catalog: [], "is damaged"),
        (lambda catalog: {**catalog, "frozen": {}}, "is damaged"),
        (lambda catalog: json.loads(json.dumps(catalog).replace("frozen/noarch/", "../")), "is damaged"),
    ],
)
def test_a_catalog_that_cannot_be_used(install, channel, change, cause):
    rewrite_catalog(channel, change)
    assert cause in install(channel.root, status=1)[1]


def test_an_empty_channel(install, tmp_path):
    assert "no PyTorch or TensorFlow" in install(open_channel(tmp_path / "c", create=True).root, status=1)[1]


@pytest.mark.parametrize("saved", [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")])
def test_the_pins_of_an_environment_file(saved):
    data = saved((REPOSITORY / "environments/pytorch-cuda-10.0.yml").read_bytes())
    assert name_in(data) == "pytorch-cuda-10.0"
    assert pins_in(data).items() >= {"pytorch-cuda-mac": "1.0.1", "cudatoolkit-mac": "10.0"}.items()
    other = (
        b"channels:\n- tensorflow\ndependencies:\n- 'macgpu::PyTorch==1.7.1'  # - tensorflow\n- python>=3\n"
    )
    assert pins_in(saved(other)) == {"pytorch-cuda-mac": "1.7.1", "python": ""}
