"""Run one of the recipes' scripts, so that it judges an input before any build starts."""

import os
import subprocess
import sys

from macgpu.errors import MacgpuError
from macgpu.project import bundled_project


def run_script(script: str, *arguments: str, **variables: str) -> str:
    """What it prints. Its `error:` and `fix:` become a MacgpuError.

    `script` is a path in the project that came with macgpu, as a checkout may be of another release.
    """
    project = bundled_project()
    environ = {**os.environ, **variables, "PYTHONPATH": str(project.helpers)}
    command = [sys.executable, "-B", str(project.root / script), *arguments]
    child = subprocess.run(command, env=environ, capture_output=True, text=True, errors="replace")
    if child.returncode:
        message, _, fix = child.stderr.strip().removeprefix("error: ").partition("\n  fix: ")
        raise MacgpuError(message, fix)
    return child.stdout
