"""Channels of formats 1 and 2 stay readable, and the channel's docs stay true."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from macgpu.channel import add_extras, layout, open_channel
from macgpu.checksums import checksums
from macgpu.cli import cli
from support.channels import findings, lose_catalogs, offered, run, snapshot
from support.cli import REPOSITORY
from support.locks import add_lock
from support.old_channels import RELEASED_FINGERPRINT, description, old_channel
from support.packages import stub_channel

VERSION_1 = description(1)
MANUAL = (REPOSITORY / "docs/channel.md").read_text()
FORMAT = (REPOSITORY / "docs/internals/channel-format.md").read_text()


@pytest.fixture
def version_1(tmp_path):
    return old_channel(1, tmp_path / "version 1")


def test_a_version_1_channel_can_be_read_and_changed(version_1, make):
    assert findings("verify", channel=version_1) == []
    toolkit, old = open_channel(version_1).entries()
    assert (toolkit.stack, toolkit.fingerprint, toolkit.tested_on_mac) == ("10.0", RELEASED_FINGERPRINT, True)
    assert old.yank_reason == "Crashes at import"

    assert "name-taken" in run("publish", make("old"), channel=version_1, status=1).stderr
    run("publish", make("new", depends=["cudatoolkit-mac 10.0"]), channel=version_1)
    run("yank", old.filename, "--undo", channel=version_1)
    assert set(offered(version_1)) == {toolkit.filename, old.filename, "new-1.0-0.conda"}
    assert findings("verify", channel=version_1) == []


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return old == new


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "command", [["verify", "--repair"], ["yank", "old-1.0-0", "--reason", "Crashes at import"]]
)
def test_nothing_that_an_old_catalog_holds_is_lost(tmp_path, version, command):
    folder = old_channel(version, tmp_path / "old")
    before, listed = (
        json.loads((folder / layout.CATALOG).read_text()),
        run("list", "--json", channel=folder).stdout,
    )
    run(*command, channel=folder)
    after = json.loads((folder / layout.CATALOG).read_text())
    assert is_within({**before, "version": 3, "page": after["page"]}, after)
    assert run("list", "--json", channel=folder).stdout == listed
    assert (folder / layout.CATALOG_COPY).read_bytes() == (folder / layout.CATALOG).read_bytes()
    assert findings("verify", channel=folder) == []


def test_a_version_2_lock_verifies_and_moves_to_the_exact_text_with_the_next_change(version_2, make):
    before = snapshot(version_2)
    assert findings("verify", channel=version_2) == []
    assert "no checksums yet" in run("verify", channel=version_2).stderr
    assert snapshot(version_2) == before

    run("publish", make("new"), channel=version_2)
    pins = yaml.safe_load((version_2 / "environments/lab.lock.yml").read_text())["dependencies"]
    files = (version_2 / "osx-64/app-1.0-0.conda", version_2 / "frozen/noarch/six-1.0-0.conda")
    assert pins == [f"{file.name[:3]}==1.0=0[md5={checksums(file).md5}]" for file in files]
    assert run("verify", channel=version_2).stderr == ""


def test_a_version_2_lock_is_revision_1_and_can_be_restored(version_2):
    add_lock(open_channel(version_2), "lab", version="2.0", with_file=True)
    run("lock", "restore", "lab", 1, channel=version_2)
    assert open_channel(version_2).catalog().locks["lab"].specs == ("app",)
    assert findings("verify", channel=version_2) == []


def test_a_version_2_journal_is_finished(tmp_path):
    folder = old_channel(2, tmp_path / "interrupted", ("files", "interrupted"))
    assert findings("verify", channel=folder) == []
    assert not (folder / ".macgpu/staging").exists()
    pruned = [entry.path for entry in open_channel(folder).catalog().all_packages() if entry.pruned]
    assert pruned == ["frozen/noarch/six-0.9-0.conda", "osx-64/gone-1.0-0.conda", "noarch/old-1.0-0.tar.bz2"]
    assert not any((folder / path).exists() for path in pruned)


def test_a_version_2_mirror_with_no_catalog_is_repaired(version_2, make):
    before, indexed = open_channel(version_2).catalog(), offered(version_2)
    shutil.rmtree(version_2 / ".macgpu")
    lose_catalogs(version_2)
    report = run("verify", "--repair", channel=version_2).stdout
    assert "only its name is known" in report and "are lost, so the file was taken as it was found" in report
    assert (open_channel(version_2).catalog().locks, offered(version_2)) == (before.locks, indexed)
    assert "name-taken" in run("publish", make("gone", files={"a": b""}), channel=version_2, status=1).stderr
    run("patch", "gone-1.0-0", "--depends", "six", "--reason", "Only its name is left", channel=version_2)
    assert findings("verify", "--repair", channel=version_2) == []


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_version_2_catalog_that_is_older_than_the_indexes_undoes_no_yank(version_2, is_upgraded):
    older = json.loads((version_2 / layout.CATALOG).read_text())
    older["packages"]["noarch/old-1.0-0.tar.bz2"]["yank_reason"], older["page"] = None, "of that time"
    if is_upgraded:
        run("verify", "--repair", channel=version_2)
    (version_2 / layout.CATALOG).write_text(json.dumps(older))
    assert "older than the indexes" in run("prune", channel=version_2, status=1).stderr
    found = findings("verify", "--repair", channel=version_2)
    assert (("history-lost", "noarch/old-1.0-0.tar.bz2") in found) != is_upgraded
    assert set(offered(version_2)) == {"app-1.0-0.conda"}


@pytest.mark.slow
def test_a_secret_that_an_earlier_release_published_is_found_and_not_mirrored(channel, tmp_path, monkeypatch):
    text = b"channels: [https://ann:hunter2secret@example.org/c]\ndependencies: [base]\n"
    monkeypatch.setattr("macgpu.channel.storage.extras.require_no_secret", lambda *arguments: None)
    add_extras(open_channel(channel), {"environments/lab.yml": text})
    assert findings("verify", channel=channel, status=1) == [("published-secret", "environments/lab.yml")]
    for command in (["verify"], ["mirror", tmp_path / "copy"]):
        output = run(*command, channel=channel, status=1).output
        assert "environments/lab.yml" in output and "hunter2" not in output
    assert not (tmp_path / "copy").exists()


@pytest.fixture
def journal(version_1):
    staging = version_1 / ".macgpu/staging"
    staging.mkdir()
    for path, name in VERSION_1["interrupted"]["staged"].items():
        (version_1 / path).rename(staging / name)
    (staging / "journal.json").write_text(VERSION_1["interrupted"]["journal"])
    return staging / "journal.json"


def test_a_version_1_journal_is_finished(version_1, journal):
    assert findings("verify", channel=version_1) == []
    assert not journal.parent.exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 3}', "Upgrade macgpu"),
        ('{"version": 2, "moves": [], "deletions": ["../outside"]}', "is damaged"),
        ('{"version": 1, "mov', "is damaged"),
        ('{"version": 1, "moves": [["3.new", "../outside"]]}', "is damaged"),
    ],
)
def test_a_journal_that_cannot_be_followed_is_left_alone(version_1, journal, make, text, words):
    journal.write_text(text)
    before = snapshot(version_1)
    assert words in run("publish", make("a"), channel=version_1, status=1).stderr
    assert snapshot(version_1) == before


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_channel_can_be_checked_without_the_right_to_write(channel, make):
    paths = [channel, *channel.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        run("verify", channel=channel)
        run("publish", make("a"), "--dry-run", channel=channel)
        assert "Permission denied" in run("publish", make("a"), channel=channel, status=1).stderr
    finally:
        for path in paths:
            path.chmod(0o755)


def first_column(heading):
    section = FORMAT.split(f"# {heading}\n")[1].split("\n#")[0]
    cells = re.findall(r"^\| (`.*?`) \|", section, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(.*?)`", cell)}


def test_the_manual_lists_every_key_of_the_listing(channel):
    (row,) = json.loads(run("list", "--json", channel=channel).stdout)["packages"]
    assert first_column("JSON") == set(row)


def test_the_manual_says_which_paths_are_public():
    rows = re.findall(r"^\| `(\S+)` \| (yes|no) \|", FORMAT, re.MULTILINE)
    assert {*layout.CATALOGS, layout.PAGE, layout.DOCTOR, layout.MUTEX} < {path for path, _ in rows}
    for path, public in rows:
        assert layout.is_public(path.replace("SUBDIR", "noarch")) == (public == "yes"), path


@pytest.mark.slow
def test_the_manuals_commands_run(tmp_path, make, monkeypatch):
    make("cudatoolkit-mac", "10.0")
    make("cudnn-mac", "7.4.2", "cuda100_external_2", depends=["cudatoolkit-mac 10.0"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MACGPU_CONDA_FORGE", str(stub_channel(tmp_path / "forge", {})))
    for version in ("1.0", "2.0", "3.0"):
        add_lock(open_channel(tmp_path / "channel", create=True), "vision", version=version)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
    commands = [shlex.split(line, comments=True) for line in blocks.splitlines()]
    assert {command[1] for command in commands} == {
        "publish",
        "list",
        "patch",
        "yank",
        "lock",
        "prune",
        "verify",
    }
    for _, *words in commands:
        expanded = [str(path) for word in words for path in (Path().glob(word) if "*" in word else [word])]
        result = CliRunner().invoke(cli, expanded, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert len(offered(tmp_path / "channel")) == 2
