"""`macgpu prune` deletes files, and keeps their names."""

import errno
import shutil
from pathlib import Path

from macgpu.channel import open_channel
from support.channels import findings, index, offered, run, snapshot
from support.locks import add_lock

BASE = "osx-64/base-1.0-0.conda"


def pruned(channel):
    """The files that a prune deletes. A dry run must name the same, and delete none."""
    before = snapshot(channel)
    preview = run("prune", "--dry-run", channel=channel).stdout
    assert snapshot(channel) == before
    assert run("prune", channel=channel).stdout == preview.replace("Would delete", "Deleted")
    return before.keys() - snapshot(channel).keys()


def test_a_yanked_file_goes_and_its_name_stays_taken(stack, make):
    assert pruned(stack) == set()
    run("yank", BASE, "--reason", "Old", channel=stack)
    assert pruned(stack) == {BASE}
    assert findings("verify", channel=stack) == findings("verify", "--repair", channel=stack) == []
    assert "pruned and yanked: Old" in run("list", channel=stack).stdout
    assert "name-taken" in run("publish", make("base"), channel=stack, status=1).stderr
    assert "stays yanked" in run("yank", BASE, "--undo", channel=stack, status=1).stderr


def test_the_original_file_brings_a_pruned_package_back(channel, tmp_path):
    before = offered(channel)
    run("yank", BASE, "--reason", "Old", channel=channel)
    run("prune", channel=channel)
    run("publish", tmp_path / "built/base-1.0-0.conda", channel=channel)
    run("yank", BASE, "--undo", channel=channel)
    assert offered(channel) == before and not open_channel(channel).entries()[0].pruned


def test_what_a_lock_names_stays_and_so_does_micromamba(channel):
    add_lock(open_channel(channel), "a", BASE)
    run("yank", BASE, "--reason", "Old", channel=channel)
    assert findings("prune", channel=channel) == [("not-pruned", BASE)]
    assert pruned(channel) == set()

    add_lock(open_channel(channel), "a", version="2.0")
    assert pruned(channel) == set()
    assert "macgpu lock drop a REVISION` for revision 1" in run("prune", channel=channel).stderr
    run("lock", "drop", "a", 1, channel=channel)
    assert pruned(channel) == {BASE, "frozen/noarch/six-1.0-0.conda"}
    assert list(index(channel, "frozen/noarch")["packages.conda"]) == ["six-2.0-0.conda"]
    assert findings("verify", channel=channel) == []


def test_a_mirror_with_no_room_even_for_its_private_folder_is_pruned(channel, monkeypatch):
    run("yank", BASE, "--reason", "Old", channel=channel)
    shutil.rmtree(channel / ".macgpu")
    mkdir = Path.mkdir

    def only_with_room(folder, *arguments, **options):
        if (channel / BASE).exists() and not folder.exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        mkdir(folder, *arguments, **options)

    monkeypatch.setattr(Path, "mkdir", only_with_room)
    assert pruned(channel) == {BASE}
    assert findings("verify", channel=channel) == []


def test_a_mistyped_folder_is_not_made(tmp_path):
    assert "There is no channel" in run("prune", channel=tmp_path / "chanel", status=1).stderr
    assert not (tmp_path / "chanel").exists()
