"""Plain conda-build on this machine, from the repository's root."""

import os
import subprocess

from support.cli import REPOSITORY
from support.clients import QUICK_CONDA
from support.packages import index_folder
from support.tools import tool


class CondaBuild:
    """No channel but its own output, and no macgpu: the recipes that compile nothing need neither."""

    def __init__(self, folder):
        self.folder = folder
        self.channel = index_folder(folder / "channel")

    def __call__(self, *arguments, status=0, **variables):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MACGPU_", "CONDA"))}
        settings = {"CONDA_OVERRIDE_OSX": "10.13.6", "CONDA_PKGS_DIRS": str(self.folder / "pkgs")}
        command = [tool("conda-build"), *arguments, "--croot", self.folder / "croot", "--no-anaconda-upload"]
        command += ["--output-folder", self.channel, "--override-channels", "-c", self.channel.as_uri()]
        env = {**inherited, **QUICK_CONDA, **settings, **variables}
        result = subprocess.run(command, cwd=REPOSITORY, env=env, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def package(self, name):
        return self.channel / "osx-64" / name
