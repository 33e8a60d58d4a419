"""Channels of format 1 stay readable, and the channel's docs stay true."""

import json
import os
import re
import shlex
from pathlib import Path
from string import Template

import pytest
import yaml
from click.testing import CliRunner

from macgpu.channel import layout, open_channel
from macgpu.checksums import checksums
from macgpu.cli import cli
from support.channels import findings, offered, run, snapshot
from support.cli import REPOSITORY
from support.packages import make_package, stub_channel

RELEASED_FINGERPRINT = "7ea3be705f5a3586ea9811d09e456b0b"  # Of cudatoolkit-mac-10.0-cuda100_0, by macgpu 0.1.
VERSION_1 = yaml.safe_load(
    Path(__file__).with_name("version-1.yaml").read_text().replace("5eed", RELEASED_FINGERPRINT)
)
MANUAL = (REPOSITORY / "docs/channel.md").read_text()
FORMAT = (REPOSITORY / "docs/internals/channel-format.md").read_text()


@pytest.fixture
def version_1(tmp_path):
    folder, figures = tmp_path / "version 1", {}
    for label, package in VERSION_1["packages"].items():
        path = make_package(folder / package.get("subdir", "osx-64"), **package)
        figures |= {f"{label}_{key}": value for key, value in vars(checksums(path)).items()}
    for path, text in VERSION_1["files"].items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(Template(text).substitute(figures))
    return folder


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


@pytest.mark.parametrize(
    "command", [["list"], ["verify", "--repair"], ["yank", "old-1.0-0", "--reason", "Crashes at import"]]
)
def test_nothing_that_a_version_1_catalog_holds_is_lost(version_1, command):
    def stored():
        return {**json.loads((version_1 / layout.CATALOG).read_text()), "page": "is made again"}

    before = stored()
    run(*command, channel=version_1)
    assert stored() == before
    rows = json.loads(run("list", "--json", channel=version_1).stdout)["packages"]
    for row in rows:
        facts = before["packages"].pop(f"{row['subdir']}/{row['filename']}")
        known = facts.pop("record") | facts | {"filename": row["filename"]}
        assert row == {key: known[key] for key in row}
    assert before["packages"] == {}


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
    assert {layout.CATALOG, layout.PAGE, layout.DOCTOR, layout.MUTEX} < {path for path, _ in rows}
    for path, public in rows:
        assert layout.is_public(path.replace("SUBDIR", "noarch")) == (public == "yes"), path


@pytest.mark.slow
def test_the_manuals_commands_run(tmp_path, make, monkeypatch):
    make("cudatoolkit-mac", "10.0")
    make("cudnn-mac", "7.4.2", "cuda100_external_0", depends=["cudatoolkit-mac 10.0.*"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MACGPU_CONDA_FORGE", str(stub_channel(tmp_path / "forge", {})))
    blocks = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
    commands = [shlex.split(line, comments=True) for line in blocks.splitlines()]
    assert {command[1] for command in commands} == {"publish", "list", "patch", "yank", "prune", "verify"}
    for _, *words in commands:
        expanded = [str(path) for word in words for path in (Path().glob(word) if "*" in word else [word])]
        result = CliRunner().invoke(cli, expanded, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert len(offered(tmp_path / "channel")) == 2
