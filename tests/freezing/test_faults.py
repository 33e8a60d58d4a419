"""kill -9, a full disk, and writers that overlap: all with real processes."""

import os
import random
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from macgpu.freezing import resolving
from support.channels import findings, moments, offered, run, snapshot
from support.cli import MACGPU
from support.faults import channels_left, may_mount
from support.hosting import wait_for
from support.loopback import serve_folder
from support.mock_conda_forge import explicit_lines, library, pins
from support.packages import make_package

pytestmark = pytest.mark.slow


@pytest.fixture
def changed(upstream):
    """A new lab.yml, which replaces one package of the lock and adds one in each subdir."""
    upstream.add("base", "2.0", files=library("libbase"))
    upstream.add("data", subdir="noarch", files={"share/noise": random.Random(1).randbytes(20_000)})
    return upstream.file("app", "base=2.0", "data")


def runs(fault, upstream, channel, file):
    script = Path(__file__).with_name("solved_once.py")
    return channels_left(fault, channel, "freeze", file, script=script, env=os.environ | upstream.env)


def start(upstream, channel, file, **variables):
    env = os.environ | upstream.env | variables
    command = [*MACGPU, "freeze", file, "--channel", channel]
    return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def assert_the_locks_install(channel):
    records = offered(channel / "frozen").values()
    assert set(pins(channel)) <= {"{name}={version}={build}".format_map(record) for record in records}
    lines = explicit_lines(channel)
    assert lines and all((channel / line.partition("#")[0]).is_file() for line in lines)


def test_kill_at_every_step_leaves_locks_that_install_and_then_all_or_nothing(upstream, channel, changed):
    killed, finished = runs("copy", upstream, channel, changed)
    assert pins(finished) == ["app=1.0=0", "base=2.0=0", "data=1.0=0"]
    outcomes = set()
    for left in killed:
        assert_the_locks_install(left)
        assert findings("verify", channel=left) == []
        outcomes.add([snapshot(channel), snapshot(finished)].index(snapshot(left)))
    assert outcomes == {0, 1}


def test_a_disk_that_fills_at_every_page(upstream, channel, changed):
    failed, finished = runs("fill", upstream, channel, changed)
    assert len(failed) > 5
    for left in failed:
        log = Path(f"{left}.log").read_text()
        assert "is full" in log and "The channel is unchanged" in log and "Traceback" not in log
        assert snapshot(left) == snapshot(channel)
    assert "data=1.0=0" in pins(finished) and findings("verify", channel=finished) == []


def test_a_full_cache_is_named(upstream, channel, changed):
    (cache := upstream.folder / "cache/downloads/freeze").mkdir(parents=True)
    small_disk = [*may_mount(), "sh", "-c", 'mount -t tmpfs -o size=8k x "$0" && exec "$@"', cache]
    command = [*small_disk, *MACGPU, "freeze", changed, "--channel", channel]
    before = snapshot(channel)
    result = subprocess.run(command, env=os.environ | upstream.env, capture_output=True, text=True)
    assert result.returncode == 1 and "No space left" in result.stderr and "MACGPU_CACHE" in result.stderr
    assert snapshot(channel) == before


@contextmanager
def stalled(upstream, channel, file):
    """A freeze that waits for the second half of `slow`, until the block ends."""
    package = upstream.add("slow", files={"share/noise": random.Random(1).randbytes(1_000_000)})
    data, go_on = package.read_bytes(), threading.Event()

    def meddle(request):
        if not request.path.endswith(package.name):
            return False
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + data[:600_000])
        go_on.wait()
        if process.poll() is None:
            request.wfile.write(data[600_000:])
        return True

    with serve_folder(upstream.root, meddle=meddle) as address:
        process = start(upstream, channel, file, MACGPU_CONDA_FORGE=f"http://{address}")
        try:
            wait_for(lambda: any(path.stat().st_size for path in upstream.folder.glob("cache/**/slow-*")))
            yield process
        finally:
            go_on.set()
            process.said = process.communicate()[1]


def test_half_a_download_from_a_killed_run_is_not_taken_for_the_package(upstream, channel):
    before = snapshot(channel)
    with stalled(upstream, channel, upstream.file("slow")) as process:
        process.kill()
        process.wait()
    assert snapshot(channel) == before
    upstream.freeze(upstream.file("slow"), channel=channel)
    assert "slow-1.0-0.conda" in offered(channel / "frozen")


def test_a_publish_and_a_second_freeze_during_the_downloads_both_land(upstream, channel, tmp_path):
    upstream.add("other")
    with stalled(upstream, channel, upstream.file("slow", name="first")) as first:
        run("publish", make_package(tmp_path, "ours"), channel=channel)
        second = start(upstream, channel, upstream.file("other", "ours", name="second"))
        assert any("Waiting for another" in line for line in second.stderr)
    second.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert (pins(channel, "first"), pins(channel, "second")) == (
        ["slow=1.0=0"],
        ["other=1.0=0", "ours=1.0=0"],
    )
    assert findings("verify", channel=channel) == []


def test_a_yank_during_the_downloads_stops_the_freeze(upstream, channel, tmp_path):
    run("publish", make_package(tmp_path, "ours"), channel=channel)
    with stalled(upstream, channel, upstream.file("slow", "ours")) as process:
        run("yank", "ours-1.0-0.conda", "--reason", "broken", channel=channel)
        before = snapshot(channel)
    assert process.returncode == 1 and "ours-1.0-0.conda is yanked" in process.said
    assert snapshot(channel) == before


@pytest.mark.parametrize("moment", ["audit_environment", "judge"])
def test_a_freeze_that_loses_a_race_with_prune_says_to_run_it_again(upstream, channel, monkeypatch, moment):
    run("lock", "drop", "lab", channel=channel)  # Its packages stay until the prune.
    step = getattr(resolving, moment)

    def after_a_prune(*arguments):
        subprocess.run([*MACGPU, "prune", "--channel", channel], check=True, capture_output=True)
        return step(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(resolving, moment, after_a_prune)
        said = upstream.freeze(upstream.file("app"), channel=channel, status=1).stderr
    assert "was pruned" in said and "Run the command again" in said
    upstream.freeze(upstream.file("app"), channel=channel)
    assert findings("verify", channel=channel) == []


def test_freezes_that_start_together_on_a_new_folder_all_land(upstream, tmp_path):
    channel, names = tmp_path / "new", ["one", "two"]
    processes = [
        start(upstream, channel, upstream.file("app", name=name), MACGPU_CACHE=str(tmp_path / name))
        for name in names
    ]
    said = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], said
    assert [pins(channel, name) for name in names] == [["app=1.0=0", "base=1.0=0"]] * 2
    assert findings("verify", channel=channel) == []


def test_a_second_freeze_can_start_at_every_moment_of_the_first(upstream, tmp_path):
    with moments(tmp_path / "new") as seen:
        upstream.freeze(upstream.file("app"), channel=tmp_path / "new")
    assert len(seen) > 8
    distinct = {
        str(sorted(path for path in snapshot(each) if "/" not in path or "repodata" in path)): each
        for each in seen
    }
    for folder in distinct.values():
        upstream.freeze(upstream.file("base", name="other"), "--dry-run", channel=folder)
