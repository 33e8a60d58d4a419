"""Run again, `install` brings its environment to the current lock, and a failure leaves it as it was."""

import json
import os
import signal
import subprocess

import pytest

from macgpu.channel import add_extras, publish
from macgpu.channel.upkeep.yanking import yank
from support.channels import run, snapshot
from support.clients import installed
from support.hosting import wait_for
from support.owners import (
    IN_TORCH,
    PYTHON,
    TORCH_BUILDS,
    framework,
    freeze_by_hand,
    third_party,
    torch_packages,
)
from support.packages import index_folder, make_package

pytestmark = pytest.mark.slow

CLIENTS = [pytest.param("conda", marks=pytest.mark.optin), "conda-4.9", "micromamba-2.5"]
SLOWER = [*(pytest.param(kind, marks=pytest.mark.optin) for kind in ("conda", "conda-4.9")), "micromamba-2.5"]


def freeze_again(channel, folder, *more):
    """six moves on, ca-certificates goes, and tqdm comes."""
    packages = torch_packages(folder) | {"six": third_party(folder, "six", "2.0")}
    del packages["ca-certificates"]
    freeze_by_hand(channel, "torch", TORCH_BUILDS, [*packages.values(), third_party(folder, "tqdm"), *more])


def add(owner, prefix, channel):
    owner.client.run("install", "-y", "-p", prefix, "--override-channels", "-c", channel.as_uri(), "mine")


def with_add_on(owner, channel, folder, **index):
    owner.install(channel.root, "--yes")
    make_package(folder / "public/osx-64", "mine", files={"share/mine": b""}, **index)
    add(owner, owner.envs / "torch", index_folder(folder / "public"))
    (owner.envs / "torch/my notes.txt").write_text("mine")
    return owner.envs / "torch"


@pytest.mark.parametrize("kind", CLIENTS)
def test_it_says_what_will_change_and_keeps_what_the_owner_added(channel, new_owner, tmp_path, kind):
    owner = new_owner(kind)
    prefix = with_add_on(owner, channel, tmp_path, depends=["six"])
    freeze_again(channel, tmp_path)
    (channel.root / TORCH_BUILDS[1]).unlink()  # What stays is not downloaded again.

    shown = owner.install(channel.root, "--yes").stdout
    for line in ("revision 2", "remove ca-certificates 1.0 0", "change six 1.0 0 -> 2.0 0", "add    tqdm"):
        assert line in shown
    assert installed(prefix).keys() == IN_TORCH - {"ca-certificates"} | {"tqdm", "mine"}
    assert sorted(path.name for path in (prefix / "share").iterdir()) == ["ipykernel", "mine", "six", "tqdm"]
    assert (prefix / "share/six").read_text() == "2.0" and (prefix / "my notes.txt").exists()
    assert not list(owner.envs.glob(".torch*"))


@pytest.mark.parametrize("kind", SLOWER)
def test_an_add_on_that_conflicts_with_the_new_lock_stops_the_update(channel, new_owner, tmp_path, kind):
    owner = new_owner(kind)
    prefix = with_add_on(owner, channel, tmp_path, depends=["six <2"])
    before = snapshot(prefix)
    freeze_again(channel, tmp_path)
    assert "a package that you added: mine" in owner.install(channel.root, "--yes", status=1).stderr
    assert snapshot(prefix) == before and not list(owner.envs.glob(".torch*"))


def test_no_is_no_and_a_dry_run_changes_nothing(channel, new_owner, tmp_path):
    owner, prefix = new_owner(), tmp_path / "Données" / "my env"
    owner.install(channel.root, "--prefix", prefix, "torch")
    freeze_again(channel, tmp_path)
    before = snapshot(prefix), snapshot(owner.home / ".conda")
    assert "left as it was" in owner.install(channel.root, typed="\nn\n").stdout
    assert "--yes" in owner.install(channel.root, status=1).stderr
    report = json.loads(owner.install(channel.root, "--dry-run", "--json").stdout)
    assert (report["environment"], report["revision"], report["prefix"]) == ("torch", 2, str(prefix))
    assert {"name": "six", "before": "1.0 0", "after": "2.0 0"} in report["changes"]
    assert (snapshot(prefix), snapshot(owner.home / ".conda")) == before

    yank(channel, TORCH_BUILDS[1].partition("/")[2], "Wrong results.")
    assert "has been yanked (Wrong results)" in owner.install(channel.root, "--yes", status=1).stderr
    assert snapshot(prefix) == before[0]


@pytest.mark.parametrize(
    ("number", "is_update"),
    [
        (signal.SIGTERM, True),
        (signal.SIGKILL, True),
        *(
            pytest.param(number, False, marks=pytest.mark.optin)
            for number in (signal.SIGTERM, signal.SIGKILL)
        ),
    ],
)
def test_a_run_that_is_ended_while_the_client_works_is_undone(
    channel, new_owner, tmp_path, number, is_update
):
    owner, started = new_owner(), tmp_path / "started"
    prefix = owner.envs / "torch"
    if is_update:
        owner.install(channel.root, "--yes")
    before = snapshot(prefix)
    script = f'[ -e "{started}" ] || {{ touch "{started}"; sleep 600; }}\n'.encode()
    freeze_again(channel, tmp_path, third_party(tmp_path, "slow", files={"bin/.slow-post-link.sh": script}))
    command = owner.command(channel.root, "--yes")
    with subprocess.Popen(command, env=owner.environment(), start_new_session=True) as child:
        try:
            wait_for(lambda: started.exists() or child.poll() is not None)
            assert "still running" in owner.install(channel.root, "--yes", status=1).stderr
        finally:
            os.killpg(child.pid, number)
    if number == signal.SIGTERM:
        assert child.returncode == 130 and snapshot(prefix) == before
    shown = owner.install(channel.root, "--yes").stdout
    assert ("was cut short" in shown) == (number == signal.SIGKILL)
    assert installed(prefix).keys() == IN_TORCH - {"ca-certificates"} | {"tqdm", "slow"}
    assert not list(owner.envs.glob(".torch*"))


def test_it_never_touches_an_environment_that_it_did_not_make(lab, new_owner):
    owner = new_owner()
    (owner.envs / "torch/conda-meta").mkdir(parents=True)
    (owner.envs / "torch/conda-meta/history").write_text("mine")
    before = snapshot(owner.envs)
    for options in ([], ["--prefix", owner.envs], ["--prefix", owner.envs / "torch/conda-meta/history"]):
        assert "did not make it" in owner.install(lab.root, "--yes", *options, status=1).stderr
    assert snapshot(owner.envs) == before


def test_a_patch_and_other_bytes_under_one_name_reach_the_environment(channel, new_owner, tmp_path):
    owner = new_owner()
    owner.install(channel.root, "--yes")
    run(
        "patch",
        "pytorch-cuda-mac-1.0.1-0.conda",
        "--depends",
        "six <9",
        "--reason",
        "Why.",
        channel=channel.root,
    )
    record = owner.envs / "torch/conda-meta/six-1.0-0.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "sha256": "0" * 64}))
    assert "change six 1.0 0 (installed again)" in owner.install(channel.root, "--yes").stdout
    records = installed(owner.envs / "torch")
    assert "six <9" in records["pytorch-cuda-mac"]["depends"] and records["six"]["sha256"] != "0" * 64


@pytest.mark.parametrize("kind", SLOWER)
def test_a_noarch_package_moves_along_to_a_newer_python(channel, new_owner, tmp_path, kind):
    owner = new_owner(kind)
    files = {"site-packages/pure.txt": b""}
    pure = third_party(tmp_path, "pure", files=files, subdir="noarch", noarch="python", depends=["python"])
    for version in ("3.6.15", "3.7.12"):
        python = third_party(tmp_path, "python", version, files={"bin/python": PYTHON})
        freeze_by_hand(channel, "torch", TORCH_BUILDS, [python, pure])
        owner.install(channel.root, "--yes")
    assert [path.parts[-3] for path in (owner.envs / "torch").rglob("pure.txt")] == ["python3.7"]


FILE = "name: Noë\r\nchannels: [macgpu, conda-forge, nodefaults]\r\ndependencies:\r\n  - six\r\n  - {}\r\n"


@pytest.mark.parametrize("kind", SLOWER)
def test_without_a_lock_it_installs_the_environment_file(channel, new_owner, tmp_path, kind):
    owner = new_owner(kind, "3.6" if kind == "conda" else "2.7")
    for name, version, files in (("six", "3.0", {}), ("python", "3.6.15", {"bin/python": PYTHON})):
        make_package(tmp_path / "forge/osx-64", name, version, files=files)
    owner.client.offer_publicly("conda-forge", index_folder(tmp_path / "forge"))
    add_extras(channel, {"environments/lab.yml": FILE.format("pytorch-cuda-mac=1.0").encode()})
    assert "has no lock for it" in owner.install(channel.root, "lab", "--yes").stdout
    records = installed(owner.envs / "Noë")
    assert (records["six"]["version"], records["pytorch-cuda-mac"]["version"]) == ("3.0", "1.0.1")
    freeze_by_hand(channel, "lab", TORCH_BUILDS, [third_party(tmp_path, "six", "2.0")])
    assert "change six 3.0 0 -> 2.0 0" in owner.install(channel.root, "--yes").stdout


def test_a_solve_that_brings_a_build_for_other_gpus_is_undone(channel, new_owner, tmp_path):
    owner = new_owner()
    owner.client.offer_publicly(
        "conda-forge", index_folder(make_package(tmp_path / "f/osx-64", "six").parents[1])
    )
    publish(channel, [framework(tmp_path, "tensorflow-gpu-mac", "1.1.0", "10.0", gpus=[61])])
    publish(channel, [framework(tmp_path, "tensorflow-gpu-mac", "1.12.0", "10.0")])
    add_extras(channel, {"environments/lab.yml": FILE.format("tensorflow-gpu-mac <1.2").encode()})
    assert "no code for the GeForce GT 650M" in owner.install(channel.root, "lab", "--yes", status=1).stderr
    assert not (owner.envs / "Noë").exists()
