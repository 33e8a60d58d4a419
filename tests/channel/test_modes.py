"""Public files take the permissions of the channel's folder."""

import os
import stat
from contextlib import contextmanager

import pytest

from macgpu.channel import add_extras, open_channel
from support.channels import findings, run


@contextmanager
def umask(mask):
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


def modes(channel):
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in channel.rglob("*")}


@pytest.mark.parametrize("mask", [0o077, 0o000], ids=oct)
@pytest.mark.parametrize(
    ("top", "folders", "files"),
    [(0o755, 0o755, 0o644), (0o750, 0o750, 0o640), (0o2775, 0o2775, 0o664), (0o1777, 0o775, 0o664)],
    ids=oct,
)
def test_the_umask_does_not_count(tmp_path, make, mask, top, folders, files):
    channel = tmp_path / "channel"
    channel.mkdir()
    channel.chmod(top)
    with umask(mask):
        run("publish", make("a"), make("b", subdir="noarch"), channel=channel)
        add_extras(open_channel(channel), {"environments/a.yml": b"name: a\n"})
        run("yank", "a-1.0-0", "--reason", "broken", channel=channel)
    assert modes(channel) == {(True, folders), (False, files)}
    assert findings("verify", channel=channel) == []


def test_verify_finds_what_others_cannot_read_and_a_repair_mends_it(channel):
    channel.chmod(0o755)
    before = modes(channel)
    closed = [
        "noarch",
        "macgpu-channel.json",
        "index.html",
        "osx-64/repodata.json",
        "osx-64/base-1.0-0.conda",
    ]
    for path in closed:
        (channel / path).chmod(0o700 if path == "noarch" else 0o600)
    faults = [("unreadable-file", path) for path in closed]
    notes = [("permissions-reset", path) for path in closed]
    assert findings("verify", channel=channel, status=1) == faults
    assert findings("verify", "--repair", "--dry-run", channel=channel, status=1) == notes + faults
    assert findings("verify", "--repair", channel=channel) == notes
    assert modes(channel) == before


def test_a_channel_that_is_closed_at_its_top_is_sound(channel):
    for path in (channel, *channel.rglob("*")):
        path.chmod(0o700)
    assert findings("verify", channel=channel) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file to any user and group")
def test_files_take_the_owner_and_the_group_of_the_folder(channel, make):
    os.chown(channel, 4001, 4002)
    channel.chmod(0o750)
    (channel / "osx-64/base-1.0-0.conda").chmod(0o640)
    run("publish", make("a"), channel=channel)
    assert ((channel / "index.html").stat().st_uid, (channel / "index.html").stat().st_gid) == (4001, 4002)
    assert findings("verify", channel=channel, status=1) == [("unreadable-file", "osx-64/base-1.0-0.conda")]
    run("verify", "--repair", channel=channel)
