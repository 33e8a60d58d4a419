"""A runner's build outlives its connection."""

import json
import signal

import psutil
import pytest

from support.hosting import wait_for
from support.projects import add_recipe, edit

pytestmark = pytest.mark.slow


def read_until(child, text):
    shown = ""
    while text not in shown:
        line = child.stderr.readline()
        assert line, shown
        shown += line


def held_compile(rig, tmp_path):
    """Add the recipe `slow`, which writes its process id to `pid`, and waits for the file `go`."""
    script = f"echo $$ >> {tmp_path}/pid; until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    (add_recipe(rig.project, "slow", script, needs_mac=True) / "shared").symlink_to(rig.project.helpers)


def compiler(child, tmp_path):
    def compiling():
        assert child.poll() is None, child.stderr.read()
        return (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip()

    return psutil.Process(int(wait_for(compiling)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_cut_connection_then_a_second_build_then_the_same_command(rig, tmp_path):
    held_compile(rig, tmp_path)
    with rig.start("slow") as first:
        compile_ = compiler(first, tmp_path)
        (ssh,) = psutil.Process(first.pid).children()
        ssh.kill()
        shown = first.stderr.read()
    assert first.returncode == 1
    assert "connection to builder@mac was lost" in shown and "Run the same command" in shown

    add_recipe(rig.project, "other", needs_mac=True)
    _, shown = rig.build("other", status=1)
    assert "is busy with another build: slow" in shown and "--cancel" in shown

    edit(rig.project.helpers / "relink.py", "import os", "import os  # An upgrade of macgpu.")
    with rig.start("slow") as interrupted:
        read_until(interrupted, "Building slow-1.0-cuda100_0 on builder@mac")
        interrupted.send_signal(signal.SIGINT)
        assert "The Mac keeps building" in interrupted.stderr.read()
    with rig.start("slow") as second:
        read_until(second, "Building slow-1.0-cuda100_0 on builder@mac")
        assert not has_ended(compile_)
        (tmp_path / "go").touch()
        shown = second.stderr.read()
    assert second.returncode == 0, shown
    assert int((tmp_path / "pid").read_text()) == compile_.pid
    assert "slow" in rig.published()


def test_after_ctrl_c_the_whole_job_goes_on_and_is_collected_later(rig, tmp_path):
    go = tmp_path / "go"
    first = add_recipe(rig.project, "first", f"until [ -e {go} ]; do sleep 0.1; done", needs_mac=True)
    (first / "shared").symlink_to(rig.project.helpers)
    add_recipe(rig.project, "second", run=["first"], needs_mac=True)
    with rig.start("second") as child:
        read_until(child, "Started on")
        child.send_signal(signal.SIGINT)
        assert "The Mac keeps building" in child.stderr.read()
    assert child.returncode == 130
    go.touch()
    wait_for((rig.mac_work / "runner/steps/second-1.0-cuda100_0/result.json").exists)

    edit(rig.project.helpers / "relink.py", "import os", "import os  # An upgrade of macgpu.")
    steps, shown = rig.build("second")
    assert [step["state"] for step in steps.values()] == ["built", "built"]
    assert "Started on" not in shown
    assert list(rig.mac_work.glob("runner/steps/*/result.json")) == []


def test_cancel_ends_the_compile_and_frees_the_runner(rig, tmp_path):
    held_compile(rig, tmp_path)
    with rig.start("slow") as follower:
        compile_ = compiler(follower, tmp_path)
        assert "Cancelled slow" in rig.macgpu("build", "--on", "mac", "--cancel").stdout
        assert "the Mac stopped before it was done. Cancelled." in follower.stderr.read()
    assert follower.returncode == 1
    assert has_ended(compile_)
    assert "is not building anything" in rig.macgpu("build", "--on", "mac", "--cancel").stdout


@pytest.mark.optin
def test_a_compile_whose_worker_was_killed_still_holds_the_runner_and_can_be_cancelled(rig, tmp_path):
    pid = tmp_path / "pid"
    add_recipe(rig.project, "slow", f"echo $$ > {pid}; sleep 600", needs_mac=True)
    with rig.start("slow") as follower:
        script = psutil.Process(int(wait_for(lambda: pid.exists() and pid.read_text().strip())))
        follower.kill()
    worker = psutil.Process(json.loads((rig.mac_work / "runner/state.json").read_text())["pid"])
    assert not any(file.path.endswith("runner/lock") for file in script.open_files())  # A server might stay.
    worker.kill()
    wait_for(lambda: has_ended(worker))
    try:
        assert "Cancelled slow" in rig.macgpu("build", "--on", "mac", "--cancel").stdout
        wait_for(lambda: has_ended(script), 5)
    finally:
        for process in [] if has_ended(script) else script.children():
            process.kill()


def test_a_compile_whose_worker_was_killed_is_collected_all_the_same(rig, tmp_path):
    go, compiles = tmp_path / "go", tmp_path / "compiles"
    script = f"echo >> {compiles}; until [ -e {go} ]; do sleep 0.1; done"
    add_recipe(rig.project, "one", script, needs_mac=True)
    with rig.start("one") as follower:
        wait_for(compiles.exists)
        psutil.Process(json.loads((rig.mac_work / "runner/state.json").read_text())["pid"]).kill()
        go.touch()
        shown = follower.stderr.read()
    assert follower.returncode == 0, shown
    assert "one" in rig.published() and compiles.read_text() == "\n"


def test_a_follower_that_comes_second_finds_the_package_published(rig, tmp_path):
    go = tmp_path / "go"
    add_recipe(rig.project, "one", f"until [ -e {go} ]; do sleep 0.1; done", needs_mac=True)
    with rig.start("one") as late:
        read_until(late, "Building one")
        late.send_signal(signal.SIGSTOP)
        go.touch()
        try:
            assert rig.build("one")[0]["one"]["state"] == "built"
        finally:
            late.send_signal(signal.SIGCONT)
        shown = late.stderr.read()
    assert late.returncode == 0, shown
