"""Opening a channel, listing it, and its extras."""

import json
import shutil
import subprocess

import pytest

from macgpu.channel import add_extras, layout, open_channel, publish
from macgpu.errors import MacgpuError
from support.channels import findings, moments, offered, run, snapshot, unstamped
from support.cli import REPOSITORY


@pytest.mark.parametrize(
    "leftovers",
    [None, [], [".DS_Store", "._x", ".gitkeep"], ["README.md"]]
    + [[f"{folder}/.DS_Store"] for folder in layout.FOLDERS],
)
def test_a_missing_or_empty_folder_becomes_a_channel(tmp_path, leftovers):
    folder = tmp_path / "a" / "b"
    if leftovers is not None:
        folder.mkdir(parents=True)
        for name in leftovers:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
    assert open_channel(folder, create=True).entries() == []
    assert offered(folder) == {}
    assert unstamped(folder, "noarch")["info"] == {"subdir": "noarch"}
    assert json.loads((folder / "macgpu-channel.json").read_text())["version"] == 3
    run("verify", channel=folder)


@pytest.mark.parametrize("name", ["thesis.txt", "index.html", "noarch/repodata.json", "osx-64", ".git/HEAD"])
def test_a_folder_that_holds_something_else_is_left_alone(tmp_path, make, name):
    folder = tmp_path / "other"
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_text("mine")
    before = snapshot(folder)
    for command in (["publish", make("a")], ["list"], ["verify", "--repair"], ["yank", "a", "--undo"]):
        assert "is not a macgpu channel" in run(*command, channel=folder, status=1).stderr
    assert snapshot(folder) == before


def test_a_subdir_given_for_the_channel_gets_a_hint(channel):
    assert f"--channel {channel}?" in run("list", channel=channel / "osx-64", status=1).stderr


def test_reading_and_dry_runs_create_nothing(tmp_path, make):
    folder = tmp_path / "new"
    assert "no channel" in run("list", channel=folder).stdout
    assert json.loads(run("list", "--json", channel=folder).stdout) == {"version": 1, "packages": []}
    assert (
        "Would publish osx-64/a-1.0-0.conda" in run("publish", make("a"), "--dry-run", channel=folder).stdout
    )
    assert "no channel" in run("verify", "--repair", "--solve", channel=folder, status=1).stdout
    assert "no channel" in run("yank", "a-1.0-0.conda", "--undo", channel=folder, status=1).stderr
    assert not folder.exists()


def test_a_newer_format_is_refused(channel, make):
    (channel / "macgpu-channel.json").write_text('{"version": 4, "other": "layout"}')
    before = snapshot(channel)
    for command in (["publish", make("a")], ["list"], ["verify"], ["verify", "--repair"]):
        assert "format 4" in run(*command, channel=channel, status=1).stderr
    assert snapshot(channel) == before


def test_the_listing_has_what_the_builder_and_the_page_need(channel, make):
    extra = {"macgpu_fingerprint": "f00d", "macgpu_tests": "macos"}
    package = make("a", "2.1", "x_3", build_number=3, depends=["numpy"], extra=extra, subdir="noarch")
    run("publish", package, channel=channel)
    row, base = json.loads(run("list", "--json", channel=channel).stdout)["packages"]
    assert row == {
        "filename": "a-2.1-x_3.conda",
        "subdir": "noarch",
        "name": "a",
        "version": "2.1",
        "build": "x_3",
        "build_number": 3,
        "depends": ["numpy"],
        "size": package.stat().st_size,
        "sha256": offered(channel)[package.name]["sha256"],
        "stack": None,
        "gpus": "",
        "audit": "passed",
        "tested_on_mac": True,
        "fingerprint": "f00d",
        "holds_cudnn": False,
        "holds_toolkit": False,
        "yank_reason": None,
    }
    assert (base["tested_on_mac"], base["fingerprint"]) == (False, None)


@pytest.mark.parametrize(
    ("build", "pin", "expected"),
    [
        ("0", "cudatoolkit-mac >=10.0,<10.1.0a0", "10.0"),
        ("0", "cudatoolkit-mac <10.1,>=10.0", "10.0"),
        ("0", "cudatoolkit-mac 10.0.*", "10.0"),
        ("cuda80_py36_0", "numpy 1.16", "8.0"),
        ("cuda101_0", "cudatoolkit-mac", "10.1"),
        ("py36_0", "numpy 1.16", None),
    ],
)
def test_the_stack_comes_from_the_pin_or_the_build_string(channel, make, build, pin, expected):
    run("publish", make("a", "1", build, depends=[pin]), make("cudatoolkit-mac", "10.0.130"), channel=channel)
    stacks = {entry.name: entry.stack for entry in open_channel(channel).entries()}
    assert stacks == {"a": expected, "base": None, "cudatoolkit-mac": "10.0"}


def test_the_table_keeps_each_package_on_one_line(stack):
    run("yank", "base-1.0-0.conda", "--reason", "[red]two\nlines \x1b[2J", channel=stack)
    lines = run("list", channel=stack).stdout.splitlines()
    assert len(lines) == 6
    assert lines[1].endswith(r"yanked: [red]two lines \x1b[2J")
    assert lines[2].split()[:3] == ["cudatoolkit-mac-10.0-0.conda", "osx-64", "10.0"]


def test_an_environment_file_with_a_secret_is_not_published(channel):
    before, text = (
        snapshot(channel),
        b"channels: [https://ann:hunter2secret@example.org/c]\ndependencies: [six]\n",
    )
    with pytest.raises(MacgpuError) as refusal:
        add_extras(open_channel(channel), {layout.DOCTOR: b"doctor", "environments/lab.yml": text})
    assert "environments/lab.yml" in str(refusal.value) and "hunter2" not in str(refusal.value)
    assert snapshot(channel) == before


def test_extras_may_be_replaced_and_equal_bytes_change_nothing(channel):
    opened = open_channel(channel)
    files = {"macgpu-doctor.pyz": b"one", "environments/torch.yml": b"name: torch\n"}
    assert add_extras(opened, files) == sorted(files) == opened.extras()
    assert "environments/torch.yml" in (channel / "index.html").read_text()
    inodes = {path: path.stat().st_ino for path in channel.rglob("*")}
    assert add_extras(opened, files) == []
    assert {path: path.stat().st_ino for path in channel.rglob("*")} == inodes
    assert add_extras(opened, {"macgpu-doctor.pyz": b"two"}) == ["macgpu-doctor.pyz"]
    assert (channel / "macgpu-doctor.pyz").read_bytes() == b"two"
    run("verify", channel=channel)


@pytest.mark.parametrize(
    "names",
    [["../a.yml"], ["index.html"], ["osx-64/a-1-0.conda"], ["environments/a.yml", "environments/A.yml"]],
)
def test_an_extra_cannot_take_any_other_place(channel, names):
    before = snapshot(channel.parent)
    with pytest.raises(MacgpuError):
        add_extras(open_channel(channel), dict.fromkeys(names, b"x"))
    assert snapshot(channel.parent) == before


@pytest.mark.parametrize(
    "path",
    [
        ".macgpu/lock",
        ".macgpu/staging/a-1-0.conda",
        "osx-64/../a-1-0.conda",
        "osx-64/._a-1-0.conda",
        "notes.txt",
        "README.md",
        "osx-64/a-1-0.conda\n",
        "/index.html",
        "linux-64/repodata.json",
        "environments/.a.yml",
        "",
    ],
)
def test_private_paths(path):
    assert not layout.is_public(path)


def test_the_public_files_alone_are_a_whole_channel(stack, tmp_path, make):
    add_extras(open_channel(stack), {"environments/a.yml": b"x"})
    run("yank", "base-1.0-0.conda", "--reason", "broken", channel=stack)
    files = open_channel(stack).public_files()
    assert all(map(layout.is_public, files))
    assert files[-2:] == ["osx-64/repodata.json", "noarch/repodata.json"]
    copy = tmp_path / "copy"
    for path in files:
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(stack / path, copy / path)

    run("verify", channel=copy)
    assert not (copy / ".macgpu").exists()
    assert open_channel(copy).entries() == open_channel(stack).entries()
    assert "name-taken" in run("publish", make("base"), channel=copy, status=1).stderr
    run("publish", make("new"), channel=copy)
    assert "base-1.0-0.conda" not in offered(copy)


def test_the_repositorys_own_folder_becomes_a_channel_that_git_ignores(tmp_path, make):
    folder = tmp_path / "clone/channel"
    folder.mkdir(parents=True)
    shutil.copy(REPOSITORY / "channel/README.md", folder)
    shutil.copy(REPOSITORY / ".gitignore", folder.parent)
    run("publish", make("a"), channel=folder)
    assert findings("verify", channel=folder) == []
    assert "README.md" not in open_channel(folder).public_files()
    listing = "git init -q && git ls-files --others --exclude-standard channel"
    assert subprocess.check_output(listing, shell=True, cwd=folder.parent) == b"channel/README.md\n"


@pytest.mark.parametrize("first", ["package", "extra"])
def test_a_new_folder_reads_as_a_channel_at_every_moment_of_its_first_change(tmp_path, make, first):
    channel = open_channel(tmp_path / "new")
    with moments(channel.root) as seen:
        if first == "package":
            publish(channel, [make("base")])
        else:
            add_extras(channel, {layout.DOCTOR: b"doctor"})
    contents = [len(each.entries() + each.extras()) for each in map(open_channel, seen)]
    assert contents == sorted(contents) and {*contents} == {0, 1}
    for folder in seen:
        if open_channel(folder).entries():
            offered(folder)  # Asserts that there are indexes to solve with.
        assert findings("verify", channel=folder) == []
