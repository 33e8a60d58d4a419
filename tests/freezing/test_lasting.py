"""A lock keeps its name and its packages."""

import json
from dataclasses import replace

import pytest

from macgpu.channel import open_channel
from support.channels import findings, run, snapshot
from support.machos import gpu_library
from support.mock_conda_forge import codes, library, pins, said, versions
from support.packages import make_package


def names(report):
    return [(row["name"], row["environment"], row["action"]) for row in report["environments"]]


def as_the_last_release_left_it(channel, name, **changes):
    """Its locks have no request, and are named after the file."""
    opened = open_channel(channel)
    with opened.transaction() as change:
        catalog = opened.catalog()
        lock = replace(catalog.locks["lab"], request={}, environment_file="", **changes)
        opened.save(change, catalog.with_lock(name, lock))


def test_files_called_environment_get_their_own_locks(upstream, channel):
    vision = upstream.file("app", name="vision", path="vision/environment.yml")
    speech = upstream.file("base", name="Noë", path="speech/environment.yml")
    nameless = upstream.file("base", name="base", path="text mining/Environment.yaml")
    assert names(upstream.report(vision, speech, nameless, channel=channel)) == [
        ("vision", "vision", "frozen"),
        ("Noe", "Noë", "frozen"),
        ("text-mining", "text-mining", "frozen"),
    ]
    assert (len(pins(channel, "vision")), len(pins(channel, "Noe"))) == (2, 1)
    assert {action for *_, action in names(upstream.report(channel=channel))} == {"unchanged"}


def test_another_environments_lock_is_never_replaced(upstream, channel):
    upstream.freeze(upstream.file("app", name="dl", path="a/environment.yml"), channel=channel)
    namesake = upstream.file("base", name="dl", path="b/environment.yml")
    other = upstream.file("base", name="other", path="b/lab.yml")
    before = snapshot(channel)
    for arguments in ([namesake], [other], [other, "--name", "DL"]):
        assert "--name" in said(upstream.report(*arguments, channel=channel, status=1), "other-environment")
    assert snapshot(channel) == before

    assert names(upstream.report(namesake, "--name", "second", channel=channel)) == [
        ("second", "dl", "frozen")
    ]
    assert names(upstream.report(namesake, channel=channel)) == [("second", "dl", "unchanged")]
    assert names(upstream.report(namesake, "--name", "dl", channel=channel)) == [("dl", "dl", "updated")]


def test_names_that_no_lock_can_have(upstream, channel, tmp_path):
    def refusal(*arguments):
        return upstream.freeze(*arguments, channel=channel, status=1).stderr

    assert "named as a lock" in refusal(channel / "environments/lab.lock.yml")
    assert "cannot be named `../x`" in refusal(upstream.file("app"), "--name", "../x")
    assert "Two different files" in refusal(upstream.file("app"), upstream.file("base", path="Lab.yaml"))


def test_an_old_lock_is_already_frozen_and_keeps_its_name(upstream, channel):
    as_the_last_release_left_it(channel, "environment", environment="vision")
    vision = upstream.file("app", name="vision", path="vision/environment.yml")
    assert names(upstream.report(vision, channel=channel)) == [("environment", "vision", "unchanged")]
    speech = upstream.file("base", name="speech", path="speech/environment.yml")
    assert names(upstream.report(speech, channel=channel)) == [("speech", "speech", "frozen")]


def test_nothing_else_moves_and_update_package_moves_one(upstream, channel):
    upstream.add("base", "2.0", files=library("libbase"))
    upstream.add("app", "2.0", depends=["base"])
    upstream.add("tqdm", "1.0")
    upstream.add("tqdm", "2.0", depends=["base >=2"])
    upstream.freeze(upstream.file("app", "tqdm"), channel=channel)
    assert versions(channel) == {"app": "1.0", "base": "1.0", "tqdm": "1.0"}
    upstream.freeze("lab.yml", "--update-package", "app", channel=channel)
    assert versions(channel) == {"app": "2.0", "base": "1.0", "tqdm": "1.0"}
    upstream.add("app", "3.0", depends=["base"])
    upstream.freeze(
        "lab.yml", "--update-package", "tqdm", channel=channel
    )  # Its new version needs the new base.
    assert versions(channel) == {"app": "2.0", "base": "2.0", "tqdm": "2.0"}
    assert (
        "none of these locks" in upstream.freeze("--update-package", "tdqm", channel=channel, status=1).stderr
    )

    run("lock", "restore", "lab", "1", channel=channel)
    assert names(upstream.report(channel=channel)) == [("lab", "lab", "unchanged")]
    assert versions(channel) == {"app": "1.0", "base": "1.0"}


def test_a_withdrawn_package_comes_from_frozen(upstream, channel):
    upstream.remove("app-1.0-0.conda")
    upstream.add("base", "2.0", files=library("libbase"))
    upstream.freeze(upstream.file("app", name="new"), channel=channel)
    assert pins(channel, "new") == ["app=1.0=0", "base=2.0=0"]
    assert findings("verify", channel=channel) == []


def test_a_newer_build_in_the_channel_is_an_update_if_the_file_allows_it(forge, gpu_channel, tmp_path):
    forge.freeze(forge.file("pytorch=1.0"), channel=gpu_channel)
    assert codes(forge.report("lab.yml", channel=gpu_channel)) == []  # The file rules 1.7.1 out.
    depends = ["python 3.6.*", "cudatoolkit-mac 10.0.*", "cudnn-mac", "numpy"]
    files = {"lib/libtorch.dylib": gpu_library()}
    run(
        "publish",
        make_package(
            tmp_path, "pytorch-cuda-mac", "1.0.1", "1", build_number=1, depends=depends, files=files
        ),
        channel=gpu_channel,
    )
    notice = said(forge.report("lab.yml", channel=gpu_channel), "update-available")
    assert "pytorch-cuda-mac-1.0.1-0 -> pytorch-cuda-mac-1.0.1-1" in notice
    report = forge.report("lab.yml", "--update-package", "pytorch", channel=gpu_channel)
    assert (report["environments"][0]["added"], codes(report)) == (
        ["osx-64/pytorch-cuda-mac-1.0.1-1.conda"],
        [],
    )


def test_an_old_lock_on_a_cpu_build_is_told_of_the_gpu_build(forge, channel, python_world, monkeypatch):
    with monkeypatch.context() as patch:  # Freeze as the last release did.
        patch.setattr("macgpu.freezing.solving.GPU_BUILDS_ONLY", ())
        patch.setattr("macgpu.freezing.requests.translate", lambda spec: (spec,))
        forge.freeze(file := forge.file("python=3.7", "pytorch=1.7.1"), channel=channel)
    as_the_last_release_left_it(channel, "lab")
    run("publish", *(python_world.folder / "built").iterdir(), channel=channel)
    report = forge.report(file, channel=channel)
    assert names(report) == [("lab", "lab", "unchanged")] and ("cpu-build", "lab") in codes(report)
    assert "pytorch-1.7.1-0 -> pytorch-cuda-mac-1.7.1-0" in said(report, "update-available")
    forge.freeze("lab.yml", "--update-package", "pytorch", channel=channel)
    assert {"pytorch=1.7.1=macgpu_0", "pytorch-cuda-mac=1.7.1=0"} <= set(pins(channel))


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_a_name_that_the_channel_has_with_other_bytes_is_refused(upstream, channel, tmp_path, options):
    upstream.add("six")
    run("publish", make_package(tmp_path, "six", files={"share/six": b"ours"}), channel=channel)
    run("yank", "six-1.0-0.conda", "--reason", "x", channel=channel)
    report = upstream.report(upstream.file("six"), *options, channel=channel, status=1)
    assert codes(report) == [("name-taken", "frozen/osx-64/six-1.0-0.conda")]


def test_a_record_with_a_conditional_dependency_is_excluded_for_that_reason(upstream, channel):
    upstream.add("app", "2.0", depends=['base[when="__win"]'])
    report = upstream.report("lab.yml", "--update", channel=channel)
    assert codes(report) == [("build-excluded", "app-2.0-0")] and "when=" in said(report, "build-excluded")
    assert versions(channel)["app"] == "1.0"


def test_a_mirror_that_keeps_its_files_in_one_flat_folder(upstream, channel):
    (flat := upstream.folder / "pool").mkdir()
    upstream.add("tqdm").rename(flat / "tqdm-1.0-0.conda")
    index = json.loads((path := upstream.root / "osx-64/repodata.json").read_text())
    path.write_text(
        json.dumps({**index, "info": {"subdir": "osx-64", "base_url": flat.as_uri()}, "repodata_version": 2})
    )
    upstream.freeze(upstream.file("tqdm"), channel=channel)
    (channel / "frozen/osx-64/tqdm-1.0-0.conda").unlink()
    assert upstream.report(channel=channel)["restored"] == ["frozen/osx-64/tqdm-1.0-0.conda"]
