"""kill -9, a full disk, and publishers that overlap: all with real processes."""

import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from macgpu.channel import open_channel
from support.channels import findings, lose_catalogs, offered, run, snapshot
from support.cli import MACGPU
from support.faults import FAULTS, channels_left
from support.locks import add_lock

pytestmark = pytest.mark.slow


def assert_old_or_new_and_then_finished(template, *arguments, fault="copy"):
    killed, finished = channels_left(fault, template, *arguments)
    old, new = offered(template), offered(finished)
    seen = [offered(channel) for channel in killed]
    assert old != new
    assert seen == [old] * seen.count(old) + [new] * seen.count(new)
    assert old in seen and new in seen
    for channel in killed:
        run(*arguments, channel=channel)
        assert snapshot(channel) == snapshot(finished)


def test_kill_at_every_step_of_a_publish(channel, make):
    packages = make("a"), make("b", suffix=".tar.bz2")
    assert_old_or_new_and_then_finished(channel, "publish", *packages, fault="kill")


def test_the_copies_that_the_other_tests_take_are_what_real_kills_leave(channel):
    def files(fault):
        killed, _ = channels_left(fault, channel, "yank", "base-1.0-0", "--reason", "broken")
        # The names of drafts, and the sizes of packed indexes, differ from run to run.
        return [
            sorted((path.parent.relative_to(left), path.stat().st_size > 0) for path in left.rglob("*"))
            for left in killed
        ]

    copies = files("copy")
    assert len(copies) > 10 and copies == files("kill")


def test_kill_at_every_step_of_a_yank(channel):
    assert_old_or_new_and_then_finished(channel, "yank", "base-1.0-0.conda", "--reason", "broken")


def test_kill_at_every_step_of_a_patch(channel):
    assert_old_or_new_and_then_finished(channel, "patch", "base-1.0-0", "--depends", "six", "--reason", "x")


def test_kill_at_every_step_of_a_prune(channel):
    run("yank", "base-1.0-0", "--reason", "broken", channel=channel)
    killed, finished = channels_left("copy", channel, "prune")
    assert len(killed) > 3
    for left in killed:
        assert findings("verify", channel=left) == []
        assert snapshot(left) in (snapshot(channel), snapshot(finished))


@pytest.mark.parametrize("words", [["lock", "restore", "lab", "1"], ["lock", "drop", "lab"]], ids=" ".join)
def test_kill_at_every_step_of_a_change_to_a_lock(channel, words):
    for version in ("1.0", "2.0"):
        add_lock(open_channel(channel), "lab", version=version, with_file=True)
    killed, finished = channels_left("copy", channel, *words)
    assert len(killed) > 3
    for left in killed:
        assert findings("verify", channel=left) == []
        assert snapshot(left) in (snapshot(channel), snapshot(finished))


@pytest.mark.parametrize("is_lost", [False, True], ids=["of format 2", "with no catalog"])
def test_kill_at_every_step_of_a_repair(version_2, is_lost):
    if is_lost:
        lose_catalogs(version_2)
    killed, finished = channels_left("copy", version_2, "verify", "--repair")
    assert len(killed) > 3
    for left in killed:
        run("verify", "--repair", channel=left)
        assert snapshot(left) == snapshot(finished)


def test_kill_at_every_step_of_making_a_channel(tmp_path, make):
    (tmp_path / "empty").mkdir()
    killed, finished = channels_left("copy", tmp_path / "empty", "publish", make("a"))
    for channel in killed:
        run("publish", make("a"), channel=channel)
        assert snapshot(channel) == snapshot(finished)


def test_kill_between_the_two_indexes_never_shows_a_package_without_its_dependency(channel, make):
    packages = [make("c", depends=["b"]), make("b", depends=["a"], subdir="noarch"), make("a")]
    killed, finished = channels_left("copy", channel, "publish", *packages)
    seen = {
        "".join(sorted(name[0] for name in offered(left) if name != "base-1.0-0.conda")) for left in killed
    }
    assert seen == {"", "a", "ab", "abc"}
    for left in killed:  # Whichever command comes next leaves all of the batch, or none.
        assert findings("verify", channel=left) == []
        assert snapshot(left) in (snapshot(channel), snapshot(finished))


def interrupted(channel, make):
    """A channel whose publisher was killed just after its journal was written, and what it should become."""
    killed, finished = channels_left("copy", channel, "publish", make("a"), make("b", subdir="noarch"))
    return next(left for left in killed if (left / ".macgpu/staging/journal.json").exists()), finished


def test_every_kind_of_next_run_finishes_the_change_even_if_it_is_killed_too(channel, make, tmp_path):
    left, finished = interrupted(channel, make)
    before = snapshot(left)
    run("publish", make("c"), "--dry-run", channel=left)
    run("yank", "base-1.0-0.conda", "--reason", "x", "--dry-run", channel=left)
    run("verify", "--repair", "--dry-run", channel=left, status=1)
    assert snapshot(left) == before

    assert len(open_channel(shutil.copytree(left, tmp_path / "built into"), create=True).entries()) == 3
    for again in channels_left("copy", left, "list")[0]:
        assert "b-1.0-0.conda" in run("list", channel=again).stdout
        run("verify", channel=again)
        assert snapshot(again) == snapshot(finished)


@pytest.mark.parametrize("command", ["publish", "yank"])
def test_a_disk_that_fills_at_every_page(channel, make, command):
    noise = {"share/noise": random.Random(1).randbytes(30_000)}
    publishing = [make("a", files=noise), make("b", subdir="noarch")]
    arguments = publishing if command == "publish" else ["base-1.0-0.conda", "--reason", "broken"]
    failed, finished = channels_left("fill", channel, command, *arguments)
    assert len(failed) > 3
    for left in failed:
        log = Path(f"{left}.log").read_text()
        assert "is full" in log and "The channel is unchanged" in log and "Traceback" not in log
        assert snapshot(left) == snapshot(channel)
    assert offered(finished) != offered(channel)
    run("verify", channel=finished)


@pytest.mark.parametrize("is_mirror", [False, True])
def test_prune_works_on_a_disk_with_no_free_page_even_if_it_frees_only_one(channel, is_mirror):
    add_lock(open_channel(channel), "lab")
    run("yank", "base-1.0-0", "--reason", "broken", channel=channel)
    if is_mirror:
        shutil.rmtree(channel / ".macgpu")
    failed, finished = channels_left("fill", channel, "prune")
    assert failed == []
    run("prune", channel=channel)
    assert snapshot(finished) == snapshot(channel)


def test_a_revision_can_be_dropped_on_a_full_disk(channel):
    for version in ("1.0", "2.0"):
        add_lock(open_channel(channel), "lab", version=version)
    failed, finished = channels_left("fill", channel, "lock", "drop", "lab", "1")
    assert failed == []
    run("lock", "drop", "lab", 1, channel=channel)
    assert snapshot(finished) == snapshot(channel)


def test_publishers_that_start_together_on_a_new_folder_all_land(tmp_path, make):
    channel, shared = tmp_path / "new", make("shared")
    packages = [make(f"p{number}", subdir=("osx-64", "noarch")[number % 2]) for number in range(6)]
    commands = [[*MACGPU, "publish", package, shared, "--channel", channel] for package in packages]
    publishers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    output = "".join(publisher.communicate()[0] for publisher in publishers)
    assert [publisher.returncode for publisher in publishers] == [0] * 6
    assert output.count("Published osx-64/shared") == 1
    assert set(offered(channel)) == {package.name for package in [*packages, shared]}
    run("verify", channel=channel)


@pytest.mark.parametrize("function", ["openssl_md5", "fsync"], ids=["while hashing", "just before writing"])
def test_a_paused_publisher_cannot_drop_a_later_ones_package(channel, make, function):
    first = subprocess.Popen(
        [sys.executable, FAULTS, "pause", function, "publish", make("a"), "--channel", channel]
    )
    try:
        assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
        later = [
            subprocess.Popen([*MACGPU, *words, "--channel", channel], stderr=subprocess.PIPE, text=True)
            for words in (["publish", make("b")], ["verify"])
        ]
        for process in later:
            assert "Waiting for another macgpu" in process.stderr.readline()
        assert "base-1.0-0.conda" in run("list", channel=channel).stdout
    finally:
        first.send_signal(signal.SIGCONT)
    for process in (first, *later):
        process.communicate()
        assert process.returncode == 0
    assert set(offered(channel)) == {"base-1.0-0.conda", "a-1.0-0.conda", "b-1.0-0.conda"}
