"""Real conda clients, each in a home folder of its own, that install for High Sierra."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from support.bare_names import assert_names_stay_here
from support.tools import tool

PROGRAMS = {
    "conda": ("conda-build", "conda"),
    "conda-4.5": ("conda-4.5", "conda"),
    "conda-4.8": ("conda-4.8", "conda"),
    "conda-4.9": ("conda-4.9", "conda"),
    "micromamba": ("micromamba", "micromamba"),
    "micromamba-2.5": ("micromamba-2.5", "micromamba"),
    "pixi": ("pixi", "pixi"),
}
PERSONAL = ("CONDA", "MAMBA", "NETRC", "PIXI", "RATTLER", "XDG_")
# Each spares a start of conda: one to look for this machine's own CUDA driver, and one to activate `base`
# just before a package's script activates the environment that it is for.
QUICK_CONDA = {"CONDA_OVERRIDE_CUDA": "", "CONDA_AUTO_ACTIVATE": "false"}
BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Client:
    """`Client(home).run("create", ...)`. `defaults` is never used, and bare names lead to a local folder."""

    def __init__(self, home, kind="conda", macos="10.13.6"):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.program = tool(*PROGRAMS[kind])
        self.kind = kind
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(PERSONAL)}
        self.env = {
            **inherited,
            **QUICK_CONDA,
            "HOME": str(self.home),
            "CONDA_SUBDIR": "osx-64",
            "CONDA_OVERRIDE_OSX": macos,
            "CONDA_CHANNEL_ALIAS": (self.home / "public").as_uri(),
            "CONDA_DEFAULT_CHANNELS": (self.home / "public" / "defaults").as_uri(),
            "CONDA_PKGS_DIRS": str(self.home / "pkgs"),
            "CONDA_ENVS_PATH": str(self.home / "envs"),
            "CONDA_ADD_PIP_AS_PYTHON_DEPENDENCY": "false",
            "CONDA_NOTIFY_OUTDATED_CONDA": "false",
            "CONDA_NUMBER_CHANNEL_NOTICES": "0",
            "CONDA_REPORT_ERRORS": "false",  # Told to answer yes, an old conda would send its crash reports.
            "MAMBA_CHANNEL_ALIAS": (self.home / "public").as_uri(),  # micromamba ignores conda's variable.
            "MAMBA_ROOT_PREFIX": str(self.home / "mamba"),
            "PIXI_OVERRIDE_PLATFORM": "osx-64",
        }

    def offer_publicly(self, name, folder):
        """Make the bare name `name` lead to a channel's folder, as if that were on the public host."""
        (self.home / "public").mkdir(exist_ok=True)
        (self.home / "public" / name).symlink_to(folder)
        if name == "conda-forge":  # micromamba has this one's address built in, whatever the alias.
            mirrors = {"mirrored_channels": {name: [Path(folder).as_uri()]}}
            (self.home / ".mambarc").write_text(json.dumps(mirrors))

    def run(self, *arguments, check=True, cwd=None):
        command = [self.program, *map(str, arguments)]
        assert_names_stay_here(self.program, self.env, " ".join(command[1:]))
        result = subprocess.run(
            command, env=self.env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def create(self, prefix, channels, *specs, check=True):
        """Install `specs` from the channel folders alone."""
        sources = [word for channel in channels for word in ("-c", Path(channel).as_uri())]
        return self.run(
            "create", "-y", "-q", "-p", prefix, "--override-channels", *sources, *specs, check=check
        )

    def shell(self, lines, typed="", check=True, launcher=()):
        """Run lines in bash, in the home folder, with this client as `conda`. `typed` answers prompts."""
        assert_names_stay_here(self.program, self.env, lines)
        folder = self.home / "bin"
        folder.mkdir(exist_ok=True)
        (folder / "conda").write_text(f'#!/bin/sh\nexec {shlex.quote(str(self.program))} "$@"\n')
        (folder / "conda").chmod(0o755)
        env = {**self.env, "PATH": f"{folder}:{self.env['PATH']}", "CONDA_ALWAYS_YES": "true"}
        result = subprocess.run(
            [*launcher, "bash", "-ec", lines],
            env=env,
            cwd=self.home,
            input=typed,
            capture_output=True,
            text=True,
        )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result


def installed(prefix):
    """{name: record} of the packages in an environment."""
    records = (json.loads(path.read_text()) for path in Path(prefix, "conda-meta").glob("*.json"))
    return {record["name"]: record for record in records}
