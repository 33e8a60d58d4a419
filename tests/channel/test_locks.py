"""A lock is exact, and keeps its revisions."""

import json
import tempfile

import pytest

from macgpu.channel import add_extras, open_channel
from macgpu.errors import MacgpuError
from support.channels import findings, public, run, snapshot
from support.locks import add_lock, freeze_file
from support.packages import make_package

BASE = "osx-64/base-1.0-0.conda"
LOCK = "environments/lab.lock.yml"


def six(version):
    return f"frozen/noarch/six-{version}-0.conda"


@pytest.fixture
def locked(channel):
    for version, ours in (("1.0", [BASE]), ("2.0", []), ("2.0", []), ("3.0", [])):
        add_lock(open_channel(channel), "lab", *ours, version=version, with_file=True)
    return channel


def revisions(channel):
    rows = json.loads(run("lock", "list", "lab", "--json", channel=channel).stdout)["revisions"]
    return {row["revision"]: row["packages"][0] for row in rows}


def test_each_different_lock_is_a_revision_and_keeps_its_packages(locked):
    assert revisions(locked) == {1: six("1.0"), 2: six("2.0"), 3: six("3.0")}
    assert "nothing to prune" in run("prune", channel=locked).stdout
    assert run("lock", "list", channel=locked).stdout.splitlines()[1].split()[:4] == ["lab", "3", "lab", "1"]
    last = run("lock", "list", "LAB.lock.yml", channel=locked).stdout.splitlines()[-1]
    assert "3 (current)" in last and last.endswith("added six-3.0-0; removed six-2.0-0")
    (row,) = json.loads(run("lock", "list", "--json", channel=locked).stdout)["locks"]
    assert (row["name"], row["revision"], row["revisions"]) == ("lab", 3, [1, 2, 3])


def test_a_restore_brings_back_the_lock_and_its_environment_file_and_loses_no_revision(locked):
    before = snapshot(locked)
    assert "Would restore" in run("lock", "restore", "lab", 1, "--dry-run", channel=locked).stdout
    assert "already matches" in run("lock", "restore", "lab", 3, channel=locked).stdout
    assert snapshot(locked) == before
    assert "as revision 4" in run("lock", "restore", "lab", 1, channel=locked).stdout
    assert revisions(locked) == {1: six("1.0"), 2: six("2.0"), 3: six("3.0"), 4: six("1.0")}
    assert '"six==1.0=0[md5=' in (locked / LOCK).read_text()
    assert "six=1.0" in (locked / "environments/lab.yml").read_text()
    assert findings("verify", channel=locked) == []


def test_a_revision_that_could_not_be_installed_is_not_restored(locked):
    run("yank", BASE, "--reason", "Crashes", channel=locked)
    (locked / six("2.0")).write_bytes(b"altered")
    before = snapshot(locked)
    assert "which is yanked: Crashes" in run("lock", "restore", "lab", 1, channel=locked, status=1).stderr
    assert six("2.0") in run("lock", "restore", "lab", 2, channel=locked, status=1).stderr
    assert snapshot(locked) == before


def test_a_dropped_revision_frees_its_packages_and_its_number_is_not_used_again(locked):
    run("lock", "drop", "lab", 2, channel=locked)
    assert f"Deleted {six('2.0')}\n" in run("prune", channel=locked).stdout
    add_lock(open_channel(locked), "lab", version="4.0", with_file=True)
    assert list(revisions(locked)) == [1, 3, 4]
    assert findings("verify", channel=locked) == []


@pytest.mark.parametrize("is_the_projects", [False, True])
def test_a_dropped_lock_takes_its_files_but_not_the_projects_environment_file(locked, is_the_projects):
    if is_the_projects:
        add_extras(open_channel(locked), {"environments/lab.yml": b"dependencies: [six]\n"})
    before = snapshot(locked)
    run("lock", "drop", "lab", "--dry-run", channel=locked)
    assert snapshot(locked) == before
    report = json.loads(run("lock", "drop", "lab", "--json", channel=locked).stdout)
    assert report["revisions"] == [1, 2, 3]
    assert [path for path in public(locked) if "lab" in path] == ["environments/lab.yml"] * is_the_projects
    assert run("prune", channel=locked).stdout.count("Deleted") == 3
    assert findings("verify", channel=locked) == []


def test_mistakes_are_explained_and_change_nothing(locked, tmp_path):
    before = snapshot(locked)
    for words, status, cause in (
        (["drop", "lab", 3], 1, "is the current revision"),
        (["drop", "lab", 9], 1, "has no revision 9"),
        (["drop", "lab", 0], 2, "Invalid value"),
        (["drop", "labs"], 1, "Did you mean lab?"),
        (["restore", "../x", 1], 1, "no lock named ../x"),
        (["restore", "lab", "last"], 2, "Invalid value"),
        (["list", "speech"], 1, "no lock named speech"),
    ):
        assert cause in run("lock", *words, channel=locked, status=status).stderr
    assert snapshot(locked) == before
    assert "no channel" in run("lock", "list", channel=tmp_path / "typo", status=1).stderr


@pytest.mark.parametrize("options", [{}, {"suffix": ".tar.bz2"}, {"subdir": "noarch"}], ids=str)
def test_other_bytes_cannot_be_published_under_a_frozen_name_even_once_it_is_pruned(locked, make, options):
    run("lock", "drop", "lab", 1, channel=locked)
    run("prune", channel=locked)
    for version in ("1.0", "3.0"):
        package = make("six", version, files={"share/six": b"other"}, **options)
        assert ("name-taken", package.name) in findings("publish", package, channel=locked, status=1)


def test_other_bytes_cannot_be_frozen_under_a_published_name_even_if_it_is_yanked(channel):
    run("yank", BASE, "--reason", "Crashes", channel=channel)
    opened, before = open_channel(channel), snapshot(channel)
    with (
        pytest.raises(MacgpuError, match="name-taken"),
        tempfile.TemporaryDirectory() as forge,
        opened.transaction() as change,
    ):
        entry = freeze_file(change, make_package(forge, "base", subdir="noarch"))
        opened.save(change, opened.catalog().with_frozen([entry]))
    assert snapshot(channel) == before


def test_a_name_that_format_2_let_in_twice_is_found(version_2, make, monkeypatch):
    with monkeypatch.context() as unchecked:
        unchecked.setattr("macgpu.channel.admission.refusals.clashing", lambda *arguments: ())
        run("publish", make("six"), channel=version_2)
    assert ("name-taken", "osx-64/six-1.0-0.conda") in findings("verify", channel=version_2, status=1)
    run("yank", "osx-64/six-1.0-0.conda", "--reason", "The name is taken", channel=version_2)
    run("verify", channel=version_2)
    assert "stays yanked" in run("yank", "six-1.0-0", "--undo", channel=version_2, status=1).stderr


def test_a_published_name_that_hides_a_locked_package_is_a_finding(locked, make):
    hidden = [("stale-lock", LOCK)]
    assert findings("publish", make("six", "9.0"), channel=locked) == hidden
    assert findings("verify", channel=locked) == hidden
    assert "channel_priority: strict" in run("verify", channel=locked).stdout
    run("yank", "six-9.0-0", "--reason", "Hides a lock", channel=locked)
    assert findings("verify", channel=locked) == []
    assert findings("yank", "six-9.0-0", "--undo", channel=locked) == hidden
    assert (
        findings("publish", locked / six("3.0"), channel=locked) == []
    )  # Now the lock finds its very bytes.
    assert findings("verify", channel=locked) == []


def test_a_conda_file_that_hides_its_locked_tar_is_a_finding(channel, make):
    run("publish", make("a", files={"a": b""}, suffix=".tar.bz2"), channel=channel)
    add_lock(open_channel(channel), "lab", "osx-64/a-1.0-0.tar.bz2")
    assert findings("publish", make("a", files={"a": b""}), channel=channel) == [("stale-lock", LOCK)]
