import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from macgpu.channel import open_channel, publish
from macgpu.project import Project
from support.cli import MACGPU, macgpu
from support.mac_outputs import READY
from support.packages import make_package
from support.projects import offline, small_project
from support.sshd import sshd
from support.standin_mac import HOME, StandInMac

RECIPES = ("cudatoolkit", "cudnn", "pytorch", "torchvision")


@dataclass
class Rig:
    """A maintainer's checkout, and a stand-in Mac behind a real sshd."""

    project: Project
    channel: Path
    mac: StandInMac
    mac_work: Path
    server: object
    env: dict

    def arguments(self, *words):
        return ["build", "--cuda", "10.0", "--on", "builder@mac", "--channel", str(self.channel), *words]

    def macgpu(self, *arguments, status=0, env=None):
        return macgpu(*arguments, status=status, cwd=self.project.root, env={**self.env, **(env or {})})

    def build(self, *recipes, status=0, env=None):
        """({recipe: its step in the JSON}, what was shown)"""
        result = self.macgpu(*self.arguments("--json", *recipes), status=status, env=env)
        steps = json.loads(result.stdout)["steps"] if result.stdout else ()
        return {step["recipe"]: step for step in steps}, result.stderr

    def build_on_the_mac(self, *recipes, status=0):
        """With no SSH. Gives {recipe: its step in the JSON}."""
        env = {"MACGPU_WORK": self.mac_work, "MACGPU_CACHE": os.environ["MACGPU_CACHE"]}
        script = 'PATH=~/miniforge3/bin:$PATH exec "$@" 2>/dev/null'
        command = [*MACGPU, "build", "--json", "--channel", self.channel, "--cuda", "10.0", *recipes]
        result = self.mac.run("bash", "-c", script, "-", *command, env=env, cwd=self.project.root)
        assert result.returncode == status, result.stdout
        return {step["recipe"]: step for step in json.loads(result.stdout)["steps"]}

    def start(self, *recipes):
        return subprocess.Popen(
            [*MACGPU, *self.arguments(*recipes)],
            cwd=self.project.root,
            env={**os.environ, **self.env},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def published(self):
        return {entry.name: entry for entry in open_channel(self.channel).entries()}


def processes(state):
    """The runner's worker and its compile, either of which may outlive the other."""
    return filter(None, (state["pid"], state["child"]))


@pytest.fixture
def rig(tmp_path):
    """Its channel has the empty builds of the toolkit and cuDNN, which other tests really build."""
    project = small_project(tmp_path / """Ana's "gpu" project""", *RECIPES)
    channel = tmp_path / """the 'private' "channel" $HOME"""
    external = {"depends": ["cudatoolkit-mac 10.0.*"], "track_features": "cudnn_mac_external"}
    empty_builds = [
        make_package(tmp_path / "made", "cudatoolkit-mac", "10.0", "cuda100_2"),
        make_package(tmp_path / "made", "cudnn-mac", "7.4.2", "cuda100_external_2", **external),
    ]
    publish(open_channel(channel, create=True), empty_builds)
    mac = StandInMac(tmp_path / "mac", conda_on_path=False)
    hardware = ["system_profiler", "ioreg", "kextstat", "nvram", "pmset", "pkgutil"]
    for name in hardware:
        mac.add_command(name, READY.all_commands()[name])
    READY.write_files(mac.root, home=HOME, under=("/Library",))
    mac_work = tmp_path / "mac-work"
    greeting = "echo Welcome; printf 'no newline'"  # As a talkative ~/.bashrc would.
    settings = f"SetEnv MACGPU_WORK={mac_work}", f"ForceCommand {greeting}; exec {mac.launcher}"
    with sshd(tmp_path / "ssh", *settings) as server:
        rig = Rig(project, channel, mac, mac_work, server, {**offline(tmp_path), "PATH": server.path})
        yield rig
        state = mac_work / "runner" / "state.json"
        if state.exists() and any(map(psutil.pid_exists, processes(json.loads(state.read_text())))):
            rig.macgpu("build", "--on", "mac", "--cancel", status=None)
