"""`macgpu patch` corrects the index, and leaves the file alone."""

import json

import pytest

from macgpu.channel import open_channel
from support.channels import findings, offered, run, snapshot
from support.clients import Client, installed
from support.locks import add_lock

KERNELS = "kernels-mac-1.0-cuda100_0.conda"
OURS = ["cudatoolkit-mac >=10.0,<10.1.0a0", "cudnn-mac >=7.4.2,<8"]
NUMPY = ("--depends", "numpy >=1.16,<1.20")


def patch(channel, *options, file=KERNELS, reason="Crashes with 1.20", status=0):
    return run("patch", file, *options, "--reason", reason, channel=channel, status=status)


def test_a_spec_replaces_the_one_of_its_name_and_the_file_stays(stack):
    before = offered(stack)
    patch(stack, *NUMPY, "--depends", "six", "--constrains", "keras <2.3")
    patched = {"depends": [*OURS, "numpy >=1.16,<1.20", "six"], "constrains": ["keras <2.3"]}
    assert offered(stack) == {**before, KERNELS: before[KERNELS] | patched}
    assert findings("verify", channel=stack) == []
    assert "patched (depends numpy >=1.16,<1.20): Crashes with 1.20" in run("list", channel=stack).stdout
    assert "numpy &gt;=1.16,&lt;1.20" in (page := (stack / "index.html").read_text())
    assert "Crashes with 1.20" in page


def test_patches_add_up_and_one_undo_takes_all_back(stack):
    before = offered(stack), (stack / "index.html").read_text()
    patch(stack, *NUMPY, "--depends", "six")
    report = json.loads(patch(stack, "--drop", "NumPy", "--json", reason="Unused").stdout)
    assert offered(stack)[KERNELS]["depends"] == [*OURS, "six"]
    assert [(each["name"], each["specs"], each["reason"]) for each in report["packages"][0]["patches"]] == [
        ("numpy", [], "Unused"),
        ("six", ["six"], "Crashes with 1.20"),
    ]
    run("patch", KERNELS, "--undo", channel=stack)
    assert (offered(stack), (stack / "index.html").read_text()) == before


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("numpy<1.20", "numpy <1.20"),
        (" NumPy  <1.20 ", "numpy <1.20"),
        ("numpy >=1.16, <1.20", "numpy >=1.16,<1.20"),
        ("numpy=1.19", "numpy 1.19.*"),
        ("numpy==1.19.5", "numpy ==1.19.5"),
        ("numpy 1.19.* py36*", "numpy 1.19.* py36*"),
    ],
)
def test_a_spec_is_stored_as_old_clients_read_it(stack, typed, stored):
    patch(stack, "--depends", typed)
    assert offered(stack)[KERNELS]["depends"] == [*OURS, stored]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--depends", "numpy >>1"], 1, "not a dependency"),
        (["--depends", "conda-forge::numpy"], 1, "not a dependency"),
        (["--depends", "cudnn-mac >=7.6"], 1, "the channel has only 7.4.2"),
        (["--depends", "cudatoolkit-mac 10.1.*"], 1, "built for CUDA 10.0"),
        (["--depends", "kernels-mac"], 1, "cannot depend on"),
        (["--drop", "nunpy"], 1, "cudatoolkit-mac, cudnn-mac, numpy"),
        (["--undo"], 2, "no change and no reason"),
        ([], 2, "Give --depends"),
    ],
)
def test_a_patch_that_would_break_the_package_is_refused(stack, options, status, words):
    before = snapshot(stack)
    assert words in patch(stack, *options, status=status).stderr
    assert snapshot(stack) == before


def test_a_dry_run_and_a_repeat_change_nothing(stack):
    before = snapshot(stack)
    assert "Would patch" in patch(stack, *NUMPY, "--dry-run").stdout
    assert "Already patched" in patch(stack, "--depends", "numpy >=1.16").stdout
    assert snapshot(stack) == before


def test_it_outlasts_a_yank_a_repair_and_publishing_the_file_again(stack, tmp_path):
    patch(stack, *NUMPY)
    patched = offered(stack)
    run("yank", KERNELS, "--reason", "For now", channel=stack)
    run("verify", "--repair", channel=stack)
    run("yank", KERNELS, "--undo", channel=stack)
    (stack / "osx-64" / KERNELS).unlink()
    run("publish", tmp_path / "built" / KERNELS, channel=stack)
    (stack / "osx-64/repodata.json").unlink()
    run("verify", "--repair", channel=stack)
    assert offered(stack) == patched


def test_it_warns_of_each_lock_that_names_the_package(channel):
    add_lock(open_channel(channel), "with", "osx-64/base-1.0-0.conda")
    add_lock(open_channel(channel), "without")
    for spec, code in (("six <2", "lock-affected"), ("six >=2", "stale-lock")):
        found = findings("patch", "base-1.0-0", "--depends", spec, "--reason", "x", channel=channel)
        assert found == [(code, "environments/with.lock.yml")]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [pytest.param("conda-4.9", marks=pytest.mark.optin), "micromamba"])
def test_a_client_follows_the_patch(tmp_path, make, kind):
    channel = tmp_path / "macgpu"
    run("publish", make("a", "1.0"), make("a", "2.0"), make("b", depends=["a"]), channel=channel)
    patch(channel, "--depends", "a<2", file="b-1.0-0")
    Client(tmp_path / "home", kind).create(tmp_path / "env", [channel], "b")
    assert installed(tmp_path / "env")["a"]["version"] == "1.0"
